"""Asking the installed package managers which hosts they download from."""

from __future__ import annotations

import asyncio
import re
import shutil
from collections.abc import Awaitable, Callable, Mapping
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

from tui_loop.files import decode, read_text
from tui_loop.limits import MANIFEST, OverLimit, read_chunks

_URL = re.compile(r"https?://[^\s\"'<>,|)\\]+")
_PIP = (
    "python3 -m pip install --help | tr -d ' \\n'; echo; "
    "python3 -m pip config list | grep -E 'index-url|find-links'"
)
# A program, and the shell line that makes it print its indexes.
_QUESTIONS = {
    "npm": "npm config get registry; npm config list | grep -E '^@.*:registry'",
    "pnpm": "pnpm config get registry",
    "yarn": "yarn config get npmRegistryServer; yarn config get registry",
    "go": "go env GOPROXY; go env GOSUMDB | sed -n '/[.]/s|^\\([^+ ]*\\).*|https://\\1|p'",
    "gem": "gem sources --list",
    "dotnet": "dotnet nuget list source",
}
_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL")
_PATIENCE = 5  # seconds for an index to answer


async def index_hosts(
    ask: Callable[[str], Awaitable[str]], project: Path, env: Mapping[str, str]
) -> list[tuple[str, int]]:
    """Return each host and port. `ask` runs a shell line, and returns what it printed."""
    lines = [line for name, line in _QUESTIONS.items() if shutil.which(name, path=env.get("PATH"))]
    pip, *others = await asyncio.gather(ask(_PIP), *map(ask, lines))
    usage, _, settings = pip.partition("\n")
    python = _URL.findall(" ".join([settings, *(env.get(name, "") for name in _VARIABLES)]))
    python += re.findall(r"PackageIndex\(default(https?://[^)]+)\)", usage)
    python += _in_settings(project / "uv.lock", r'registry = "([^"]+)"')
    home = Path(env.get("HOME") or Path.home())
    cargo = Path(env.get("CARGO_HOME") or home / ".cargo")
    urls = [*python, *_URL.findall(" ".join(others))]
    urls += _in_settings(home / ".m2/settings.xml", r"<url>([^<]+)</url>")
    urls += _in_settings(cargo / "config.toml", r'(?:registry|index) *= *"(?:sparse\+)?([^"]+)"')
    for index in cargo.glob("registry/index/*/config.json"):  # cargo names the folder for its host
        urls += [
            f"//{index.parent.name.rpartition('-')[0]}",
            *_in_settings(index, r'"dl": *"([^"]+)"'),
        ]
    files = await asyncio.gather(*(_file_links(index) for index in {*python}))
    return sorted({host for url in (*urls, *chain(*files)) if (host := _host(url))})


def _in_settings(path: Path, pattern: str) -> list[str]:
    return [*{*re.findall(pattern, read_text(path))}]


def _host(url: str) -> tuple[str, int] | None:
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or (80 if parts.scheme == "http" else 443)
    except ValueError:
        return None
    return (host, port) if re.fullmatch(r"[\w.-]+", host) else None


async def _file_links(index: str) -> list[str]:
    """Return the links on one page of a Python index, whose files may be on another host."""
    import httpx

    try:
        async with (
            httpx.AsyncClient(timeout=_PATIENCE, follow_redirects=True) as client,
            client.stream("GET", f"{index.rstrip('/')}/pip/") as page,
        ):
            html = decode(await read_chunks(page.aiter_bytes(), MANIFEST, index))
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ImportError, OverLimit):
        return []
    return [str(page.url), *re.findall(r'href="(https?://[^"]+\.whl)', html)]
