"""Working out a project's checks, build and run commands from the files in it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tui_loop.checks.declared import (
    make_targets,
    package_scripts,
    parse_file,
    workspace_packages,
    workspace_root,
)
from tui_loop.checks.install import dotnet_target, node_manager
from tui_loop.checks.kinds import kind_of_name
from tui_loop.checks.manifests import PROJECT_MARKERS, PYTHON_MANIFESTS
from tui_loop.checks.purpose import purpose_of, without_watching
from tui_loop.checks.recipes import MAKEFILES
from tui_loop.config.model import Config
from tui_loop.files import read_text

_DEPENDENCIES = re.compile(
    r"requirements.*\.(txt|in)|Pipfile|(uv|poetry|yarn|bun|Cargo|Gemfile|Pipfile)\.lock"
    r"|package-lock\.json|pnpm-lock\.yaml|go\.sum|pom\.xml|.+\.(sln|slnx|csproj|fsproj)"
)
_EACH_PACKAGE = {
    "npm": "npm test --workspaces --if-present",
    "pnpm": "pnpm -r test",
    "yarn": "yarn workspaces run test",
    "bun": "bun run --filter '*' test",
}


@dataclass(slots=True)
class Detected:
    checks: dict[str, str] = field(default_factory=dict)  # by a name that outlasts the runner
    build: str | None = None
    run: str | None = None


def is_manifest(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name in PROJECT_MARKERS or _DEPENDENCIES.fullmatch(name) is not None


def detect(project: Path, config: Config) -> Detected:
    """Return the configured commands, and for the rest those that the project's files suggest."""
    found = Detected(build=config.build, run=config.run)
    names = set(os.listdir(project))
    for detected in _ecosystems(project, names):
        found.checks |= detected.checks
        found.build = detected.build if found.build is None else found.build
        found.run = detected.run if found.run is None else found.run
    if config.checks is None and (made := found.checks.keys() & {"make check", "make test"}):
        found.checks = _without_repeats(found.checks, made.pop(), project)
    for rule in config.detect:
        if (project / rule.marker).exists() or any(project.glob(rule.marker.strip("/") or "*")):
            fresh = (line for line in rule.commands if line not in found.checks.values())
            found.checks |= {line: line for line in fresh}
    if config.checks is not None:
        found.checks = {line: line for line in config.checks if line.strip()}
    return found


def _without_repeats(checks: dict[str, str], target: str, project: Path) -> dict[str, str]:
    """Return the checks without a second run of the tests that the make target runs."""

    def tests(line: str) -> set[tuple[Path, str]]:
        uses = purpose_of(line, project).uses
        return {(use.folder, use.toolchain) for use in uses if use.kind == "test" and use.toolchain}

    made = tests(target)
    return {name: line for name, line in checks.items() if line == target or not tests(line) & made}


def _ecosystems(project: Path, names: set[str]) -> Iterator[Detected]:
    def named(*lines: str) -> dict[str, str]:
        return {line: line for line in lines}

    yield _python(project, names)
    if "Package.swift" in names:
        yield Detected(
            named("swift build --disable-sandbox"),
            "swift build -c release --disable-sandbox",
            _swift_run(read_text(project / "Package.swift")),
        )
    if "Cargo.toml" in names:
        checks = named("cargo clippy -- -D warnings", "cargo test")
        yield Detected(checks, "cargo build --release", "cargo run")
    if "go.mod" in names:
        yield Detected(named("go vet ./...", "go test ./..."), "go build ./...", "go run .")
    if "package.json" in names:
        yield _node(project)
    if names & {"build.gradle", "build.gradle.kts"}:
        gradle = "./gradlew" if "gradlew" in names else "gradle"
        yield Detected({"gradle": f"{gradle} check"}, f"{gradle} build")
    elif "pom.xml" in names:
        maven = "./mvnw" if "mvnw" in names else "mvn"
        yield Detected({"maven": f"{maven} -B verify"}, f"{maven} -B package -DskipTests")
    if target := dotnet_target(names):
        several = dotnet_target(names - {target})  # dotnet then wants to be told which
        which = f" {shlex.quote(target)}" if several else ""
        checks = {"dotnet build": f"dotnet build{which}", "dotnet test": f"dotnet test{which}"}
        yield Detected(checks, f"dotnet build{which} -c Release")
    if "Gemfile" in names:
        yield _ruby(project, names)
    if names.intersection(MAKEFILES):
        yield _make(project)


def _ruby(project: Path, names: set[str]) -> Detected:
    files = ("Gemfile", *(name for name in names if name.endswith(".gemspec")))
    gems = re.sub(r"#.*", "", "\n".join(read_text(project / name) for name in files))
    checks = {}
    if ".rubocop.yml" in names:
        checks["rubocop"] = "bundle exec rubocop" if "rubocop" in gems else "rubocop"
    if "rspec" in gems or ".rspec" in names:
        checks["bundle exec rspec"] = "bundle exec rspec"
    elif "test" in names and (project / "bin/rails").exists():
        checks["rails"] = "bin/rails test"
    elif re.search(r"TestTask|task\W+test\b", read_text(project / "Rakefile")):
        checks["rake"] = "bundle exec rake test"
    return Detected(checks)


