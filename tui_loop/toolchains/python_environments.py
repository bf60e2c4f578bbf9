"""Python environments that lie outside the project, and how a workspace gets its own.

A virtual environment that belongs to the project is copied. Any other interpreter gets an
overlay: a small virtual environment that sees its packages, and takes whatever is installed.
"""

from __future__ import annotations

import asyncio
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import blake2s
from pathlib import Path, PurePosixPath

import msgspec

from tui_loop.files import read_bytes, read_text, write_atomic
from tui_loop.process.run import run
from tui_loop.toolchains.base import Original, Outside

ENVIRONMENTS = (".venv", "venv")
MARKER = "pyvenv.cfg"
_PATIENCE = 60  # seconds
_MOST_PROBED = 300
_ASK_FOR_ENVIRONMENT = {"poetry": ("poetry", "env", "info", "-p"), "pipenv": ("pipenv", "--venv")}
_PROGRAM_IN_A_LINE = re.compile(r"""([^\s"'=;&|(]+)/bin/[\w.-]+""")
_MAPPED = re.compile(r"""['"]([\w.]+)['"][:,] ['"](/[^'"]+)['"]""")  # in an editable's finder
_DESCRIBE = """
import sys
sys.path[:] = filter(None, sys.path)
import json, os, site, sysconfig
sites = [*site.getsitepackages(), site.getusersitepackages()]
print(json.dumps({
    "prefix": sys.prefix,
    "program": os.path.realpath(sys.executable),
    "name": "python%d.%d" % sys.version_info[:2],
    "sites": [each for each in sys.path if each in sites],
    "scripts": [sysconfig.get_path("scripts"), os.path.join(site.getuserbase(), "bin")],
    "layout": sysconfig.get_path("purelib", "posix_prefix", {"base": "."}),
}))
"""
_PRINT_ORIGINS = """
import sys
sys.path[:] = filter(None, sys.path)
from importlib.util import find_spec
for name in sys.argv[1:]:
    print(getattr(find_spec(name), "origin", ""))
"""


class Interpreter(msgspec.Struct):
    prefix: str
    program: str  # with no links in it
    name: str  # such as python3.12
    sites: list[str]  # the folders of its packages
    scripts: list[str]  # the folders of their programs
    layout: str  # where a virtual environment of it has its packages


