"""What is known of tools and task names: which test, lint, format, build or ship a project.

Check detection and the permission gate both read these tables.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal

# "ship" is anything that leaves the project: a deploy, a release, a push, a change to a database.
Kind = Literal["format", "lint", "type", "test", "build", "ship"]
CHECK_KINDS: frozenset[Kind] = frozenset(("format", "lint", "type", "test"))
NODE_MANAGERS = ("npm", "pnpm", "yarn", "bun")

# The words of a task's name. The first kind that matches wins, so `test:types` is a type check.
_NAME_WORDS: dict[Kind, str] = {
    "ship": """deploy deployment publish prepublish release push upload install uninstall drop ship
        promote migrate rollback destroy""",
    "format": "format formatting fmt prettier black rustfmt gofmt spotless",
    "type": "type types typing typecheck typechecks tsc mypy pyright",
    "lint": """lint lints linter linting eslint stylelint ruff flake8 pylint clippy vet rubocop
        style checkstyle ktlint detekt spellcheck codespell shellcheck""",
    "test": """test tests unittest pytest vitest jest spec specs rspec e2e check checks verify
        validate ci""",
    "build": "build compile assemble bundle all prepare generate codegen",
}
# A command's first words, by the toolchain that brings the program.
_COMMANDS: dict[str, dict[Kind, str]] = {
    "python": {
        "format": "ruff format, black, isort, yapf",
        "lint": "ruff, flake8, pylint, codespell, bandit, pre-commit run, prek run",
        "type": "mypy, pyright, basedpyright, ty check, pyrefly check",
        "test": "pytest, py.test, unittest, manage.py test",
        "ship": "twine upload, uv publish, poetry publish, pdm publish, hatch publish, "
        "flit publish, mkdocs gh-deploy",
    },
    "node": {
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
    },
    "rust": {
        "format": "cargo fmt",
        "lint": "cargo clippy",
        "test": "cargo test, cargo nextest run",
        "build": "cargo build, cargo check",
        "ship": "cargo publish, cargo release",
    },
    "go": {
        "format": "gofmt, go fmt, gofumpt, goimports",
        "lint": "go vet, golangci-lint run, staticcheck",
        "test": "go test, gotestsum, richgo test",
        "build": "go build",
        "ship": "goreleaser",
    },
    "ruby": {"lint": "rubocop, standardrb", "test": "rspec, rails test", "ship": "gem push"},
    "dotnet": {
        "format": "dotnet format",
        "test": "dotnet test",
        "build": "dotnet build",
        "ship": "dotnet publish, dotnet nuget push",
    },
    "swift": {"lint": "swiftlint", "test": "swift test", "build": "swift build"},
    "": {
        "lint": "shellcheck, actionlint, hadolint, yamllint",
        "ship": "git push, gh release, docker push, kubectl, helm install, helm upgrade, "
        "terraform apply, terraform destroy, pulumi up, ansible-playbook, scp, ssh, aws, gcloud, "
        "az, fly deploy, flyctl deploy, heroku",
    },
}
_BY_WORDS: dict[tuple[str, ...], tuple[Kind, str]] = {
    tuple(command.split()): (kind, toolchain)
    for toolchain, kinds in _COMMANDS.items()
    for kind, commands in kinds.items()
    for command in commands.split(",")
}
# Maven's phases and Gradle's tasks whose names do not say what they do.
JVM_GOALS: dict[str, dict[str, Kind]] = {
    "mvn": {"package": "test", "install": "test", "validate": "build", "test-compile": "build"},
    "gradle": {"build": "test", "classes": "build", "testClasses": "build", "jar": "build"},
}
# The first words of programs that only start the command that follows them.
LAUNCHERS = re.compile(
    r"(uv|poetry|pdm|pipenv|hatch|rye|coverage) run|(npm|pnpm|yarn|bundle|mise) exec|pnpm dlx"
    r"|npx|bunx|uvx|python[\d.]*|cross-env|env|time|exec|nyc|c8|xvfb-run|dotenv|(ba|da|z)?sh"
    r"|nice|timeout"
)
FIXING_OPTIONS = frozenset(("--fix", "--write", "--autocorrect", "--apply", "--fix-only"))
# Without one of these, a formatter rewrites files or passes whatever it finds.
VERIFYING_OPTIONS = frozenset(
    "--check --check-only -c --diff --list-different -l -d --verify-no-changes check".split()
)
WATCHERS = frozenset(("nodemon", "ptw", "pytest-watch", "watchexec", "chokidar", "onchange"))


def kind_of_name(name: str) -> Kind | None:
    """Return what a task called `lint:fix`, `test-ci` or `publishToMaven` is for."""
    words = name_words(name)
    return next((kind for kind, known in _NAME_WORDS.items() if words & {*known.split()}), None)


def stays_local(name: str) -> bool:
    """Return whether a task's name means an install or a migration, and no other shipping."""
    shipping = name_words(name) & {*_NAME_WORDS["ship"].split()}
    return bool(shipping) and shipping <= {"install", "uninstall", "migrate", "rollback", "drop"}


def is_everyday(name: str) -> bool:
    """Return whether a task's name alone shows that it only checks or builds the project."""
    words, kind = name_words(name), kind_of_name(name)
    if kind == "build":  # a generator is any program, and an image is built by a daemon
        return not words & {"prepare", "generate", "codegen", "docker", "image", "container"}
    return kind in CHECK_KINDS


def name_words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+", name)}


def kind_of_command(words: Sequence[str]) -> tuple[Kind, str] | None:
    """Return the kind and the toolchain of a known tool's command."""
    plain = [word for word in words if not word.startswith(("-", "+")) or word == "--test"]
    starts = (tuple(plain[:count]) for count in (3, 2, 1))
    return next((_BY_WORDS[start] for start in starts if start in _BY_WORDS), None)
