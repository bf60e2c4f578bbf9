"""Which of the values in an environment, or in a file of secrets, are the secrets."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

_SECRET_WORD = re.compile(
    r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|WEBHOOK|KEYS?(?![A-Z])"
    r"|(?<![A-Z])(PASS|PW|PWD|AUTH|AUTHORIZATION|DSN|PAT|SALT|PEPPER|COOKIE)(?![A-Z])",
    re.IGNORECASE,
)
# Such a name says where or which, as AUTH_HOST and KEY_FILE do, or that all may know the value.
_PLAIN_NAME = re.compile(
    r"(?<![A-Z])(NAME|USER|USERNAME|EMAIL|HOST|HOSTNAME|DOMAIN|PORT|REGION|ZONE|BUCKET|MODEL|MODULE"
    r"|VERSION|IMAGE|TAG|FILE|PATH|DIR|SOCK|ID|TYPE|MODE|METHOD|PROVIDER|BACKEND|ALGORITHM|HEADER"
    r"|PREFIX|PROJECT|DB|DATABASE|ENV|TTL|TIMEOUT)$|PUBLIC|PUBLISHABLE",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"\$\{.*\}|\$[A-Z_]+|\$\(.*\)|\{.*\}|<.*>|%s|%\(\w+\)s|[*x.…]+")
_NEVER_SECRET = re.compile(r"true|false|yes|no|on|off|none|null|localhost|[\d.:]{0,15}", re.I)
_WORD = re.compile(r"[A-Z]?[a-z]{1,11}|[A-Z]{1,12}")
_SHORTEST = 8
_SHORTEST_UNNAMED = 12

URL_LOGIN = re.compile(
    r"://(?P<user>[^\s/:@'\"]{0,200}):(?P<password>[^\s/'\"]{1,500})@(?P<host>[\w.-]*)"
)
_PARAMETER = re.compile(r"(?:^|[?&; ])([\w-]{1,60})=([^&;\s]+)")
_ENTRY = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]{1,100})["']?[ \t]*[:=][ \t]*"""
    r"""(?:"(?P<double>(?:[^"\\]|\\.)*)"|'(?P<single>[^']*)'|(?P<bare>[^\s{\[][^\r\n]*))"""
)
_NETRC_PASSWORD = re.compile(r"(?<!\S)password[ \t]+([^\s=:]\S*)")


def is_placeholder(value: str) -> bool:
    """Return whether the text only stands for a value, as ${PASSWORD} does."""
    return _PLACEHOLDER.fullmatch(value) is not None


def is_distinctive(value: str) -> bool:
    """Return whether the value would not turn up by chance, as `postgres` or `admin` would."""
    return len(value) >= _SHORTEST and not _WORD.fullmatch(value)


def secrets_of(name: str, value: str, *, in_secret_file: bool = False) -> Iterator[str]:
    """Yield the secrets in one named value: all of it, or parts such as a URL's password."""
    for found in _candidates(name, value.strip(), in_secret_file):
        if not _NEVER_SECRET.fullmatch(found) and not is_placeholder(found):
            yield found


def _candidates(name: str, value: str, in_secret_file: bool) -> Iterator[str]:
    for login in URL_LOGIN.finditer(value):
        yield login["password"]
        yield unquote(login["password"])
    for key, part in _PARAMETER.findall(value):  # of a URL, or of a connection string
        if _is_secret_name(key) and not _is_path(part):
            yield part
    if "://" in value:
        # A webhook's secret is a part of its path, and a token may stand in the user's place.
        is_private = in_secret_file or _is_secret_name(name)
        before_host = re.findall(r"://([^\s/:@]+)@", value)
        after_host = value.partition("://")[2].split("/")[1:] if is_private else []
        yield from (part for part in (*before_host, *after_host) if looks_generated(part))
    elif _is_path(value):
        return
    elif _is_secret_name(name) or (
        in_secret_file and not _PLAIN_NAME.search(name) and looks_generated(value)
    ):
        yield value


def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_WORD.search(name)) and not _PLAIN_NAME.search(name)


def _is_path(value: str) -> bool:
    return value.startswith(("./", "../", "~/")) or (value[:1] == "/" and os.path.lexists(value))


def looks_generated(value: str) -> bool:
    """Return whether this is a long mix of letters and digits, and no host, address or phrase."""
    if len(value) < _SHORTEST_UNNAMED or re.search(r"\s|\.[a-z]{2,}(:\d+)?$", value):
        return False
    return bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))


def entries_of(text: str) -> Iterator[tuple[str, str]]:
    """Yield the names and values in a file such as .env, or in JSON, YAML, TOML or INI."""
    for entry in _ENTRY.finditer(text):
        bare = re.split(r"\s#", entry["bare"] or "")[0]
        yield entry["name"], entry["double"] or entry["single"] or bare
    for login in URL_LOGIN.finditer(text):
        yield "password", login["password"]
    for password in _NETRC_PASSWORD.findall(text):
        yield "password", password
    if len(text.split()) == 1 and not _ENTRY.match(text.rstrip().rstrip("=")):
        yield "key", text  # the file is the key
