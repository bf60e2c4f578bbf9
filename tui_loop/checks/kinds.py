"""What is known of tools and task names: which test, lint, format, build or ship a project.

Check detection and the permission gate both read these tables.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from tui_loop.toolchains.base import Kind
from tui_loop.toolchains.registry import TOOLCHAINS

CHECK_KINDS: frozenset[Kind] = frozenset(("format", "lint", "type", "test"))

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
_BY_WORDS: dict[tuple[str, ...], tuple[Kind, str]] = {
    tuple(command.split()): (kind, toolchain.name)
    for toolchain in TOOLCHAINS
    for kind, commands in toolchain.commands.items()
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
