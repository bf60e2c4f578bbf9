"""`tui-loop init --telegram`: from a bot's token to a chat that can approve."""

from __future__ import annotations

import argparse
import asyncio
import getpass
import json
import os
import re
import secrets
import sys
import tomllib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w

from tui_loop.cli.context import print_json
from tui_loop.config.credentials import bot_flaw, telegram_api, variable
from tui_loop.config.load import read_toml, user_file
from tui_loop.errors import BadInput, Paused, SetupFault
from tui_loop.files import read_file, read_text, write_atomic
from tui_loop.text import one_line
from tui_loop.ui.telegram.api import Bot, Message, Outage, RequestRefused
from tui_loop.ui.telegram.commands import COMMANDS
from tui_loop.ui.telegram.switchboard import RoutedUpdate, Switchboard

_CODE_LASTS = 600  # seconds


def set_up(args: argparse.Namespace) -> int:
    path = user_file()
    say = partial(print, file=sys.stderr if args.json else sys.stdout, flush=True)
    earlier = read_toml(path).get("telegram", {})
    if args.dry_run:
        say(f"Would ask for a bot's token, wait for a code in its chat, and save both in {path}.")
        if args.json:
            print_json({"file": str(path), "saved": False})
        return 0
    token = _token(variable("TELEGRAM_BOT_TOKEN", earlier.get("token")))
    if flaw := bot_flaw(token, telegram_api()):
        raise BadInput(str(flaw))
    try:
        chat = asyncio.run(_pair(token, path, say))
    except (RequestRefused, Outage) as error:
        raise SetupFault(f"{error} Nothing was saved.") from None
    if os.environ.get("TELEGRAM_CHAT_ID", "").strip() not in ("", str(chat)):
        say("TELEGRAM_CHAT_ID names another chat, and wins over that file. Unset it.")
    if args.json:
        print_json({"file": str(path), "saved": True, "chat_id": chat})
    return 0


def _token(known: str) -> str:
    """Return the bot's token, from the environment, the keyboard or a pipe.

    It is never an argument, which other users and the shell's history would see.
    """
    if os.environ.get("TELEGRAM_BOT_TOKEN", "").strip():
        return known
    given = ""
    if sys.stdin and sys.stdin.isatty():
        print("In Telegram, send /newbot to @BotFather. It answers with a token.", file=sys.stderr)
        keep = "; Enter keeps the one you have" if known else ""
        with suppress(EOFError):
            given = getpass.getpass(f"Paste the token (it stays hidden{keep}): ")
    elif sys.stdin:
        given = sys.stdin.buffer.readline().decode("utf-8-sig", "replace")
    if not (token := given.strip().strip("\"'") or known):
        raise BadInput("No token was given. Type it, pipe it in, or set TELEGRAM_BOT_TOKEN.")
    return token


async def _pair(token: str, path: Path, say: partial[None]) -> int:
    bot = Bot(telegram_api(), token, lambda text: say(f"{text} Trying again."))
    try:
        name = (await bot.once("getMe")).get("username", "")
        board = Switchboard(bot, token, "init", code=f"{secrets.randbelow(10**10):010}")
        with board.joined():  # a run may be polling this bot just now
            say(f"Send the code {board.me.code} to @{name}, or open this link and press Start:")
            say(f"  https://t.me/{name}?start={board.me.code}")
            say(f"For a group, add the bot and send: /start@{name} {board.me.code}")
            message = await _wait_for_code(board)
        chat, user = message.chat.id, message.sender
        assert user is not None
        aside = save(path, {"token": token, "chat_id": chat}, user.id if chat < 0 else None)
        say(
            f"Paired with {one_line(user.first_name, 40)}, chat {chat}. Saved, privately, in {path}"
        )
        if aside:
            say(f"That file had to be rewritten, without comments. The old one is {aside}")
        with suppress(RequestRefused, Outage):
            menu = [{"command": word, "description": text} for word, text in COMMANDS.items()]
            await bot.once("sendMessage", chat_id=chat, text="tui-loop will ask and tell you here.")
            await bot.once("setMyCommands", commands=menu, scope={"type": "chat", "chat_id": chat})
        return chat
    finally:
        await bot.close()


async def _wait_for_code(board: Switchboard) -> Message:
    coded: list[Message] = []

    def take(letter: RoutedUpdate) -> None:
        if letter.update and letter.update.message:
            coded.append(letter.update.message)
            asyncio.get_running_loop().call_soon(listening.cancel)

    listening = asyncio.create_task(board.listen(take))
    await asyncio.wait([listening], timeout=_CODE_LASTS)
    if listening.cancel():
        await asyncio.wait([listening])
    if coded:
        return coded[0]
    if not listening.cancelled():
        listening.result()  # raises what stopped it
    raise Paused("The code did not come in time. Run the same command for a new one.")


def save(path: Path, values: dict[str, Any], member: int | None) -> Path | None:
    """Save these under [telegram]. If comments cannot be kept, return where the old file went."""
    old, table = read_text(path), read_toml(path)
    earlier = table.get("telegram", {})
    if member is not None:
        others = earlier.get("users", []) if earlier.get("chat_id") == values["chat_id"] else []
        values = values | {"users": list(dict.fromkeys([*others, member]))}
    if earlier.get("enabled") is False:
        values = values | {"enabled": True}
    table["telegram"] = earlier | values
    text, aside = _edited(old, values), None
    try:
        is_right = tomllib.loads(text) == table
    except tomllib.TOMLDecodeError:
        is_right = False
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not is_right:
        text, aside = tomli_w.dumps(table), path.with_name(f"{path.name}.old")
        write_atomic(aside, read_file(path), mode=0o600)
    write_atomic(path, text.encode(), mode=0o600)
    return aside


def _edited(text: str, values: dict[str, Any]) -> str:
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())
    text = re.sub(r"\r\n?", "\n", text).rstrip("\n") + "\n" if text.strip() else ""
    section = re.search(r"(?ms)^[ \t]*\[telegram\][^\n]*\n(.*?)(?=^[ \t]*\[|\Z)", text)
    if section is None:
        return f"{text}\n[telegram]\n{lines}".lstrip("\n")
    # A comment at the end of a replaced line stays, on a line of its own.
    replaced = rf"(?m)^[ \t]*(?:{'|'.join(values)})[ \t]*=[^#\n]*\n?"
    rest = re.sub(replaced, "", section[1])
    return f"{text[: section.start(1)]}{lines}{rest}{text[section.end(1) :]}"
