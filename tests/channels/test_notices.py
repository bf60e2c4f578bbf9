import subprocess
import sys

import pytest

from tests.support.bot_api import PERSON, TOKEN
from tests.support.live import open_run, plan_mode
from tests.support.project import HONEST, wait_for
from tui_loop.config.credentials import read_env_file
from tui_loop.config.load import load
from tui_loop.engine.run.local_client import LocalClient
from tui_loop.errors import BadInput
from tui_loop.protocol.events import Notice
from tui_loop.ui.channels import Channels


@pytest.mark.slow
def test_each_channel_gets_the_events_that_it_chose(project, bot, inbox, user_config):
    title = 'Say "hi" & <b>*bye*</b> $(id)'
    project.plan(f"## Stage 1\n- [ ] {title}\n## Stage 2\n- [ ] Break")
    project.agent(f'[ "$TUI_LOOP_TASK" != Break ] && {HONEST}', max_retries=1, all_stages=True)
    project.commit()
    project.tool("osascript", f'cd {project.outside}; env > env; printf "%s\\0" "$@" >> osascript')
    project.env["IMESSAGE_ID"] = "me@localhost"
    targets = [{"url": inbox.url(topic), "events": [topic]} for topic in ("failed", "stage", "git")]
    notify = {"urls": [inbox.url("all")], "targets": targets, "imessage": {"events": ["done"]}}
    user_config(notify=notify)

    result = project.run(code=1)

    for everything in (inbox.text("all"), bot.transcript):
        places = [everything.index(each) for each in (title, "Stage 1 is", "Break (", "Run failed")]
        assert places == sorted(places)
    assert inbox.text("failed").startswith("✗") and "Run" not in inbox.text("failed")
    assert inbox.text("stage") == "Stage 1 is finished." and inbox.text("git") == ""
    _, script, _, to, text, _ = (project.outside / "osascript").read_text().split("\0")
    assert to == "me@localhost" and title in text and "bye" not in script
    assert "Not everything" not in result.err and TOKEN not in (project.outside / "env").read_text()


@pytest.mark.slow
async def test_a_run_that_ends_on_a_git_fault_is_a_git_error(project, inbox, user_config):
    project.plan("- [ ] One")
    project.agent()
    project.commit()
    project.write(".git/MERGE_HEAD", project.git("rev-parse", "HEAD"))
    user_config(notify={"urls": [inbox.url("git")], "events": ["git"]})
    async with open_run(project) as run:
        channels = Channels(LocalClient(run, "telegram"), run.config)
        channels.open("shop")
        assert (await run.execute(plan_mode(run))).code == 3
        await channels.close()
    assert "A merge is in progress" in inbox.text("git")


@pytest.mark.slow
def test_limits_and_questions_are_told_and_a_failed_notice_is_sent_again(desk, inbox):
    with desk(
        notify={"urls": [inbox.url("flaky")], "events": ["limit", "resumed", "needed"]}
    ) as at:
        at.do(at.run.notice, "At the limit.", topic="limit")
        at.do(at.run.notice, "Of no interest.")
        at.do(at.run.notice, "Going on.", topic="resumed")
        at.ask("approval", "Allow this?", default="no", detail="curl -u secret")
        wait_for(lambda: "needed" in inbox.text("flaky"))
        told = "At the limit.\nGoing on.\nYou are needed: Allow this?"
        assert inbox.text("flaky").split() == told.split()
    assert not at.missed


def test_notices_that_pile_up_in_an_outage_arrive_together(desk, bot):
    bot.set_down(True)
    with desk() as at:
        for number in range(300):
            at.do(at.run.emit, Notice(f"Stage {number} {'🎉' * 20}", topic="stage"))
        bot.set_down(False)
    assert "Stage 299" in bot.transcript and len(bot.messages) < 20 and not at.missed


