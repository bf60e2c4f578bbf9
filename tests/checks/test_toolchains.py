"""The list of toolchains, and what each file's role is."""

import importlib
import pkgutil

import pytest

from tui_loop import toolchains
from tui_loop.toolchains.base import Toolchain
from tui_loop.toolchains.registry import TOOLCHAINS, has_role, install_line, is_manifest, owner_of


def test_every_toolchain_that_has_a_file_is_in_the_list():
    for module in pkgutil.iter_modules(toolchains.__path__):
        importlib.import_module(f"{toolchains.__name__}.{module.name}")
    assert {type(toolchain) for toolchain in TOOLCHAINS} == set(Toolchain.__subclasses__())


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
