"""Working out a project's checks, build and run commands from the files in it."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tui_loop.config.model import Config
from tui_loop.files import read_text

_PYTHON = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini")
PROJECT_MARKERS = (
    *_PYTHON,
    *("package.json", "Package.swift", "Cargo.toml", "go.mod", "Gemfile"),
    *("build.gradle", "build.gradle.kts"),
)
_DEPENDENCIES = re.compile(
    r"requirements.*\.(txt|in)|Pipfile|(uv|poetry|yarn|bun|Cargo|Gemfile|Pipfile)\.lock"
    r"|package-lock\.json|pnpm-lock\.yaml|go\.sum"
)
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}


@dataclass(slots=True)
class Detected:
    checks: dict[str, str] = field(default_factory=dict)  # by a name that outlasts the runner
    build: str | None = None
    run: str | None = None


def is_manifest(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name in PROJECT_MARKERS or _DEPENDENCIES.fullmatch(name) is not None


def detect(project: Path, config: Config) -> Detected:
    """What is configured wins; the rest comes from the project's files."""
    found = Detected(build=config.build, run=config.run)
    names = set(os.listdir(project))
    for detected in _ecosystems(project, names):
        found.checks |= detected.checks
        found.build = detected.build if found.build is None else found.build
        found.run = detected.run if found.run is None else found.run
    for rule in config.detect:
        if (project / rule.marker).exists() or any(project.glob(rule.marker.strip("/") or "*")):
            fresh = (line for line in rule.commands if line not in found.checks.values())
            found.checks |= {line: line for line in fresh}
    if config.checks is not None:
        found.checks = {line: line for line in config.checks if line.strip()}
    return found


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
        yield _node(project, names)
    if names & {"build.gradle", "build.gradle.kts"}:
        gradle = "./gradlew" if "gradlew" in names else "gradle"
        yield Detected({"gradle": f"{gradle} check"}, f"{gradle} build")
    if "Gemfile" in names:
        bundled = "bundle exec " if "rubocop" in read_text(project / "Gemfile") else ""
        lint = {"rubocop": f"{bundled}rubocop"} if ".rubocop.yml" in names else {}
        yield Detected(lint | named("bundle exec rspec"))
    if "Makefile" in names:
        targets = re.findall(r"^([\w. -]+):(?!=)", read_text(project / "Makefile"), re.MULTILINE)
        words = " ".join(targets).split()
        target = next((name for name in ("check", "test") if name in words), None)
        # A plain `make` runs the first target, which may as well be `install` or `deploy`.
        first = next((word for word in words if not word.startswith(".")), "")
        builds = first not in (
            "",
            "install",
            "deploy",
            "publish",
            "release",
            "clean",
            "run",
            target,
        )
        yield Detected(named(f"make {target}") if target else {}, "make" if builds else None)


def _python(project: Path, names: set[str]) -> Detected:
    files = [name for name in names if name in _PYTHON or name.startswith("requirements")]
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


def _node(project: Path, names: set[str]) -> Detected:
    try:
        manifest = json.loads(read_text(project / "package.json"))
        scripts = dict(manifest.get("scripts") or {})
        declared = str(manifest.get("packageManager", "")).partition("@")[0]
    except (ValueError, TypeError, AttributeError):
        return Detected({"node": "npm test"})  # let npm report what is wrong with the file
    runner = next((name for lock, name in _NODE_LOCKS.items() if lock in names), "npm")
    runner = declared if declared in _NODE_LOCKS.values() else runner
    test = "bun run test" if runner == "bun" else f"{runner} test"
    has_tests = "no test specified" not in str(scripts.get("test", "no test specified"))
    return Detected(
        {"node": test} if has_tests else {},
        f"{runner} run build" if "build" in scripts else None,
        f"{runner} start" if "start" in scripts else None,
    )


def _swift_run(manifest: str) -> str | None:
    package = re.search(r'Package\(\s*name:\s*"([^"]+)"', manifest)
    targets = re.findall(r'\.executableTarget\(\s*name:\s*"([^"]+)"', manifest)
    if not targets:
        return None
    return f"swift run {package[1] if package and package[1] in targets else targets[0]}"


def with_project_tools(project: Path, path: str) -> str:
    """PATH with the project's own tools first, whether or not they are installed yet."""
    folders = (".venv/bin", "venv/bin", "node_modules/.bin")
    return os.pathsep.join([*(str(project / folder) for folder in folders), path])


_SHELL_WORDS = frozenset(
    """
        ! . : [ [[ { case cd command echo eval exec exit export false for if printf read set
        source test time trap true type ulimit umask unset until while
    """.split()
)


def missing_program(line: str, project: Path, path: str) -> str | None:
    """The program that a shell line starts with, if there is no such program."""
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
