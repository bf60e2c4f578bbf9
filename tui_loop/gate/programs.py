"""The standard programs that read and edit files, and the options that do no more than that."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import partial

from tui_loop.gate.effects import Arg, Doubt, ShellStep, Use
from tui_loop.gate.options import ParsedArguments, fixed, split

_SILENT = ("true", "false", ":", "echo", "pwd", "sleep", "basename", "dirname", "seq", "tr")
_LEAVING = ("exit", "break", "continue")
_ABOUT = ("which", "type", "uname", "whoami", "id", "nproc")
# What each does with its operands, then its short and its long options.
_PLAIN: dict[str, tuple[Use, str, str]] = {
    "cat": ("read", "AbeEnstTuv", "number show-all"),
    "head": ("read", "#c:n:qv", "lines= bytes="),
    "tail": ("read", "#c:n:qvr", "lines= bytes="),
    "wc": ("read", "clLmw", "lines words bytes chars"),
    "nl": ("read", "b:n:s:v:w:", ""),
    "tac": ("read", "", ""),
    "rev": ("read", "", ""),
    "cut": ("read", "b:c:d:f:s", "delimiter= fields= characters= complement"),
    "paste": ("read", "d:s", ""),
    "column": ("read", "s:t", ""),
    "fold": ("read", "sw:", ""),
    "comm": ("read", "123", ""),
    "cmp": ("read", "bls", ""),
    "od": ("read", "A:bcdj:N:t:vx", ""),
    "hexdump": ("read", "Ccn:s:v", ""),
    "strings": ("read", "an:", ""),
    "base64": ("read", "d", "decode"),
    "file": ("read", "bi", "mime mime-type brief"),
    "md5sum": ("read", "", ""),
    "sha1sum": ("read", "", ""),
    "sha256sum": ("read", "", ""),
    "shasum": ("read", "a:", ""),
    "sort": ("read", "bcdfghk:Mnrst:uVz", "reverse unique numeric-sort key= field-separator="),
    "diff": ("copy", "abBiNqrsuU:wx:y", "brief color unified recursive exclude= side-by-side"),
    "ls": (
        "list",
        "1aAcCdFGghiklmnopRrsStuvX",
        "all color group-directories-first sort= time-style=",
    ),
    "tree": ("list", "adfFhiCI:L:P:s", "dirsfirst gitignore noreport prune"),
    "du": ("list", "acd:hkms", "max-depth= exclude="),
    "df": ("list", "hk", ""),
    "stat": ("list", "c:fL", "format= printf="),
    "realpath": ("list", "ems", ""),
    "readlink": ("list", "efm", ""),
    "mkdir": ("edit", "pv", "parents"),
    "rmdir": ("edit", "v", ""),
    "touch": ("edit", "acm", ""),
    "tee": ("edit", "a", "append"),
}
_GREP = (
    "#A:aB:bC:cEe:FGHhIiLlm:noPqRrsvwxZz",
    "include= exclude= exclude-dir= color colour recursive line-number ignore-case count quiet "
    "files-with-matches files-without-match invert-match word-regexp extended-regexp regexp= "
    "fixed-strings only-matching no-filename with-filename max-count= after-context= "
    "before-context= line-buffered binary-files= no-messages null",
)
_RIPGREP = (
    "0A:aB:C:ce:Fg:HIilM:m:NnoPqr:SsT:t:UuVvwx",
    "glob= iglob= type= type-not= color= files hidden no-ignore line-number ignore-case count "
    "smart-case files-with-matches files-without-match invert-match word-regexp regexp= json "
    "fixed-strings only-matching no-heading heading max-count= max-depth= context= multiline "
    "after-context= before-context= sort= stats no-filename vimgrep max-columns= pcre2 replace= "
    "column count-matches with-filename",
)
_PROGRAM_FOLDERS = {".venv": "bin", "venv": "bin", "node_modules": ".bin"}
_JQ = "aCceMjnRrSs", "raw-output compact-output sort-keys slurp tab"


def _sed_text(delimiter: str) -> str:
    """Return a regular expression for a sed argument, up to its delimiter.

    Versions of sed differ on a delimiter within brackets, so none may be there.
    """
    brackets = rf"\[\^?(?:\[:\w+:\]|\\?[^\]\[\\\n{delimiter}])+\]"
    return rf"(?:\\.|{brackets}|[^\\\[\n{delimiter}])*{delimiter}"


_ADDRESS = rf"(?:[0-9]+|\$|/{_sed_text('/')})"
_SUBSTITUTION = "|".join(
    rf"s{d}{_sed_text(d)}(?:\\.|[^\\\n{d}])*{d}[gIp0-9]*" for d in ("/", r"\|", "#", ",", "@", "%")
)
_SED_COMMAND = re.compile(
    rf"\s*(?:{_ADDRESS}(?:,(?:{_ADDRESS}|\+[0-9]+))?)? *!? *"
    rf"(?:\{{|(?:[pdqnN=}}]|{_SUBSTITUTION}) *(?:[;\n]|(?=\}})|\Z)"
    r"|[aic](?:\\\n|\\| )[^\n]*(?:\n|\Z))"  # the rest of the line is text to add
)


def _plain(use: Use, short: str, long: str, step: ShellStep, words: list[Arg]) -> None:
    given = split(words, short, long)
    if use == "list" and not given.operands:
        step.uses(use, ".", *given.late)
    else:
        step.uses(use, *given.operands, *given.late)


def _grep(step: ShellStep, words: list[Arg]) -> None:
    given = split(words, *_GREP)
    files = _searched(given)
    if not given.has("-r", "-R", "--recursive"):
        step.uses("read", *files, *given.late)
    elif given.has("-R"):  # it follows links
        step.uses("copy", *files or ".")
    else:
        _search(step, given, files, ("--exclude=", "--exclude-dir="))


def _ripgrep(step: ShellStep, words: list[Arg]) -> None:
    given = split(words, *_RIPGREP)
    if given.has("--files"):
        step.uses("list", *given.operands or ".")
    else:
        _search(step, given, _searched(given), ("--iglob=!", "--iglob=!"))


def _searched(given: ParsedArguments) -> list[Arg]:
    if given.has("-e", "--regexp") or not given.operands:
        return given.operands
    fixed(given.operands[0])
    return given.operands[1:]


def _search(
    step: ShellStep, given: ParsedArguments, files: list[Arg], forms: tuple[str, str]
) -> None:
    step.uses("search", *files or ".")
    # The last option wins, so ours goes at the end, or else before the `--`.
    words = step.words
    stop = words.index(Arg("--")) if "--" in words else len(words)
    last, is_value = words[stop - 1], any(value == "--" for _, value in given.options)
    if last.end is not None and not is_value and all(w.end != last.end for w in words[stop:]):
        step.exclusion = (last.end, *forms)


def _sed(step: ShellStep, words: list[Arg]) -> None:
    backups = [word[2:] for word in words if re.fullmatch(r"-i[.~]\w*", word)]
    words = [Arg("-i") if word[2:] in backups and word[:2] == "-i" else word for word in words]
    given = split(words, "Ee:inrs", "quiet in-place expression= regexp-extended")
    scripts, files = given.values("-e", "--expression"), given.operands
    if given.has("-i") and files[:1] == [""] and not scripts:
        # On macOS the empty word is the backup's suffix. Elsewhere it is the script.
        step.uses("edit", *files[1:2])
        files = files[1:]
    if not scripts:
        scripts, files = [fixed(word) for word in files[:1]], files[1:]
    script, position = "\n".join(scripts).rstrip(), 0
    while position < len(script):
        if not (command := _SED_COMMAND.match(script, position)):
            raise Doubt("has a script that may do more than print and substitute")
        position = command.end()
    if any(given.values("--in-place")):
        raise Doubt("has the option --in-place with a suffix")
    editing = given.has("-i", "--in-place")
    step.uses("read", *files, *(file + suffix for file in files for suffix in backups))
    if editing:
        step.uses("edit", *(file + suffix for file in files if file for suffix in ["", *backups]))


def _awk(step: ShellStep, words: list[Arg]) -> None:
    given = split(words, "F:v:", in_order=True)
    program = "".join(map(fixed, given.operands[:1]))
    acts = r"system|getline|ARG[CV]|ENVIRON|SYMTAB|@|\\\n|print.*(>|(?<!\|)\|(?!\|)|\|\|\|)"
    if re.search(acts, program, re.DOTALL) or any(
        re.match("ARG|.*::", value) for value in given.values("-v")
    ):
        raise Doubt("has a program that may write files or run commands")
    step.uses("read", *given.operands[1:])


def _jq(step: ShellStep, words: list[Arg]) -> None:
    operands = split(words, *_JQ).operands
    if re.search(r"(?<![.\w])(env|ENV|import|include)\b", "".join(map(fixed, operands[:1]))):
        raise Doubt("may read the environment or other files")
    step.uses("read", *operands[1:])


def _uniq_or_xxd(short: str, step: ShellStep, words: list[Arg]) -> None:
    """Read the arguments of uniq or xxd. Raise Doubt for a second operand, which they write to."""
    given = split(words, short)
    if given.operands[1:] or given.late:
        raise Doubt("writes to its second file")
    step.uses("read", *map(fixed, given.operands))


def _transfer(use: Use, short: str, step: ShellStep, words: list[Arg]) -> None:
    *sources, target = split(words, short, in_order=True).operands or [Arg(".")]
    if any(word.startswith("-") for word in (*sources, fixed(target))):
        raise Doubt("has an option after its files")
    step.uses(use, *sources)
    for source in sources:
        # Whether the target is a folder may change as the line runs, so both readings count.
        landings = [target, os.path.join(target, os.path.basename(source.rstrip("/")))]
        step.uses("edit", *landings)
        step.blind |= os.path.islink(os.path.join(step.cwd, source))  # it would point elsewhere
        if not os.path.isfile(os.path.join(step.cwd, source)):
            # The programs that checks run live in these, and the folder may bring its own.
            for landing in landings:
                if name := _PROGRAM_FOLDERS.get(
                    os.path.basename(os.path.normpath(landing)).lower()
                ):
                    step.uses("edit", os.path.join(landing, name))
            # A folder's contents can be copied into another, over whatever is there.
            merges = os.path.isdir(os.path.join(step.cwd, landings[1]))
            step.blind |= merges or (use == "copy" and bool(re.search(r"(^|/)\.*$", source)))


def _remove(step: ShellStep, words: list[Arg]) -> None:
    given = split(words, "fRrv", "force recursive")
    step.removes_folders = given.has("-r", "-R", "--recursive")
    step.uses("move" if step.removes_folders else "edit", *given.operands)
    step.removes = [access.path for access in step.accesses]


def _chmod(step: ShellStep, words: list[Arg]) -> None:
    mode, *files = split(words, "").operands or [Arg()]
    step.uses("edit", *files)
    if not re.fullmatch(r"[ugoa]*\+x|0?(755|644)", fixed(mode)):
        raise Doubt("sets an unusual mode")


def _printf(step: ShellStep, words: list[Arg]) -> None:
    """Raise Doubt if printf may set a variable.

    -v and %n do, and zsh evaluates what it is given for a number.
    """
    ended = words[:1] == ["--"]
    words = words[ended:]
    form = "".join(map(fixed, words[:1]))
    numbers = all(re.fullmatch(r"[0-9.-]*", word) for word in words[1:])
    conversion = r"%[-0-9.]*[sdf%]" if numbers else r"%[-0-9.]*[s%]"
    is_option = form.startswith("-") and not ended
    if is_option or re.search(r"%|\\[0-9xuU]", re.sub(conversion, "", form)):
        raise Doubt("may set a variable")


def _leave(step: ShellStep, words: list[Arg]) -> None:
    if any("[" in word for word in words):  # to zsh it is arithmetic, where an index is evaluated
        raise Doubt("may evaluate its argument")


def _test(step: ShellStep, words: list[Arg]) -> None:
    for word in words:
        if fixed(word) in ("-v", "-R", "-t") or "[" in word:  # an array's index is evaluated
            raise Doubt("may evaluate its argument")


def _date(step: ShellStep, words: list[Arg]) -> None:
    if not all(re.match(r"\+|(-u|-R|-I\w*|--iso-8601(=\w+)?)$", word) for word in words):
        raise Doubt("may set the clock")


def _set(step: ShellStep, words: list[Arg]) -> None:
    if not re.fullmatch(r"([-+]([eux]+|[eux]*o pipefail) )+", " ".join(words) + " "):
        raise Doubt("changes how the shell works")


def _source(step: ShellStep, words: list[Arg]) -> None:
    if len(words) != 1 or not re.fullmatch(r"(\./)?\.?venv/bin/activate", words[0]):
        raise Doubt("runs a script in the shell itself")
    step.uses("work", ".")


ArgumentReader = Callable[[ShellStep, list[Arg]], None]

PROGRAMS: dict[str, ArgumentReader] = {
    **dict.fromkeys((*_SILENT, *_ABOUT), lambda step, words: None),
    **{name: partial(_plain, *how) for name, how in _PLAIN.items()},
    **dict.fromkeys(("grep", "egrep", "fgrep"), _grep),
    **dict.fromkeys(("test", "["), _test),
    **dict.fromkeys(_LEAVING, _leave),
    **dict.fromkeys(("source", "."), _source),
    "rg": _ripgrep,
    "sed": _sed,
    "awk": _awk,
    "jq": _jq,
    "uniq": partial(_uniq_or_xxd, "cdiu"),
    "xxd": partial(_uniq_or_xxd, "c:g:l:ps:"),
    "cp": partial(_transfer, "copy", "afnpRrv"),
    "mv": partial(_transfer, "move", "fnv"),
    "rm": _remove,
    "chmod": _chmod,
    "printf": _printf,
    "date": _date,
    "set": _set,
}
# Whatever they are given, these open no file.
OPEN_NOTHING = frozenset((*_SILENT, *_ABOUT, *_LEAVING, "test", "[", "printf", "date", "set"))
