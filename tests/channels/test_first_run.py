import io
import json
import re
import tomllib
from argparse import Namespace

import pytest

from tests.support.bot_api import GROUP, PERSON, STRANGER, TOKEN
from tests.support.project import exit_code
from tui_loop.cli.init_telegram import save, set_up
from tui_loop.errors import Stop


def claude(project, version="2.1.300", **status):
    project.tool("claude", f"[ $1 = --version ] && echo {version} || echo '{json.dumps(status)}'")


def findings(project, *args, code):
    report = project.run("doctor", "--json", *args, code=code).json()
    assert report["ok"] == (code == 0)
    assert all(each["cure"] for each in report["findings"] if each["state"] in ("fault", "warning"))
    return "\n".join("{state} {area}: {text} {cure}".format(**each) for each in report["findings"])


@pytest.mark.slow
def test_doctor_on_a_project_that_is_ready(project, bot, inbox, user_config):
    claude(project, loggedIn=True, email="me@localhost", orgName="Home")
    project.plan("- [ ] One")
    project.configure(push=True)
    project.commit()
    project.git("init", "-q", "--bare", str(project.outside / "remote"))
    project.git("remote", "add", "origin", str(project.outside / "remote"))
    user_config(notify={"urls": [inbox.url("all")]})

    out = project.run("doctor", "--notify", "--dry-run").out
    assert "2.1.300, signed in (me@localhost, Home), billed to your subscription" in out
    assert all(f"✓ {area}" in out for area in ("git", "gate", "checks", "remote", "telegram"))
    assert out.endswith("No faults.\n") and not bot.messages and not inbox.notices

    assert "hunter2" not in findings(project, "--notify", code=0)
    assert "test" in bot.transcript and "test" in inbox.text("all")
    assert "getUpdates" not in bot.calls
    assert not project.git("ls-remote", "origin") and not project.has(".git/tui-loop")


@pytest.mark.slow
def test_doctor_names_every_fault_with_its_hint(project, bot, inbox, user_config):
    claude(project, loggedIn=False)
    project.plan("- [ ] [CLI:codex] One")
    project.configure(push=True, checks=["nosuchtool test"], permissions={"deny": ["Bsh(rm)"]})
    project.commit()
    project.git("remote", "add", "origin", str(project.outside / "gone"))
    project.write(".git/MERGE_HEAD", project.git("rev-parse", "HEAD"))
    hook = {"type": "command", "command": "python3 ~/.mcloop/hooks/telegram-permission-hook.py"}
    settings = json.dumps({"hooks": {"PreToolUse": [{"hooks": [hook]}]}})
    project.write(project.home / ".claude/settings.json", settings)
    project.env |= {"TELEGRAM_BOT_TOKEN": "1:hunter2", "IMESSAGE_ID": "me@localhost"}
    project.tool("osascript", "exit 1")
    user_config(notify={"urls": [inbox.url("broken"), "nosuch://hunter2", f"tgram://{TOKEN}"]})

    found = findings(project, "--notify", code=3)

    for line in (
        "fault git: A merge is in progress",
        "fault claude: Version 2.1.300 is not signed in. Run 'claude auth login'",
        "fault codex",
        "fault gate: [permissions] deny",
        "warning gate: " + str(project.home / ".claude/settings.json still has a McLoop hook"),
        "fault checks: 'nosuchtool test' needs 'nosuchtool'",
        "fault remote: A push to origin would fail",
        "fault telegram: Telegram refuses the bot's token",
        "fault imessage: The test did not reach iMessage",
        "fault notices: The test did not reach notice URL 1",
        "fault notices: apprise cannot use notice URL 2",
        "fault notices: notice URL 3 (tgram) has no chat id",
    ):
        assert line in found
    assert "hunter2" not in found and TOKEN not in found


def test_doctor_in_an_empty_folder_with_an_old_agent(project):
    claude(project, "1.0.0", loggedIn=True)
    found = findings(project, code=3)
    assert "too old" in found and "UNCHECKED" in found and "tui-loop init" in found
    assert "off codex" in found and not list(project.root.iterdir())


def test_init_pairs_with_whoever_sends_the_code(project, bot):
    del project.env["TELEGRAM_BOT_TOKEN"], project.env["TELEGRAM_CHAT_ID"]
    child = project.at_terminal("init", "--telegram")
    child.expect("Paste the token")
    child.sendline(TOKEN)
    child.expect(r"Send the code (\d+) to @loop_bot")
    assert TOKEN not in child.before
    bot.write("/start 0000000000", user=STRANGER, chat=STRANGER)
    bot.write(f"/start {child.match[1]}")
    assert exit_code(child) == 0

    path = project.home / ".config/tui-loop/config.toml"
    assert tomllib.loads(path.read_text()) == {"telegram": {"token": TOKEN, "chat_id": PERSON}}
    assert path.stat().st_mode & 0o777 == 0o600 and not list(project.root.iterdir())
    assert "ask and tell" in bot.transcript and not bot.unconfirmed


@pytest.mark.slow
def test_init_pairs_a_group_while_a_run_polls_the_bot(project, desk, bot):
    with desk() as at:
        at.ask("push", "Push?", default=None)
        bot.question()
        process = project.start("init", "--telegram", "--json")
        code = re.search(r"\d{10}", process.stderr.readline())[0]
        bot.write(f"/start@loop_bot {code}", chat=GROUP)
        assert project.finish(process).json()["chat_id"] == GROUP and bot.conflicts == 0
    saved = tomllib.loads((project.home / ".config/tui-loop/config.toml").read_text())
    assert saved["telegram"]["users"] == [PERSON]


@pytest.mark.parametrize(("typed", "code"), [("1:hunter2\n", 3), ("hunter2 /\n", 2), ("", 2)])
def test_init_saves_no_bad_token(project, bot, typed, code, monkeypatch, capsys):
    del project.env["TELEGRAM_BOT_TOKEN"]
    monkeypatch.setattr("os.environ", project.env)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
    with pytest.raises(Stop) as raised:
        set_up(Namespace(json=False, dry_run=False))
    assert raised.value.code == code and "hunter2" not in f"{raised.value}{capsys.readouterr()}"
    assert "telegram" not in project.read(project.home / ".config/tui-loop/config.toml")


@pytest.mark.parametrize(
    ("old", "kept"),
    [
        ('model = "opus" # mine', True),
        (
            'model = "opus"\r\n[telegram]\r\ntoken = "old" # mine\r\n[notify]\r\nenabled = true',
            True,
        ),
        ('model = "opus" # mine\ntelegram = { token = "old" }', False),
    ],
)
def test_saving_loses_no_setting_and_no_comment(tmp_path, old, kept):
    path = tmp_path / "config.toml"
    path.write_bytes(old.encode())
    values = {"token": TOKEN, "chat_id": PERSON}
    aside = save(path, values, None)
    assert tomllib.loads(path.read_text()) == tomllib.loads(old) | {"telegram": values}
    assert (aside is None) == kept and "# mine" in (aside or path).read_text()
    assert all(each.stat().st_mode & 0o777 == 0o600 for each in tmp_path.iterdir())
