"""The list of toolchains, and what each file's role is."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tui_loop
from tui_loop.toolchains.registry import has_role, install_line, is_manifest, owner_of

NEW_TOOLCHAIN = """
from tui_loop.process.caches import SharedCache
from tui_loop.toolchains.base import Toolchain

class Abc(Toolchain):
    name = "abc"
    roles = {"code": r"[^/]*[.]abc"}
    line_comment = "#"
    variables = ("ABC_*",)
    home_paths = ("{config}/abc",)
    shared_caches = (SharedCache("abc", "", "{home}/.abc"),)
"""
USE_OF_IT = """
import os
from pathlib import Path
from tui_loop.agents.environment import check_environment
from tui_loop.checks.previous_tests.blocks import Source
from tui_loop.config.model import Config
from tui_loop.engine.run.private_paths import machine_confinement
from tui_loop.toolchains.registry import TOOLCHAINS

names = [toolchain.name for toolchain in TOOLCHAINS]
assert names[0] == "python" and names.index("ruby") < names.index("abc") and names[-1] == ""
assert Source("a.abc", "x // y # z").plain == ["x // y "]
env = check_environment(Config())
assert "ABC_ROOT" in env and "ABC_TOKEN" not in env
access = machine_confinement(Config(), env).paths
assert access[f"{Path.home()}/.config/abc"] == "read" and access[f"{Path.home()}/.abc"] == "write"
"""


def test_one_new_file_is_enough_for_a_toolchain(tmp_path):
    package, home = tmp_path / "tui_loop", tmp_path.resolve() / "home"
    shutil.copytree(Path(tui_loop.__file__).parent, package)
    (package / "toolchains/abc_language.py").write_text(NEW_TOOLCHAIN)
    for name in (".config/abc", ".abc"):
        (home / name).mkdir(parents=True)
    env = {"HOME": str(home), "PATH": os.defpath, "ABC_ROOT": "x", "ABC_TOKEN": "x"}
    subprocess.run([sys.executable, "-c", USE_OF_IT], cwd=tmp_path, env=env, check=True)


@pytest.mark.parametrize(
    ("path", "role", "name"),
    [
        ("api/conftest.py", "hook", "python"),
        ("web/vite.config.ts", "setting", "node"),
        ("web/.eslintrc.json", "setting", "node"),
        ("go.sum", "manifest", "go"),
        (".cargo/config.toml", "setting", "rust"),
        ("src/lib.rs", "code with tests", "rust"),
        ("src/test/CartTest.kt", "test", "jvm"),
        ("Shop/Shop.csproj", "manifest", "dotnet"),
        ("latest_news.py", "test", None),
        ("myconftest.py", "hook", None),
    ],
)
def test_a_role_is_told_by_whole_names(path, role, name):
    owner = owner_of(path, role)
    assert (owner.name if owner else None) == name


def test_a_file_can_have_two_roles():
    assert is_manifest("api/setup.cfg") and has_role("api/setup.cfg", "setting")


def test_a_project_with_two_toolchains_installs_for_both(tmp_path):
    for name in ("uv.lock", "package.json"):
        (tmp_path / name).write_text("")
    assert install_line(tmp_path, ()) == "uv sync && npm install"
