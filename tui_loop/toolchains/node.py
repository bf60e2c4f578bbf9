"""JavaScript and TypeScript: npm, pnpm, yarn and bun, with jest, vitest and Node's own runner."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from tui_loop.process.caches import SharedCache
from tui_loop.toolchains.base import Detected, Project, Toolchain
from tui_loop.toolchains.project_files import (
    FileReader,
    folders_up,
    parse_file,
    read_manifest,
    read_table,
    strings,
    table_at,
)
from tui_loop.toolchains.runners.javascript import Jest, NodeTest

NODE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
WATCH_OPTION = re.compile(r"--watch(All|-all)?(=true)?")
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
# With CI=true, pnpm and yarn refuse to update the lock file for a dependency that a task added.
_INSTALLS = {
    "npm": "npm install",
    "pnpm": "pnpm install --no-frozen-lockfile",
    "yarn": "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
    "bun": "bun install",
}
_EACH_PACKAGE = {
    "npm": "npm test --workspaces --if-present",
    "pnpm": "pnpm -r test",
    "yarn": "yarn workspaces run test",
    "bun": "bun run --filter '*' test",
}
_CHECKING_TOOLS = "jest eslintConfig prettier mocha ava c8 nyc"
_IMPORTED = re.compile(r"""(?:\bfrom|\bimport|\brequire)\s*\(?["']([^"'\n]+)["']""")


class Node(Toolchain):
    name = "node"
    markers = ("package.json",)
    runners = (Jest(), NodeTest())
    roles = {
        "code": r"[^/]*\.([cm]?[jt]sx?|vue|svelte)",
        "test": r"(tests?|__tests__|spec)/.*\.[cm]?[jt]sx?",
        "helper": r"__(tests|mocks|snapshots|fixtures)__/.*",
        "hook": r"__mocks__/.*|(\.?(jest|vitest|tests?|global)[._-]?[sS]etup"
        r"|setup[._-]?([tT]ests?|[jJ]est|[vV]itest))[\w.]*\.[cm]?[jt]sx?",
        "setting": r"(jest|vitest|vite|babel|eslint|prettier|karma)\.[\w.]*config\.\w+|\.npmrc"
        r"|vitest\.workspace\.\w+|\.(eslint|prettier|mocha|babel|nyc|c8|swc|oxlint)rc(\.\w+)?"
        r"|\.(eslint|prettier)ignore|biome\.jsonc?|[jt]sconfig[\w.-]*\.json",
        "manifest": r"(yarn|bun)\.lock|package-lock\.json|pnpm-lock\.yaml",
    }
    commands = {
        "format": "prettier, biome format, dprint check, dprint fmt, oxfmt",
        "lint": "eslint, biome check, biome ci, biome lint, oxlint, stylelint, xo, standard, knip, "
        "markdownlint, markdownlint-cli2, next lint, ng lint",
        "type": "tsc, tsgo, vue-tsc, svelte-check, tsd, astro check, flow check",
        "test": "jest, vitest, mocha, ava, tap, jasmine, uvu, karma start, node --test, bun test, "
        "ng test, react-scripts test, playwright test, cypress run",
        "build": "vite build, next build, astro build, ng build, webpack, rollup, tsup, esbuild",
        "ship": "npm publish, pnpm publish, yarn publish, yarn npm publish, bun publish, "
        "changeset publish, lerna publish, semantic-release, release-it, np, gh-pages, vercel, "
        "netlify deploy, wrangler deploy, wrangler publish, firebase deploy, serverless deploy, "
        "cdk deploy, pkg-pr-new, coveralls, codecov",
    }
    settings_in_manifests = {"package.json": [(tool,) for tool in _CHECKING_TOOLS.split()]}
    package_folders = ("node_modules",)
    variables = """
        VOLTA_* FNM_* NVM_* NODE_PATH NODE_OPTIONS NODE_ENV NODENV_* PNPM_HOME COREPACK_*
        BUN_INSTALL BUN_INSTALL_CACHE_DIR DENO_DIR YARN_* npm_config_* NPM_CONFIG_*
        PLAYWRIGHT_BROWSERS_PATH
    """.split()
    home_paths = """
        .nvm .nodenv .volta .fnm .bun .deno .yarn Library/pnpm {data}/pnpm {data}/fnm {support}/fnm
        .nvmrc .npmrc .yarnrc .yarnrc.yml .bunfig.toml {config}/pnpm {config}/husky .huskyrc
        Library/Preferences/pnpm
    """.split()
    shared_caches = (
        SharedCache("npm", "npm_config_cache", "{home}/.npm"),
        SharedCache("pnpm", "", "{cache}/pnpm"),
        SharedCache("pnpm", "", "{pnpm}/store"),
        SharedCache("pnpm", "", "{pnpm}/.tools"),  # the versions of itself that projects ask for
        SharedCache("pnpm", "", "{pnpm}/package-manager-store"),
        SharedCache("npm", "", "{cache}/node-gyp"),
        SharedCache("playwright", "PLAYWRIGHT_BROWSERS_PATH", "{cache}/ms-playwright"),
        SharedCache("yarn", "", "{home}/.yarn/berry"),
        SharedCache("yarn", "YARN_CACHE_FOLDER", "{cache}/yarn"),
        SharedCache("corepack", "COREPACK_HOME", "{xdg}/node/corepack"),
        SharedCache("bun", "BUN_INSTALL_CACHE_DIR", "{home}/.bun/install/cache"),
        SharedCache("deno", "DENO_DIR", "{cache}/deno"),
    )

    def detect(self, project: Project) -> Detected | None:
        if "package.json" not in project.names:
            return None
        try:
            parse_file(project.path / "package.json")
        except ValueError:
            return Detected({"node": "npm test"})  # let npm report what is wrong with the file
        scripts, runner = package_scripts(project.path), node_manager(project.path)
        test = next(filter(project.is_safe, _test_lines(project.path, runner)), None)
        return Detected(
            {"node": test} if test else {},
            f"{runner} run build" if "build" in scripts else None,
            f"{runner} start" if "start" in scripts else None,
        )

    def install(self, project: Path, programs: Collection[str], *, local: bool) -> str | None:
        return node_install(project) if (project / "package.json").exists() else None

    def program_folders(self, project: Path) -> list[Path]:
        return [folder / "node_modules/.bin" for folder in (project, workspace_root(project))]

    def imported_packages(self, text: str) -> set[str]:
        return {PurePosixPath(path).stem for path in _IMPORTED.findall(text)}


def package_scripts(folder: Path, read: FileReader = read_manifest) -> dict[str, list[str]]:
    scripts = table_at(read_table(folder / "package.json", read), "scripts")
    return {name: strings(body) for name, body in scripts.items()}


def workspace_packages(root: Path) -> list[Path]:
    """Return the folders of the packages in the npm, pnpm, yarn or bun workspace at `root`."""
    declared = read_table(root / "package.json").get("workspaces")
    patterns = strings(table_at(declared).get("packages", declared))
    patterns += strings(read_table(root / "pnpm-workspace.yaml").get("packages"))
    # `**` would walk through node_modules, so it stands for one or two levels.
    shallow = {each.replace("**", level) for each in patterns for level in ("*", "*/*")}
    found = (
        path.parent
        for pattern in shallow
        if not pattern.startswith(("!", "/")) and ".." not in pattern
        for path in root.glob(f"{pattern.rstrip('/') or '.'}/package.json")
    )
    return sorted({path for path in found if "node_modules" not in path.relative_to(root).parts})


def workspace_root(folder: Path) -> Path:
    """Return the root of the Node workspace that the folder is a package of, or else the folder."""
    above = list(folders_up(folder))[1:]
    return next((each for each in above if folder in workspace_packages(each)), folder)


def node_manager(project: Path) -> str:
    """Return the package manager of the project, or of the workspace that it is a package of."""
    for folder in dict.fromkeys((project, workspace_root(project))):
        declared = str(read_table(folder / "package.json").get("packageManager")).partition("@")[0]
        if declared in NODE_MANAGERS:
            return declared
        for name, manager in (_LOCKS | {"pnpm-workspace.yaml": "pnpm"}).items():
            if (folder / name).exists():
                return manager
    return "npm"


def node_install(project: Path) -> str:
    """Return the shell line that installs the project's Node packages."""
    return _INSTALLS[node_manager(project)]


def _test_lines(project: Path, runner: str) -> list[str]:
    """Return the lines that run the tests, the most usual first. Some may never end."""

    def has_tests(folder: Path) -> bool:
        return "no test specified" not in str(
            package_scripts(folder).get("test", "no test specified")
        )

    scripts = package_scripts(project)
    if has_tests(project):
        lines = ["bun run test" if runner == "bun" else f"{runner} test"]
        lines += (f"{runner} run {n}" for n in ("test:ci", "test:run", "test:once") if n in scripts)
        lines += map(_without_watching, scripts["test"])
    elif any(map(has_tests, workspace_packages(project))):
        is_berry = runner == "yarn" and (project / ".yarnrc.yml").exists()
        lines = ["yarn workspaces foreach -A run test" if is_berry else _EACH_PACKAGE[runner]]
    else:
        return []
    return lines


def _without_watching(line: str) -> str:
    """Return the line with the options that make its tools watch taken out."""
    line = re.sub(rf"\s+{WATCH_OPTION.pattern}(?=\s|$)", "", line)
    line = re.sub(r"\b((?:vitest|mocha|tsc|ava)\b[^&;|]*?)\s-w(?=\s|$)", r"\1", line)
    line = re.sub(r"\bvitest (watch|dev)\b", "vitest run", line)
    return re.sub(r"\bng test\b", "ng test --watch=false", line)
