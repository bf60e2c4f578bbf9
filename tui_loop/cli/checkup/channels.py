"""Telegram, iMessage and the notice URLs."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from tui_loop.cli.checkup.result import DoctorResult
from tui_loop.cli.context import Context
from tui_loop.config.credentials import SET_UP, Address, BotAccount, credentials
from tui_loop.ui.notices.sender import Unusable

_TEST = "This is a test from 'tui-loop doctor --notify'."
_PATIENCE = 20


async def channels(context: Context) -> AsyncIterator[DoctorResult]:
    args, found = context.args, credentials(context.config)
    send = args.notify and not args.dry_run and not args.no_notify
    for flaw in found.flaws:
        yield DoctorResult("channels", "fault", flaw.text, flaw.hint)
    if not found.telegram and not found.addresses:
        if args.notify:
            yield DoctorResult("channels", "fault", "There is no channel to test.", SET_UP)
        elif not found.flaws:
            yield DoctorResult("channels", "off", "none; 'tui-loop init --telegram' sets one up")
    looks = [asyncio.to_thread(_address, address, send) for address in found.addresses]
    if found.telegram:
        looks = [_telegram(found.telegram, send), *looks]
    for finding in await asyncio.gather(*looks):
        yield finding


async def _telegram(account: BotAccount, send: bool) -> DoctorResult:
    """Check the Telegram bot and chat.

    It never polls, which would take button taps from a live run.
    """
    from tui_loop.ui.telegram.api import Bot, Outage, RequestRefused, webhook_refusal

    bot = Bot(account.api, account.token)
    bot.hurry()
    try:
        async with asyncio.timeout(_PATIENCE):
            me = await bot.call("getMe")
            await bot.call("getChat", chat_id=account.chat)
            if send:
                await bot.call("sendMessage", chat_id=account.chat, text=_TEST)
            if account.users and (await bot.call("getWebhookInfo")).get("url"):
                raise webhook_refusal()
    except RequestRefused as refused:
        return DoctorResult("telegram", "fault", refused.flaw.text, refused.flaw.hint)
    except (Outage, TimeoutError) as outage:
        text = str(outage) or "Telegram does not answer."
        return DoctorResult(
            "telegram", "fault", text, "Check the network, and TELEGRAM_API_URL if set."
        )
    finally:
        await bot.close()
    what = "questions and notices" if account.users else "notices only"
    text = f"@{me.get('username')}, chat {account.chat}: {what}"
    if send:
        text += "; a test was sent"
    return DoctorResult("telegram", "ok", text)


def _address(address: Address, send: bool) -> DoctorResult:
    from tui_loop.ui.notices.services import service_for

    area, delivered = "imessage" if address.imessage else "notices", False
    try:
        service = service_for(address)
    except Unusable as unusable:
        return DoctorResult(area, "fault", unusable.flaw.text, unusable.flaw.hint)
    if not send:
        return DoctorResult(area, "ok", f"{address.name} is set up; --notify sends a test")
    with suppress(Exception):
        delivered = service("tui-loop", _TEST, "info")
    if delivered:
        return DoctorResult(area, "ok", f"a test was sent to {address.name}")
    hint = "Check its address and key; 'apprise -vv -b test URL' shows the server's answer."
    if address.imessage:
        hint = "Sign in to Messages, and let this terminal control it (Privacy, Automation)."
    return DoctorResult(area, "fault", f"The test did not reach {address.name}.", hint)
