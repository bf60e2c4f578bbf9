"""Python: pip, uv, poetry, pdm and pipenv, with pytest, unittest and ruff."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from tui_loop.files import read_text
from tui_loop.process.caches import SharedCache
from tui_loop.toolchains.base import Detected, Original, Outside, Project, Toolchain
from tui_loop.toolchains.project_files import read_manifest, read_table, table_at
from tui_loop.toolchains.python_environments import (
    ENVIRONMENTS,
    MARKER,
    find_environments,
    origins_line,
)
from tui_loop.toolchains.runners.pytest import Pytest
from tui_loop.toolchains.runners.unittest import Unittest

_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv"}
_INSTALLS = {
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
ON_PYPI = frozenset(
    "pytest ruff mypy pyright black isort flake8 pylint codespell bandit pre-commit tox nox".split()
)
_CHECKING_TOOLS = "pytest ruff mypy pyright basedpyright ty coverage flake8 pylint black isort tox"
_INSTALLED_FROM = re.compile(r"pyproject\.toml|setup\.py|requirements.*\.txt|Pipfile")
_USES_UNITTEST = re.compile(r"^class \w+\([\w.]*TestCase\)", re.MULTILINE)
_IMPORTED = re.compile(r"""^[ \t]*(?:from|import) (\w+)(?![^\n]*["'])""", re.MULTILINE)


class Python(Toolchain):
    name = "python"
    markers = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini")
    runners = (Pytest(), Unittest())
    roles = {
        "code": r"[^/]*\.pyi?",
        "helper": r"conftest\.py|[^/]*\.ambr",
        "hook": r"conftest\.py|(site|user)customize\.py|[^/]*\.pth|_?pytest(\.py|/.*)",
        "setting": r"\.?pytest\.(ini|toml)|tox\.ini|\.?ruff\.toml|\.?mypy\.ini|\.flake8|\.?pylintrc"
        r"|\.coveragerc|pyrightconfig\.json|ty\.toml|setup\.cfg",
        "manifest": r"requirements[^/]*\.(txt|in)|Pipfile|(uv|poetry|Pipfile)\.lock",
    }
    commands = {
        "format": "ruff format, black, isort, yapf",
        "lint": "ruff, flake8, pylint, codespell, bandit, pre-commit run, prek run",
        "type": "mypy, pyright, basedpyright, ty check, pyrefly check",
        "test": "pytest, py.test, unittest, manage.py test, django test, django-admin test",
        "ship": "twine upload, uv publish, poetry publish, pdm publish, hatch publish, "
        "flit publish, mkdocs gh-deploy",
    }
    settings_in_manifests = {"pyproject.toml": [("tool", tool) for tool in _CHECKING_TOOLS.split()]}
    package_folders = (*ENVIRONMENTS, "*.egg-info")
    package_markers = (MARKER,)
    never_copied = (".pyc", ".dmypy.json")
    caches = (("__pycache__", ""),)
    # A compiled file goes by its source's size and the second of its last change.
    caches_beside = {".py": "__pycache__"}
    line_comment = "#"
    variables = """
        VIRTUAL_ENV PYTHON* PYENV_* PYTEST_* COVERAGE_* TOX_* UV_* PIP_* CONDA_PREFIX
        CONDA_DEFAULT_ENV CONDA_EXE MAMBA_ROOT_PREFIX PIXI_HOME POETRY_HOME POETRY_CACHE_DIR
        POETRY_VIRTUALENVS_* PRE_COMMIT_HOME
    """.split()
    home_paths = """
        .local/pipx .pyenv .virtualenvs .conda .rye .pixi miniconda3 anaconda3 miniforge3 micromamba
        Library/Python {data}/uv/python {data}/uv/tools {data}/pipx {data}/pypoetry {data}/pdm
        {data}/hatch {data}/virtualenv {data}/virtualenvs .python-version .pip .condarc {config}/pip
        {config}/uv {config}/pypoetry/config.toml {config}/pdm {config}/ruff {support}/pip
        {support}/pipx {support}/pypoetry
    """.split()
    shared_caches = (
        SharedCache("uv", "UV_CACHE_DIR", "{xdg}/uv"),
        SharedCache("pip", "PIP_CACHE_DIR", "{cache}/pip"),
        SharedCache("poetry", "POETRY_CACHE_DIR", "{cache}/pypoetry"),
        SharedCache("pre-commit", "PRE_COMMIT_HOME", "{xdg}/pre-commit"),
        SharedCache("pyright", "PYRIGHT_PYTHON_CACHE_DIR", "{xdg}/pyright-python"),
        SharedCache("virtualenv", "", "{cache}/virtualenv"),
        SharedCache("pdm", "PDM_CACHE_DIR", "{cache}/pdm"),
    )

    def detect(self, project: Project) -> Detected:
        path, names = project.path, project.names
        files = [name for name in names if name in self.markers or name.startswith("requirements")]
        text = "\n".join(read_manifest(path / name) for name in files)
        in_tests = os.listdir(path / "tests") if (path / "tests").is_dir() else []
        has_tests = any(re.fullmatch(r"test_.*\.py", name) for name in (*names, *in_tests))
        checks = {}
        if re.search(r"\bruff\b", text) or names & {"ruff.toml", ".ruff.toml"}:
            checks["ruff"] = f"{_tool(path, names, 'ruff')} check ."
        pytest = _tool(path, names, "pytest")
        declared = re.search(r"\bpytest\b", text) or "pytest.ini" in names
        python = _tool(path, names, "python3")
        if not declared and "django" in read_manifest(path / "manage.py"):
            checks["django"] = f"{python} manage.py test"
        elif declared or (has_tests and (pytest != "pytest" or shutil.which(pytest))):
            checks["pytest"] = pytest
        elif command := _unittest_command(path):
            checks["unittest"] = f"{python} -m {command}"
        return Detected(checks)

    def install(self, project: Path, programs: Collection[str], *, local: bool) -> str | None:
        tools = sorted(ON_PYPI.intersection(programs))
        return _install_line(project, set(os.listdir(project)), tools)

    def program_folders(self, project: Path) -> list[Path]:
        return [project / name / "bin" for name in ENVIRONMENTS]

    async def find_outside(self, original: Original) -> Outside:
        names = {path.rpartition("/")[2] for path in original.files}
        is_installed = any(map(_INSTALLED_FROM.fullmatch, names))
        if not is_installed and not any(name.endswith(".py") for name in names):
            return Outside()
        return await find_environments(original, python_manager(original.project), is_installed)

    def origins_line(self, files: Sequence[str]) -> str | None:
        return origins_line(files)

    def imported_packages(self, text: str) -> set[str]:
        return set(_IMPORTED.findall(text))


def python_manager(project: Path) -> str | None:
    """Return the tool that keeps the project's Python environment, if it is not pip."""
    found = next((tool for name, tool in _LOCKS.items() if (project / name).exists()), None)
    poetry = table_at(read_table(project / "pyproject.toml"), "tool", "poetry", "dependencies")
    return found or ("poetry" if poetry else None)


def _unittest_command(project: Path) -> str | None:
    """Return the words that make unittest find the project's tests, if it has such tests."""
    for name in ("tests", "test", "."):
        folder = project / name
        if any(_USES_UNITTEST.search(read_text(file)) for file in folder.glob("test*.py")):
            is_found = name == "." or (folder / "__init__.py").exists()
            return "unittest discover" if is_found else f"unittest discover -s {name}"
    return None


def _tool(project: Path, names: set[str], tool: str) -> str:
    runners = (("uv.lock", "uv"), ("poetry.lock", "poetry"))
    for lock, runner in runners:
        if lock in names and shutil.which(runner):
            return f"{runner} run {tool}"
    for folder in ENVIRONMENTS:
        if folder in names and (project / folder / "bin" / tool).exists():
            return f"{folder}/bin/{tool}"
    return next((f"{runner} run {tool}" for lock, runner in runners if lock in names), tool)


def _install_line(project: Path, names: set[str], tools: list[str]) -> str | None:
    manifest = read_table(project / "pyproject.toml")
    optional = table_at(manifest, "project", "optional-dependencies")
    extras = [*filter(_FOR_DEVELOPMENT.fullmatch, optional)]
    groups = [*filter(_FOR_DEVELOPMENT.fullmatch, table_at(manifest, "dependency-groups"))]
    if manager := python_manager(project):
        more = [f"--extra {name}" for name in extras]
        if "default-groups" not in table_at(manifest, "tool", "uv"):
            more += (f"--group {name}" for name in groups if name != "dev")
        return " ".join([_INSTALLS[manager], *(more if manager == "uv" else ())])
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
