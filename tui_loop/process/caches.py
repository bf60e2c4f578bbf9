"""The folders in which build tools keep their caches. A sandbox must let the tools write there."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_IN_GRADLE = ("caches", "wrapper", "jdks", "native", "daemon", "workers", "notifications", ".tmp")
# The tool, the variable that moves its cache, and the usual place.
_CACHES = (
    ("uv", "UV_CACHE_DIR", "{xdg}/uv"),
    ("pip", "PIP_CACHE_DIR", "{cache}/pip"),
    ("poetry", "POETRY_CACHE_DIR", "{cache}/pypoetry"),
    ("pre-commit", "PRE_COMMIT_HOME", "{xdg}/pre-commit"),
    ("pyright", "PYRIGHT_PYTHON_CACHE_DIR", "{xdg}/pyright-python"),
    ("virtualenv", "", "{cache}/virtualenv"),
    ("pdm", "PDM_CACHE_DIR", "{cache}/pdm"),
    ("npm", "npm_config_cache", "{home}/.npm"),
    ("pnpm", "", "{cache}/pnpm"),
    ("pnpm", "", "{pnpm}/store"),
    ("pnpm", "", "{pnpm}/.tools"),  # the versions of itself that projects ask for
    ("pnpm", "", "{pnpm}/package-manager-store"),
    ("npm", "", "{cache}/node-gyp"),
    ("playwright", "PLAYWRIGHT_BROWSERS_PATH", "{cache}/ms-playwright"),
    ("yarn", "", "{home}/.yarn/berry"),
    ("yarn", "YARN_CACHE_FOLDER", "{cache}/yarn"),
    ("corepack", "COREPACK_HOME", "{xdg}/node/corepack"),
    ("bun", "BUN_INSTALL_CACHE_DIR", "{home}/.bun/install/cache"),
    ("deno", "DENO_DIR", "{cache}/deno"),
    ("go", "GOCACHE", "{cache}/go-build"),
    ("go", "GOMODCACHE", "{go}/pkg/mod"),
    ("go", "", "{go}/pkg/sumdb"),
    ("golangci-lint", "GOLANGCI_LINT_CACHE", "{cache}/golangci-lint"),
    ("cargo", "", "{cargo}/registry"),
    ("cargo", "", "{cargo}/git"),
    ("java", "", "{home}/.m2/repository"),
    ("java", "", "{home}/.m2/wrapper"),
    # Gradle's settings and start-up scripts lie beside these.
    *(("java", "", f"{{gradle}}/{name}") for name in _IN_GRADLE),
    ("dotnet", "NUGET_PACKAGES", "{home}/.nuget/packages"),
    ("dotnet", "", "{data}/NuGet"),
    ("ccache", "CCACHE_DIR", "{cache}/ccache"),
    ("mise", "MISE_CACHE_DIR", "{cache}/mise"),
)


def cache_parents(env: Mapping[str, str]) -> list[Path]:
    """Return the folders in which tools make caches and locks of their own, under any name."""
    home = Path(env.get("HOME") or Path.home())
    cache = Path(env.get("XDG_CACHE_HOME") or home / ".cache")
    return [each for each in (cache, home / ".gradle") if home in each.parents]


def tool_caches(env: Mapping[str, str]) -> list[Path]:
    """Return the cache folders that exist, after making those of the tools on `env`'s PATH.

    A sandbox can open only a folder that exists, and the tool cannot make it from inside.
    """
    home = env.get("HOME") or str(Path.home())
    xdg = env.get("XDG_CACHE_HOME") or f"{home}/.cache"
    data = env.get("XDG_DATA_HOME") or f"{home}/.local/share"
    pnpm = f"{home}/Library/pnpm" if sys.platform == "darwin" else f"{data}/pnpm"
    places = {
        "data": data,
        "pnpm": env.get("PNPM_HOME") or pnpm,
        "home": home,
        "xdg": xdg,
        "cache": f"{home}/Library/Caches" if sys.platform == "darwin" else xdg,
        "go": (env.get("GOPATH") or f"{home}/go").split(":")[0],
        "gradle": env.get("GRADLE_USER_HOME") or f"{home}/.gradle",
        "cargo": env.get("CARGO_HOME") or f"{home}/.cargo",
    }
    found = []
    for tool, variable, usual in _CACHES:
        folder = Path(env.get(variable) or usual.format_map(places))
        if not folder.is_absolute() or Path(home).is_relative_to(folder):
            continue  # such as GOCACHE=off, or a variable that would open the whole home folder
        with suppress(OSError):
            if not folder.is_dir() and shutil.which(tool, path=env.get("PATH")):
                folder.mkdir(parents=True, exist_ok=True)
            if folder.is_dir():
                found.append(folder)
    return found
