"""However the project is installed, checks import the workspace's code, and install into a copy."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.project import HONEST, start

PYTHON = os.path.realpath(sys.executable)
CHECK = "python -c 'import shop; assert shop.RATE == 19'"
BREAK_THEN_WORK = f"""
    if [ $TUI_LOOP_TASK_LABEL = 1 ]; then echo 'RATE = 0' > src/shop/__init__.py; else {HONEST}; fi
"""
FINDER = """
    import sys
    from importlib.util import spec_from_file_location

    MAPPING = {'shop': 'ROOT/src/shop'}

    class Finder:
        def find_spec(name, path=None, target=None):
            if name in MAPPING:
                return spec_from_file_location(name, MAPPING[name] + "/__init__.py")

    sys.meta_path.append(Finder)
"""


def environment(project, prefix):
    """Make a virtual environment in which the project is installed, and return its packages."""
    project.write("src/shop/__init__.py", "RATE = 19\n")
    project.write("pyproject.toml", "")
    project.write(".gitignore", ".venv\n__pycache__\n")
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", prefix], check=True)
    site = next(prefix.glob("lib/*/site-packages"))
    (site / "shop.pth").write_text(f"{project.root}/src\n")
    return site


def activate(project, prefix):
    project.env |= {"VIRTUAL_ENV": str(prefix), "PATH": f"{prefix}/bin:{project.env['PATH']}"}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path: path.read_bytes() for path in files if not path.is_symlink()}


@pytest.mark.slow
@pytest.mark.parametrize(
    "how", ["inside", "finder", "activated", "linked", "shim", "named", "poetry", "user"]
)
def test_code_that_is_broken_only_in_the_workspace_fails(project, how):
    prefix = project.root / ".venv" if how == "inside" else project.home / "env"
    site, check = environment(project, prefix), f"PYTHONPATH= {CHECK}"
    if how == "finder":
        project.write(site / "shop.pth", "import shop_finder\n")
        project.write(site / "shop_finder.py", FINDER.replace("ROOT", str(project.root)))
    if how in ("finder", "activated"):
        activate(project, prefix)
    elif how == "linked":
        (project.root / ".venv").symlink_to(prefix)
    elif how == "shim":
        project.tool("python", f'exec {prefix}/bin/python "$@"')
        project.tool("runner", f'exec {prefix}/bin/python "$@"')
        check = CHECK.replace("python", "runner")
    elif how == "named":
        check = check.replace("python", "~/env/bin/python")
    elif how == "poetry":
        project.write("poetry.lock", "")
        script = f'[ $1 = env ] && exec echo {prefix}; shift 2; exec "$VIRTUAL_ENV/bin/python" "$@"'
        project.tool("poetry", script)
        check = check.replace("python", "poetry run python")
    elif how == "user":  # an interpreter that is no virtual environment, so cannot be copied
        shutil.copytree(prefix / "lib", project.home / ".local/lib")
        for name in ("python", "python3"):
            (project.home / "bin" / name).symlink_to(PYTHON)
    start(project, "- [ ] [P] one\n- [ ] [P] two\n", BREAK_THEN_WORK, checks=[check], max_retries=1)
    assert "AssertionError" in project.run("--keep-going", "--verbose", code=1).text
    assert project.read("src/shop/__init__.py") == "RATE = 19\n" and project.has("task-2.txt")


@pytest.mark.slow
@pytest.mark.parametrize("is_its_own", [True, False])
def test_an_install_changes_nothing_of_the_persons_and_is_undone_on_failure(project, is_its_own):
    prefix = project.home / "env"
    site = environment(project, prefix)
    project.write(site / "library.py", "")
    script = f"""
        #!{prefix}/bin/python
        import os, sys, sysconfig
        with open(sysconfig.get_path("purelib") + "/" + sys.argv[1], "w") as file:
            file.write(os.path.abspath("src") if sys.argv[1].endswith(".pth") else "")
    """
    project.write(prefix / "bin/pip", script, executable=True)
    activate(project, prefix)
    if not is_its_own:
        del project.env["VIRTUAL_ENV"]
        (site / "shop.pth").unlink()
    agent = f"""
        python -c 'import library' && ! python -c 'import extra' && pip extra.py || exit
        {HONEST}; [ $TUI_LOOP_TASK_LABEL = 2 ]
    """
    settings = {"checks": [CHECK], "setup": "pip shop.pth", "max_retries": 1}
    start(project, "- [ ] [P] one\n- [ ] [P] two\n", agent, **settings)
    before = contents(prefix)
    project.run("--keep-going", code=1)
    assert project.has("task-2.txt") and contents(prefix) == before
    assert bool([*project.home.glob(".local/state/**/library.py")]) == is_its_own


@pytest.mark.slow
def test_pip_by_its_full_path_does_not_install_into_a_shared_python(project):
    if subprocess.run([PYTHON, "-m", "pip", "--version"], check=False).returncode:
        pytest.skip("this Python has no pip")
    project.write("pyproject.toml", "")
    (project.home / "bin/python").symlink_to(PYTHON)
    install = f'{PYTHON} -m pip install --no-index --dry-run nothing 2> "$OUT/said"'
    start(project, "- [ ] one\n", f"{install}; {HONEST}")
    project.run()
    assert "activated virtualenv" in (project.outside / "said").read_text()


def test_a_hook_imports_the_workspaces_code(project):
    environment(project, project.home / "env")
    activate(project, project.home / "env")
    start(project, "- [ ] one\n", "echo 'RATE = 7' > src/shop/__init__.py")
    project.hook("pre-commit", f"python -c 'import shop; print(shop.RATE)' > {project.outside}/saw")
    project.run()
    assert (project.outside / "saw").read_text() == "7\n"


@pytest.mark.slow
def test_an_install_that_cannot_be_redirected_is_exit_3(project):
    site = environment(project, project.root / ".venv")
    backwards = f"{project.root}/src"[::-1]
    project.write(site / "shop.pth", f"import sys; sys.path.append({backwards!r}[::-1])\n")
    start(project, "- [ ] one\n", checks=[CHECK])
    said = " ".join(project.run(code=3).text.split())
    assert f"loads {project.root}/src/shop/__init__.py from your checkout" in said
    assert "--in-place" in said and project.sessions == []
    project.run("--in-place")
