"""apprise's services, with two of our own. Everything here blocks, so call it from a thread."""

from __future__ import annotations

import logging
import shutil
import subprocess
import threading
from collections.abc import Callable
from typing import Any

import apprise
from apprise.plugins.base import NotifyBase

from tui_loop.config.credentials import Address, CredentialProblem, telegram_api
from tui_loop.repo.git import project_environment
from tui_loop.ui.notices.sender import Unusable

# It logs the answers of servers, and some of those repeat the URL.
logging.getLogger("apprise").propagate = False

_LOADING = threading.Lock()  # apprise finds its plugins on first use
# The text comes as an argument, so that no quote in it can become AppleScript.
_SCRIPT = """\
on run argv
    tell application "Messages"
        set sender to first account whose service type is iMessage
        send (item 2 of argv) to participant (item 1 of argv) of sender
    end tell
end run"""


class _Own(NotifyBase):  # type: ignore[no-untyped-call]
    request_rate_per_sec = 0

    def __init__(self) -> None:
        super().__init__(asset=_asset(), overflow="split")  # type: ignore[no-untyped-call]

    def url(self, *args: Any, **kwargs: Any) -> str:
        return f"{str(self.service_name).lower()}://"


class NotifyIMessage(_Own):  # type: ignore[no-untyped-call]
    service_name: Any = "iMessage"
    title_maxlen = 0  # so apprise puts the title in the body
    body_maxlen = 4000

    def __init__(self, to: str) -> None:
        super().__init__()
        self._to = to

    def send(self, body: str, *args: Any, **kwargs: Any) -> bool:
        command = ["osascript", "-e", _SCRIPT, "--", self._to, body.replace("\r\n", "\n")]
        try:
            done = subprocess.run(
                command, env=project_environment(), input=b"", capture_output=True, timeout=30
            )
        except (OSError, ValueError, subprocess.TimeoutExpired):
            return False
        return done.returncode == 0


class NotifyOurBot(_Own):  # type: ignore[no-untyped-call]
    """Hands notices to the bot's own client: apprise's Telegram plugin ignores `retry_after`."""

    service_name: Any = "Telegram"
    body_maxlen = 1 << 20  # the client splits, by Telegram's way of counting

    def __init__(self, deliver: Callable[[str], object]) -> None:
        super().__init__()
        self._deliver = deliver

    def send(self, body: str, *args: Any, **kwargs: Any) -> bool:
        self._deliver(body)
        return True


def _asset() -> apprise.AppriseAsset:
    # Either setting would use its thread pool, which is waited for at exit while a server hangs.
    return apprise.AppriseAsset(
        app_id="tui-loop", app_desc="tui-loop", async_mode=False, service_timeout=0
    )


class Service:
    def __init__(self, plugin: NotifyBase) -> None:
        self._apprise = apprise.Apprise(asset=_asset())
        self._apprise.add(plugin)

    def __call__(self, title: str, body: str, mood: str) -> bool:
        return bool(self._apprise.notify(body, title, apprise.NotifyType(mood), body_format="text"))


def service_for(address: Address) -> Service:
    if address.imessage:
        if not shutil.which("osascript"):
            hint = "Unset IMESSAGE_ID, or set events = [] under [notify.imessage]."
            raise Unusable(
                CredentialProblem("iMessage needs macOS: there is no osascript here.", hint)
            )
        return Service(NotifyIMessage(address.to))
    with _LOADING:
        plugin = apprise.Apprise.instantiate(address.to, asset=_asset())
    if plugin is None:
        hint = "Check its form against apprise's list of services, and any package that it needs."
        raise Unusable(CredentialProblem(f"apprise cannot use {address.name}.", hint))
    if "overflow=" not in address.to:
        plugin.overflow_mode = apprise.OverflowMode.SPLIT
    if plugin.service_name == "Telegram":
        if not getattr(plugin, "targets", None):  # it would poll for one, and take our taps
            raise Unusable(
                CredentialProblem(f"{address.name} has no chat id.", "Write tgram://TOKEN/CHAT_ID.")
            )
        vars(plugin)["notify_url"] = f"{telegram_api()}/bot"
    return Service(plugin)
