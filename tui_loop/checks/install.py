"""The command that installs a project's dependencies, inside the project where the tool can."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from tui_loop.checks.declared import read_table, table_at, workspace_root
from tui_loop.checks.kinds import NODE_MANAGERS

_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
# With CI=true, pnpm and yarn refuse to update the lock file for a dependency that a task added.
_NODE_INSTALLS = {
    "npm": "npm install",
    "pnpm": "pnpm install --no-frozen-lockfile",
    "yarn": "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
    "bun": "bun install",
}
_PYTHON_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv"}
_PYTHON_INSTALLS = {
    "uv": "uv sync",
    "poetry": "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install",
    "pdm": "pdm install",
    "pipenv": "PIPENV_VENV_IN_PROJECT=1 pipenv install --dev",
}
_FOR_DEVELOPMENT = re.compile(r"dev|develop|development|tests?|testing|lint|linting|typing|types")
_REQUIREMENTS = re.compile(rf"requirements([-_/]({_FOR_DEVELOPMENT.pattern}|base))?\.txt")
# pip can install a project's dependencies only by building it, and an application may not build.
_PRINT_DEPENDENCIES = (
    "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; "
    "print(*p.get('dependencies', []), *sum(p.get('optional-dependencies', {}).values(), []), "
    "sep=chr(10))"
)


def node_manager(project: Path) -> str:
    """Return the package manager of the project, or of the workspace that it is a package of."""
    for folder in dict.fromkeys((project, workspace_root(project))):
        declared = str(read_table(folder / "package.json").get("packageManager")).partition("@")[0]
        if declared in NODE_MANAGERS:
            return declared
        for name, manager in (_NODE_LOCKS | {"pnpm-workspace.yaml": "pnpm"}).items():
            if (folder / name).exists():
                return manager
    return "npm"


def node_install(project: Path) -> str:
    """Return the shell line that installs the project's Node packages."""
    return _NODE_INSTALLS[node_manager(project)]


def python_manager(project: Path) -> str | None:
    """Return the tool that keeps the project's Python environment, if it is not pip."""
    found = next((tool for name, tool in _PYTHON_LOCKS.items() if (project / name).exists()), None)
    poetry = table_at(read_table(project / "pyproject.toml"), "tool", "poetry", "dependencies")
    return found or ("poetry" if poetry else None)


def install_line(
    project: Path, python_tools: Iterable[str] = (), *, local_gems: bool = False
) -> str | None:
    """Return the shell line, or None if there is nothing to install.

    `python_tools` are those that the checks run. Cargo, Go, Maven and Gradle fetch as they build.
    """
    names = set(os.listdir(project))
    lines = [_python(project, names, sorted({*python_tools}))]
    if "package.json" in names:
        lines.append(node_install(project))
    if "Gemfile" in names:
        lines += ["bundle config set --local path .bundle/gems"] if local_gems else []
        lines.append("bundle install")
    if solution := dotnet_target(names):
        lines.append(f"dotnet restore {shlex.quote(solution)}")
    return " && ".join(filter(None, lines)) or None


def dotnet_target(names: Iterable[str]) -> str | None:
    """Return the solution among these files, or else the .NET project."""
    endings = (".sln", ".slnx", ".csproj", ".fsproj")
    return next((name for end in endings for name in sorted(names) if name.endswith(end)), None)


def _python(project: Path, names: set[str], tools: list[str]) -> str | None:
    manifest = read_table(project / "pyproject.toml")
    optional = table_at(manifest, "project", "optional-dependencies")
    extras = [*filter(_FOR_DEVELOPMENT.fullmatch, optional)]
    groups = [*filter(_FOR_DEVELOPMENT.fullmatch, table_at(manifest, "dependency-groups"))]
    if manager := python_manager(project):
        more = [f"--extra {name}" for name in extras]
        if "default-groups" not in table_at(manifest, "tool", "uv"):
            more += (f"--group {name}" for name in groups if name != "dev")
        return " ".join([_PYTHON_INSTALLS[manager], *(more if manager == "uv" else ())])
    nested = (f"requirements/{path.name}" for path in project.glob("requirements/*.txt"))
    wanted = [f"-r {name}" for name in sorted((*names, *nested)) if _REQUIREMENTS.fullmatch(name)]
    venv = "venv" if "venv" in names and ".venv" not in names else ".venv"
    pip = f"{venv}/bin/python -m pip install -q"
    if "setup.py" in names or ("build-system" in manifest and "project" in manifest):
        wanted.append(f"-e '.[{','.join(extras)}]'" if extras else "-e .")
    elif "project" in manifest:
        wanted.append(f'-r <({venv}/bin/python -c "{_PRINT_DEPENDENCIES}")')
    wanted += (f"--group {name}" for name in groups)
    if not wanted and not (tools and names & {"pyproject.toml", "setup.cfg", "tox.ini"}):
        return None
    steps = [f"{{ test -x {venv}/bin/pip || python3 -m venv {venv}; }}"]
    steps += [f"{pip} 'pip>=25.1'"] if groups else []  # the first to know --group
    return " && ".join([*steps, " ".join([pip, *wanted, *tools])])