@pytest.mark.slow
def test_dead_channels_neither_stall_nor_fail_a_run(project, bot, inbox, user_config):
    project.plan("- [ ] One\n- [ ] Two")
    project.agent()
    project.commit()
    bot.set_down(True)
    urls = [
        inbox.url("broken"),
        inbox.url("hangs") + "?rto=600",
        "nosuch://hunter2",
        inbox.url("ok"),
    ]
    user_config(notify={"urls": urls})
    process = project.start()
    wait_for(lambda: "Run finished" in inbox.text("ok"))
    wait_for(lambda: process.stdout.readline().startswith("All tasks are done"))
    process.terminate()  # it cuts the wait for the one that hangs, and changes no exit code
    result = project.finish(process)
    assert result.code == 0
    assert all(name in result.err for name in ("URL 1", "URL 2", "URL 3", "Telegram"))
    assert "hunter2" not in result.text + str(project.events()) and TOKEN not in result.text


@pytest.mark.slow
def test_no_notify_reaches_nobody_and_loads_neither_library(project, bot, inbox, user_config):
    project.plan("- [ ] [USER] Look")
    project.agent()
    project.commit()
    user_config(notify={"urls": [inbox.url("all")]})
    command = [sys.executable, "-X", "importtime", "-m", "tui_loop", "--no-notify"]
    done = subprocess.run(
        command, cwd=project.root, env=project.env, capture_output=True, text=True, input=""
    )
    assert done.returncode == 4 and not bot.calls and not inbox.notices
    assert "asyncio" in done.stderr and "httpx" not in done.stderr and "apprise" not in done.stderr


def test_credentials_come_from_the_environment_then_our_file_then_mcloops(
    project, desk, bot, user_config
):
    def reaches_the_chat():
        count = len(bot.messages)
        with desk() as at:
            pass
        return len(bot.messages) > count, at.warnings

    del project.env["TELEGRAM_BOT_TOKEN"], project.env["TELEGRAM_CHAT_ID"]
    lines = f'export TELEGRAM_BOT_TOKEN="{TOKEN}"\nTELEGRAM_CHAT_ID={PERSON}'
    project.write(project.home / ".claude/telegram-hook.env", lines)
    assert reaches_the_chat() == (True, "")
    path = user_config(telegram={"token": "1:wrong"})
    assert not reaches_the_chat()[0]
    project.env["TELEGRAM_BOT_TOKEN"] = TOKEN
    path.chmod(0o644)
    reached, warnings = reaches_the_chat()
    assert reached and "chmod 600" in warnings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_mcloops_file_is_read_as_people_write_it(tmp_path, encoding):
    lines = [
        "A=1",
        "# B=2",
        " export  C = 'x y' # note",
        'D="a#b"',
        "E=a=b#c  # note",
        "F=",
        "junk",
    ]
    (tmp_path / "env").write_bytes("\r\n".join(lines).encode(encoding))
    assert read_env_file(tmp_path / "env") == {
        "A": "1",
        "C": "x y",
        "D": "a#b",
        "E": "a=b#c",
        "F": "",
    }


@pytest.mark.parametrize(
    ("text", "in_project", "told"),
    [
        ('[telegram]\ntoken = "1:hunter2"', True, "is a secret"),
        ('[notify]\nurls = ["json://hunter2"]', True, "is a secret"),
        ('[[notify.targets]]\nurl = "json://hunter2"', True, "is a secret"),
        ('[notify]\nurls = "json://hunter2"', False, "must be a list"),
        ('[notify]\nevents = ["json://hunter2"]', False, "must be one of"),
        ('[notify]\ntargets = ["json://hunter2"]', False, "must be a table"),
        ('[telegram]\nusers = ["1:hunter2"]', False, "whole number"),
        ('telegram = "1:hunter2"', False, "must be a table"),
        ("[telegram]\ntoken = 1:hunter2", False, "not valid TOML"),
    ],
)
def test_no_config_error_shows_a_secret(project, monkeypatch, text, in_project, told):
    monkeypatch.setenv("HOME", str(project.home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project.home))
    project.write("tui-loop.toml" if in_project else project.home / "tui-loop/config.toml", text)
    with pytest.raises(BadInput, match=told) as raised:
        load(project.root)
    assert "hunter2" not in str(raised.value)


def test_a_crash_report_of_the_config_shows_no_secret(desk, inbox):
    from rich.pretty import pretty_repr

    with desk(telegram={"token": TOKEN}, notify={"urls": [inbox.url("all")]}) as at:
        shown = repr(at.run.config) + pretty_repr(at.run.config)
    assert "max_retries" in shown and TOKEN not in shown and "hunter2" not in shown