async def find_environments(original: Original, manager: str | None, is_installed: bool) -> Outside:
    """Return what gives a workspace its own Python. `is_installed` says that it has a manifest."""
    outside, root = Outside(), original.root
    named = await _named_environments(original, manager, outside)
    programs = [shutil.which(name, path=original.path) for name in ("python3", "python")]
    programs.append(_interpreter_of(shutil.which("pytest", path=original.path)))
    programs += (f"{prefix}/bin/python" for prefix in named)
    unique = [each for each in dict.fromkeys(programs) if each and not _is_in(each, root)]
    described = await asyncio.gather(*(_describe(program, original) for program in unique))
    found = {program: each for program, each in zip(unique, described, strict=True) if each}
    sites = [Path(site) for python in found.values() for site in python.sites]
    for name in ENVIRONMENTS:
        sites += (original.project / name).glob("lib/python*/site-packages")
    outside.libraries = _linked_libraries(sites, root)
    first_on_path: list[str] = []
    imports: list[str] = []
    for python in {each.prefix: each for each in found.values()}.values():
        prefix = Path(python.prefix)
        if prefix.is_relative_to(root):
            continue
        links = _links_into(root, python)
        imports += _import_folders(root, links)
        starters = [each for each in programs[:2] if each and found.get(each) == python]
        is_its_own = bool(links) or prefix.resolve() in map(Path.resolve, named)
        if is_its_own and await asyncio.to_thread(_can_be_copied, prefix, original):
            outside.folders |= dict.fromkeys((prefix, prefix.resolve()), _name_for(prefix))
            if any(Path(each).parent != prefix / "bin" for each in starters):  # a shim, or a link
                first_on_path.append(f"{prefix}/bin")
        elif starters and (is_its_own or is_installed):
            overlay = original.spare / _name_for(prefix)
            _write_overlay(overlay, python, links, starters, original)
            outside.folders[overlay] = overlay.name
            first_on_path.append(f"{overlay}/bin")
            # A script may start pip by its full path. That one must not change the original.
            if "PIP_REQUIRE_VIRTUALENV" not in original.env:
                outside.variables["PIP_REQUIRE_VIRTUALENV"] = "true"
            if original.env.get("VIRTUAL_ENV") == python.prefix:
                outside.variables["VIRTUAL_ENV"] = str(overlay)
    if first_on_path:
        outside.variables["PATH"] = os.pathsep.join([*first_on_path, original.path])
    if imports:  # for a shim or a script that starts the person's interpreter by its path
        given = filter(None, [original.env.get("PYTHONPATH"), *imports])
        outside.variables["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(given))
    return outside


def _linked_libraries(sites: Sequence[Path], root: Path) -> list[Path]:
    """Return what editable installs and .pth files add from outside the repository."""
    named: list[str] = []
    for site in dict.fromkeys(sites):
        for file in site.glob("*.pth"):
            named += filter(os.path.isabs, read_text(file).splitlines())
        for file in site.glob("__editable__*.py"):
            named += (path for _, path in _MAPPED.findall(read_text(file)))
    paths = (Path(os.path.realpath(name.strip())) for name in named)
    return [
        path
        for path in paths
        if not (path.is_relative_to(root) or root.is_relative_to(path))
        and not Path.home().is_relative_to(path)
    ]


async def _named_environments(
    original: Original, manager: str | None, outside: Outside
) -> list[Path]:
    """Return the virtual environments that the person has chosen for this project."""
    env, project = original.env, original.project
    named = [(project / name).resolve() for name in ENVIRONMENTS]
    if active := env.get("VIRTUAL_ENV"):
        named.append(Path(active))
    elif manager in _ASK_FOR_ENVIRONMENT and not (project / ".venv").exists():
        # These tools find an environment by the project's path, which a workspace does not have.
        kept = await _last_line(_ASK_FOR_ENVIRONMENT[manager], original)
        if os.path.isabs(kept):
            named.append(Path(kept))
            outside.variables["VIRTUAL_ENV"] = kept
    if os.path.isabs(of_uv := env.get("UV_PROJECT_ENVIRONMENT", "")):
        named.append(Path(of_uv))
        if not (_is_in(of_uv, original.root) or Path(of_uv, MARKER).exists()):
            outside.variables["UV_PROJECT_ENVIRONMENT"] = f"{original.spare}/uv"
    for spelling in _PROGRAM_IN_A_LINE.findall("\n".join(original.lines)):
        prefix = Path(os.path.normpath(project / os.path.expanduser(os.path.expandvars(spelling))))
        named.append(prefix)
        outside.spellings[spelling] = prefix
    return [prefix for prefix in named if (prefix / MARKER).is_file()]


def _is_in(path: str, folder: Path) -> bool:
    return Path(path).is_relative_to(folder)


def _name_for(prefix: Path) -> str:
    return f"python-{blake2s(os.fsencode(prefix.resolve()), digest_size=4).hexdigest()}"


async def _last_line(argv: Sequence[str], original: Original) -> str:
    """Return the last line that the command prints in the checkout, or "" if it fails."""
    with suppress(OSError):
        done = await run(argv, cwd=original.project, env=original.env, timeout=_PATIENCE)
        if done.ok:
            return os.fsdecode(done.out).strip().rpartition("\n")[2]
    return ""


async def _describe(program: str, original: Original) -> Interpreter | None:
    answer = await _last_line([program, "-B", "-c", _DESCRIBE], original)
    try:
        return msgspec.json.decode(answer, type=Interpreter)
    except msgspec.DecodeError:
        return None


def _interpreter_of(script: str | None) -> str | None:
    """Return the Python that a script's first line names by its path."""
    if script is None:
        return None
    with suppress(OSError), open(script, "rb") as file:
        if found := re.match(rb"#! ?(/\S*/python[\d.]*)\s", file.readline(1000)):
            return os.fsdecode(found[1])
    return None


def _links_into(root: Path, python: Interpreter) -> list[Path]:
    """Return the files and links by which editable installs lead into this folder."""
    names_it = re.compile(re.escape(str(root)) + r"(?![\w.-])")

    def leads_there(entry: Path) -> bool:
        if entry.is_symlink() and entry.resolve().is_relative_to(root):
            return True
        return entry.suffix in (".pth", ".py") and bool(names_it.search(read_text(entry)))

    return [entry for site in python.sites for entry in Path(site).glob("*") if leads_there(entry)]


def _import_folders(root: Path, links: list[Path]) -> Iterator[str]:
    """Yield the folders of the checkout in which these links find their packages."""
    for link in links:
        if link.is_symlink():
            folders = [str(link.resolve().parent)]
        elif link.suffix == ".pth":
            folders = read_text(link).splitlines()
        else:
            mapped = _MAPPED.findall(read_text(link))
            paths = [(name, PurePosixPath(p.removesuffix("/__init__.py"))) for name, p in mapped]
            folders = [str(path.parent) for name, path in paths if path.stem == name]
        yield from (folder for folder in folders if _is_in(folder, root))


def _can_be_copied(prefix: Path, original: Original) -> bool:
    if not (prefix / MARKER).is_file() or original.root.is_relative_to(prefix.resolve()):
        return False
    size = 0
    for folder, _, names in os.walk(prefix):
        with suppress(OSError):
            size += sum(os.lstat(f"{folder}/{name}").st_size for name in names)
        if size > original.most_bytes:
            return False
    return True


def _write_overlay(
    overlay: Path, python: Interpreter, links: list[Path], starters: list[str], original: Original
) -> None:
    """Write a virtual environment that is to the checkout what this interpreter is.

    Each .pth file is in it, where a copy can be made to lead to the workspace. The folders that
    they come from are added as plain paths, in which Python reads no .pth file.
    """
    site = overlay / python.layout
    files = {overlay / MARKER: f"home = {os.path.dirname(python.program)}\n"}
    files[site / "0-outside.pth"] = "".join(f"{each}\n" for each in python.sites)
    targets = {overlay / "bin" / Path(each).name: python.program for each in starters}
    targets[overlay / "bin" / python.name] = python.program
    for path in (path for each in reversed(python.sites) for path in Path(each).glob("*.pth")):
        files[site / path.name] = re.sub(r"(?m)^(?=\.)", f"{path.parent}/", read_text(path))
    for link in links:
        if link.is_symlink():
            targets[site / link.name] = str(link.resolve())
        elif link.suffix == ".py":
            files[site / link.name] = read_text(link)
    for script in _scripts_on_path(python, starters, original):
        body = read_text(script).partition("\n")[2]
        files[overlay / "bin" / script.name] = f"#!{overlay}/bin/{python.name}\n{body}"
    _make_equal(overlay, files, targets)


def _scripts_on_path(
    python: Interpreter, starters: list[str], original: Original
) -> Iterator[Path]:
    """Yield this interpreter's programs that PATH leads to, straight or through a shim."""
    beside = {os.path.dirname(each) for each in starters}
    for folder in reversed(python.scripts):
        for script in Path(folder).glob("*"):
            named = _interpreter_of(str(script))
            if not named or os.path.realpath(named) != python.program:
                continue
            found = shutil.which(script.name, path=original.path)
            is_of_another = Path(named).parents[1] != Path(python.prefix)
            if found and not is_of_another and os.path.dirname(found) in {folder, *beside}:
                yield script


def _make_equal(folder: Path, files: dict[Path, str], links: dict[Path, str]) -> None:
    """Give the folder just these files and links. Those that it has already keep their times."""
    for path in list(folder.rglob("*")):
        if path.is_symlink():
            is_wanted = os.readlink(path) == links.get(path)
        else:
            is_wanted = path in files or path.is_dir()
        if not is_wanted:
            path.unlink(missing_ok=True)
    for path in (*files, *links):
        path.parent.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        if read_bytes(path) != os.fsencode(text):
            write_atomic(path, os.fsencode(text), mode=0o755, sync=False)
    for path, target in links.items():
        with suppress(FileExistsError):
            path.symlink_to(target)


def origins_line(files: Sequence[str]) -> str | None:
    """Return a shell line that prints where Python finds the packages that these files make."""
    sources = {PurePosixPath(path) for path in files if path.endswith(".py")}
    packages = {path.parent for path in sources if path.name == "__init__.py"}
    names = sorted(path.name for path in packages if path.parent not in packages)
    names += sorted(path.stem for path in sources if path.parent not in packages)
    names = [name for name in dict.fromkeys(names) if name.isidentifier() and name[:2] != "__"]
    if not names:
        return None
    arguments = shlex.join(["-B", "-c", _PRINT_ORIGINS, *names[:_MOST_PROBED]])
    return f'for each in python python3 */.venv/bin/python; do "$each" {arguments}; done'