def _make(project: Path) -> Detected:
    targets = make_targets(project)

    def is_safe(name: str) -> bool:
        purpose = purpose_of(f"make {name}", project)
        return not purpose.watches and "ship" not in purpose.kinds

    target = next((name for name in ("check", "test") if name in targets and is_safe(name)), None)
    # A plain `make` runs the first target, which may as well be `install` or `deploy`.
    first = next(iter(targets), "")
    builds = first not in ("", "clean", "run", target) and kind_of_name(first) != "ship"
    checks = {f"make {target}": f"make {target}"} if target else {}
    return Detected(checks, "make" if builds else None)


def _python(project: Path, names: set[str]) -> Detected:
    files = [name for name in names if name in PYTHON_MANIFESTS or name.startswith("requirements")]
    text = "\n".join(read_text(project / name) for name in files)
    has_tests = any(
        re.fullmatch(r"test_.*\.py", name)
        for name in (*names, *(os.listdir(project / "tests") if _is_dir(project, "tests") else ()))
    )
    checks = {}
    if re.search(r"\bruff\b", text) or names & {"ruff.toml", ".ruff.toml"}:
        checks["ruff"] = f"{_python_tool(project, names, 'ruff')} check ."
    pytest = _python_tool(project, names, "pytest")
    declared = re.search(r"\bpytest\b", text) or "pytest.ini" in names
    if declared or (has_tests and (pytest != "pytest" or shutil.which(pytest))):
        checks["pytest"] = pytest
    return Detected(checks)


def _is_dir(project: Path, name: str) -> bool:
    return (project / name).is_dir()


def _python_tool(project: Path, names: set[str], tool: str) -> str:
    runners = (("uv.lock", "uv"), ("poetry.lock", "poetry"))
    for lock, runner in runners:
        if lock in names and shutil.which(runner):
            return f"{runner} run {tool}"
    for folder in (".venv", "venv"):
        if folder in names and (project / folder / "bin" / tool).exists():
            return f"{folder}/bin/{tool}"
    return next((f"{runner} run {tool}" for lock, runner in runners if lock in names), tool)


def _node(project: Path) -> Detected:
    try:
        parse_file(project / "package.json")
    except ValueError:
        return Detected({"node": "npm test"})  # let npm report what is wrong with the file
    scripts, runner = package_scripts(project), node_manager(project)
    test = _node_tests(project, runner)
    return Detected(
        {"node": test} if test else {},
        f"{runner} run build" if "build" in scripts else None,
        f"{runner} start" if "start" in scripts else None,
    )


def _node_tests(project: Path, runner: str) -> str | None:
    """Return a line that runs the tests once and ends."""

    def has_tests(folder: Path) -> bool:
        return "no test specified" not in str(
            package_scripts(folder).get("test", "no test specified")
        )

    scripts = package_scripts(project)
    if has_tests(project):
        lines = ["bun run test" if runner == "bun" else f"{runner} test"]
        lines += (f"{runner} run {n}" for n in ("test:ci", "test:run", "test:once") if n in scripts)
        lines += map(without_watching, scripts["test"])
    elif any(map(has_tests, workspace_packages(project))):
        is_berry = runner == "yarn" and (project / ".yarnrc.yml").exists()
        lines = ["yarn workspaces foreach -A run test" if is_berry else _EACH_PACKAGE[runner]]
    else:
        return None
    purposes = ((line, purpose_of(line, project)) for line in lines)
    return next((line for line, it in purposes if not it.watches and "ship" not in it.kinds), None)


def _swift_run(manifest: str) -> str | None:
    package = re.search(r'Package\(\s*name:\s*"([^"]+)"', manifest)
    targets = re.findall(r'\.executableTarget\(\s*name:\s*"([^"]+)"', manifest)
    if not targets:
        return None
    return f"swift run {package[1] if package and package[1] in targets else targets[0]}"


def with_project_tools(project: Path, path: str) -> str:
    """Return PATH with the project's own tools first, whether or not they are installed yet."""
    folders = [project / name for name in (".venv/bin", "venv/bin", "node_modules/.bin")]
    folders.append(workspace_root(project) / "node_modules/.bin")
    return os.pathsep.join([*map(str, dict.fromkeys(folders)), path])


_SHELL_WORDS = frozenset(
    """
        ! . : [ [[ { case cd command echo eval exec exit export false for if printf read set
        source test time trap true type ulimit umask unset until while
    """.split()
)


def missing_program(line: str, project: Path, path: str) -> str | None:
    """Return the program that a shell line starts with, if there is no such program."""
    try:
        words = shlex.split(line, comments=True)
    except ValueError:
        return None
    is_assignment: Callable[[str], object] = re.compile(r"\w+=").match
    program = next((word for word in words if not is_assignment(word)), "")
    sets_path = any(word.startswith("PATH=") for word in words)
    if program in _SHELL_WORDS or sets_path or not re.fullmatch(r"[\w./+-]+", program):
        return None
    if "/" in program:
        return None if (project / program).exists() else program
    return None if shutil.which(program, path=path) else program
