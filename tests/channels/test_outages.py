"""A Telegram or an iMessage that cannot be used is named, with the fix and without the token."""

import socket
import tomllib

import pytest

from tests.support.bot_api import PERSON, TOKEN, Refusal
from tests.support.project import exit_code
from tui_loop.config.credentials import Address
from tui_loop.ui.notices.services import NotifyIMessage, Unusable, service_for
from tui_loop.ui.telegram.api import Bot, Outage, RequestRefused

CONFIG = ".config/tui-loop/config.toml"


@pytest.fixture
def nobody_listens():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


async def test_a_call_that_fails_says_whether_to_wait(project, bot, nobody_listens, monkeypatch):
    monkeypatch.setattr("os.environ", project.env)

    async def fails(url, kind, said):
        caller = Bot(url, TOKEN)
        caller.hurry()
        with pytest.raises(kind, match=said) as raised:
            await caller.call("getMe")
        await caller.close()
        assert TOKEN not in str(raised.value)

    await fails(nobody_listens, Outage, "cannot be reached")
    await fails("http://127.0.0.1:port", RequestRefused, "Check TELEGRAM_API_URL")
    bot.refusals["getMe"] = Refusal(500, "Internal Server Error")
    await fails(bot.url, Outage, "is failing .Internal Server Error")


@pytest.mark.slow
def test_doctor_and_init_name_an_outage(project, bot):
    bot.set_down(True)
    assert "Check the network" in project.run("doctor", code=3).out
    assert "(HTTP 502). Nothing was saved" in project.run("init", "--telegram", code=3).err
    assert "telegram" not in project.read(project.home / CONFIG)


@pytest.mark.slow
def test_init_pairs_though_the_shared_folder_cannot_be_made(project, bot):
    project.write(project.home / ".local/state/tui-loop/telegram", "a file")
    child = project.at_terminal("init", "--telegram")
    child.expect(r"Send the code (\d+) to")
    bot.write(f"/start {child.match[1]}")
    assert exit_code(child) == 0
    assert tomllib.loads(project.read(project.home / CONFIG))["telegram"]["chat_id"] == PERSON


def test_imessage_without_osascript(project, monkeypatch):
    monkeypatch.setattr("os.environ", project.env | {"PATH": str(project.home / "bin")})
    with pytest.raises(Unusable, match="iMessage needs macOS"):
        service_for(Address("iMessage", "me@localhost", frozenset(), imessage=True))
    assert NotifyIMessage("me@localhost").send("Done.") is False
