"""Reading files as people save them, and writing files that a kill cannot tear."""

import codecs
import os
import unicodedata
from contextlib import suppress
from pathlib import Path

TEMPORARY = ".tui-loop-tmp"

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def sniff(data: bytes) -> tuple[bytes, str]:
    """Return the byte-order mark, and an encoding that gives the rest back byte for byte."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return mark, encoding
    sample = data[:4096]
    if sample.count(0) > len(sample) // 8:
        return b"", "utf-16-le" if sample[1::2].count(0) > sample[::2].count(0) else "utf-16-be"
    for encoding in ("utf-8", "cp1252"):
        with suppress(UnicodeDecodeError):
            data.decode(encoding)
            return b"", encoding
    return b"", "latin-1"


def decode(data: bytes) -> str:
    mark, encoding = sniff(data)
    return data[len(mark) :].decode(encoding, "replace")


def read_text(path: Path) -> str:
    """Return the file's text in whatever encoding it has; empty if there is no such file."""
    try:
        return decode(path.read_bytes())
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return ""


def write_atomic(path: Path, data: bytes, *, mode: int | None = None, sync: bool = True) -> None:
    """Replace the file whole or not at all, through a symlink, keeping its permissions.

    `sync` makes that hold across a power cut too; without it, it holds across a kill.
    """
    target = os.path.realpath(path) if os.path.islink(path) else os.fspath(path)
    if mode is None:
        with suppress(FileNotFoundError):
            mode = os.stat(target).st_mode & 0o7777
    folder, name = os.path.split(target)
    scratch = os.path.join(folder, f".{name}{TEMPORARY}")
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    try:
        with open(os.open(scratch, flags, 0o666 if mode is None else 0o600), "wb") as file:
            file.write(data)
            file.flush()
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            if sync:
                os.fsync(file.fileno())
        os.replace(scratch, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(scratch)
        raise


def folded(name: str) -> str:
    """Return the form that all spellings of a name share on a disk that ignores case."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def spelling(root: Path, path: str, listings: dict[Path, list[str]] | None = None) -> str:
    """Return the path under `root`, with each name in the case that its folder lists it in.

    `listings` keeps the folders' names from one call to the next.
    """
    listings = {} if listings is None else listings
    names: list[str] = []
    for name in path.split("/"):
        folder = root.joinpath(*names)
        if folder not in listings:
            listings[folder] = []
            with suppress(OSError):
                listings[folder] = os.listdir(folder)
        if name not in listings[folder]:
            wanted = folded(name)
            listed = next((each for each in listings[folder] if folded(each) == wanted), name)
            # git on macOS composes accents, which the disk may list apart.
            is_composed = unicodedata.is_normalized("NFC", name)
            name = unicodedata.normalize("NFC" if is_composed else "NFD", listed)
        names.append(name)
    return "/".join(names)


def as_on_disk(path: Path) -> Path:
    """Return an absolute path as the disk spells it. On macOS, `PLAN.md` may open `plan.md`."""
    found = Path(path.anchor)
    for name in path.parts[1:]:
        is_loose = os.path.lexists(found / name.swapcase()) and os.path.lexists(found / name)
        found /= spelling(found, name) if is_loose else name
    return found


def is_repository_root(folder: Path) -> bool:
    """Return whether the folder has a `.git` that is not empty.

    An agent's sandbox may put an empty one into a folder such as /tmp while a command runs.
    """
    git = folder / ".git"
    with suppress(OSError):
        return git.stat().st_size > 0 if git.is_file() else os.path.lexists(git / "HEAD")
    return False


def config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "tui-loop"


def state_home() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "tui-loop"


def located(stored: str, root: Path) -> Path:
    """Return the file that a stored path names in this repository, which may have moved.

    Paths are stored relative to the repository. Older versions stored them whole.
    """
    path = root / stored
    if path.is_relative_to(root):
        return path
    endings = (root.joinpath(*path.parts[start:]) for start in range(1, len(path.parts)))
    return next(filter(Path.is_file, endings), root / path.name)
