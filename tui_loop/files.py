"""Reading files as people save them, and writing files that a kill cannot tear."""

import codecs
import errno
import os
import re
import stat
import unicodedata
from contextlib import suppress
from io import BufferedReader
from pathlib import Path

from tui_loop.errors import BadInput
from tui_loop.limits import ANY_FILE, Limit, read_stream

TEMPORARY = ".tui-loop-tmp"

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def _mark_and_encoding(data: bytes) -> tuple[bytes, str]:
    """A byte-order mark names the encoding. Without one, it is UTF-8."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return mark, encoding
    return b"", "utf-8"


def decode(data: bytes, errors: str = "replace") -> str:
    mark, encoding = _mark_and_encoding(data)
    return data[len(mark) :].decode(encoding, errors)


def encode_like(original: bytes, text: str, errors: str = "replace") -> bytes:
    """Return a file's new text as bytes, with the byte-order mark that the file had, if any."""
    mark, encoding = _mark_and_encoding(original)
    return mark + text.encode(encoding, errors)


def decode_or_refuse(data: bytes, path: Path) -> str:
    """Return the text of a file that must be read exactly, or raise BadInput with the line."""
    try:
        text = decode(data, "strict")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding)
        fault = f"the byte 0x{error.object[error.start]:02X} is not {error.encoding.upper()}"
    else:
        if "\0" not in text:
            return text
        before = text.partition("\0")[0]
        fault = "it has a zero byte, as UTF-16 without a byte-order mark does"
    line = len(re.findall(r"\r\n?|\n", before)) + 1
    raise BadInput(
        f"{path}, line {line}: {fault}. Save the file as UTF-8, or type that character again."
    )


class NotAFile(OSError):
    """A pipe or a socket stands where a file was expected."""


def open_file(path: Path) -> BufferedReader:
    """Open a file to read it. A pipe is refused: opening one waits until somebody writes to it."""
    if stat.S_IFMT(os.stat(path).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK):
        raise NotAFile(errno.EINVAL, "it is a pipe or a socket, not a file", os.fspath(path))
    return open(path, "rb")


def read_file(path: Path, limit: Limit = ANY_FILE) -> bytes:
    """Return the content of a file that must exist. Raises `OverLimit` or `OSError`."""
    with open_file(path) as file:
        return read_stream(file, limit, path)


def read_file_or_pipe(path: Path, limit: Limit) -> bytes:
    """Like `read_file`, for a path on the command line, which may be a shell's `<(command)`."""
    with open(path, "rb") as file:
        return read_stream(file, limit, path)


def read_bytes(path: Path, limit: Limit = ANY_FILE) -> bytes:
    """Return the file's content; empty if there is no such file."""
    try:
        return read_file(path, limit)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, NotAFile):
        return b""


def has_content(path: Path, data: bytes) -> bool:
    """Return whether the file holds exactly these bytes. One of another size is not read."""
    if not path.is_file() or path.stat().st_size != len(data):
        return False
    with open_file(path) as file:
        return file.read(len(data)) == data


def read_text(path: Path, limit: Limit = ANY_FILE) -> str:
    """Return the file's text, with U+FFFD for each bad byte; empty if there is no such file."""
    return decode(read_bytes(path, limit))


def read_exact_text(path: Path, limit: Limit = ANY_FILE) -> str:
    """Like `read_text`, but a bad byte raises BadInput, and a pipe raises `NotAFile`."""
    try:
        return decode_or_refuse(read_file(path, limit), path)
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
    if listings is None:
        listings = {}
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


def signature(path: str | Path) -> str:
    """Return a value that changes whenever the file does; empty if there is no such file."""
    try:
        info = os.lstat(path)
    except OSError:
        return ""
    return f"{info.st_size}-{info.st_mtime_ns}-{info.st_ino}-{info.st_mode:o}"
