import logging

import pytest

from tests.support.bot_api import GROUP, PERSON, STRANGER, TOKEN, Refusal, buttons, quoted
from tests.support.project import wait_for
from tui_loop.errors import Paused
from tui_loop.protocol.events import Answer, Option

APPROVAL = (
    Option("approve", "Approve", "y"),
    Option("deny", "Deny", "n"),
    Option("always", "Always allow", "A", screen_only=True),
    Option("allow", "Allow for 24 hours", "a"),
)
IN_WORDS = (
    Option("done", "Done", "y"),
    Option("answer", "Answer", "a", "Your answer"),
    Option("failed", "It failed", "n", "What went wrong?"),
)
CLOSED = "no longer open"


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("tui_loop.ui.telegram.api._LONGEST_BACKOFF", 0.1)


def approval(at, detail="rm -rf build", wait=600):
    return at.ask("approval", "Allow this?", APPROVAL, default="deny", wait=wait, detail=detail)


def in_words(at, title="Look at it"):
    return at.ask("agent", title, IN_WORDS, default=None)


def labels(message):
    return [button["text"] for button in buttons(message)]


def test_a_tap_answers_once_and_the_message_shows_it(desk, bot, caplog):
    caplog.set_level(logging.DEBUG)
    command = "echo '<b>*x*</b> &amp; [a](b) `c` \\_ 🎉' > ```.txt"
    with desk() as at:
        answer = approval(at, command)
        message = bot.question()
        assert labels(message) == ["Approve", "Deny", "Allow for 24 hours"]
        assert quoted(message) == command
        assert bot.tap(message, "Allow for 24 hours") == "Allow for 24 hours"
        assert answer.result(60) == Answer("allow", by="telegram")
        edited = bot.said("Answered here: Allow for 24 hours")
        assert edited["message_id"] == message["message_id"] and not buttons(edited)
        assert quoted(edited) == command

        same_again = approval(at, command)
        bot.question()
        assert CLOSED in bot.tap(message, "Approve")
        assert not same_again.done()
    assert "Withdrawn" in bot.transcript and "You are needed" not in bot.transcript
    assert TOKEN not in caplog.text and not bot.unconfirmed and not at.missed


def test_the_screen_can_answer_first(desk, bot):
    with desk() as at:
        answer = approval(at)
        message = bot.question()
        at.do(at.run.questions.answer, at.run.questions.open[0].id, "deny", by="screen")
        assert CLOSED in bot.tap(message, "Approve")
        assert answer.result(60).option == "deny"
        bot.said("Answered on screen: Deny")


def test_only_the_person_counts_and_only_with_the_buttons_shown(desk, bot):
    with desk() as at:
        answer = approval(at)
        message = bot.question()
        at.run.questions.away = True
        bot.write("/stop", user=STRANGER, chat=STRANGER)
        bot.write("/stop", chat=GROUP)
        bot.push(message={"not": "a message"})
        assert "No run" in bot.tap(message, "Approve", user=STRANGER)
        assert "No run" in bot.tap(message | {"chat": {"id": GROUP}}, "Approve")
        assert at.run.questions.away
        start = buttons(message)[0]["callback_data"][:-1]
        for data in (f"{start}2", f"{start}-1", f"{start}9", "approve"):
            keyboard = {"inline_keyboard": [[{"text": "X", "callback_data": data}]]}
            assert CLOSED in bot.tap(message | {"reply_markup": keyboard}, "X")
        assert "buttons" in bot.ask("yes", reply_to=message)
        assert not answer.done() and not at.run.stopping


def test_in_a_group_only_listed_users_count(project, desk, bot):
    project.env["TELEGRAM_CHAT_ID"] = str(GROUP)
    with desk() as at:
        assert approval(at).result(60).by == "nobody" and "users" in at.warnings
    assert "getUpdates" not in bot.calls and "Run stopped" in bot.transcript
    with desk(telegram={"users": [PERSON]}) as at:
        answer = approval(at)
        message = bot.question()
        bot.write("lunch?", chat=GROUP)
        bot.write("/stop@other_bot", chat=GROUP)
        bot.tap(message, "Approve", user=STRANGER)
        assert "Waiting for your answer" in bot.ask("/status@loop_bot", chat=GROUP)
        bot.tap(message, "Deny")
        assert answer.result(60).option == "deny"
        bot.said(f"Answered by user{PERSON}: Deny")
        assert not at.run.messages and not at.run.stopping


def test_free_text_comes_as_a_reply_a_message_or_after_a_button(desk, bot):
    with desk() as at:
        first, second = in_words(at, "First"), in_words(at, "Second")
        message = bot.question("Second")
        assert "Several questions" in bot.ask("it is blue")
        bot.write("it is blue", reply_to=message)
        assert second.result(60) == Answer("answer", "it is blue", "telegram")
        assert CLOSED in bot.ask("or green", reply_to=message)
        bot.tap(bot.question("First"), "It failed")
        bot.write("it crashed", reply_to=bot.said("What went wrong?"))
        assert first.result(60) == Answer("failed", "it crashed", "telegram")
        third = in_words(at, "Third")
        bot.question("Third")
        bot.write("fine")
        assert third.result(60) == Answer("answer", "fine", "telegram")
        assert "next prompt" in bot.ask("use tabs")
        assert at.run.messages == ["use tabs"]


def test_a_reply_may_start_with_a_slash(desk, bot):
    with desk() as at:
        answer = in_words(at)
        message = bot.question()
        assert "Did you mean 'skip'" in bot.ask("/skp 2", reply_to=message)
        assert "There is no /login" in bot.ask("/login is blue")
        bot.write("/login is blue", reply_to=message)
        assert answer.result(60) == Answer("answer", "/login is blue", "telegram")


def test_a_reply_follows_the_button_that_was_tapped(desk, bot):
    with desk() as at:
        answer, _ = in_words(at, "First"), in_words(at, "Second")
        for title in ("First", "Second"):
            bot.tap(bot.question(title), "It failed")
        bot.write("it crashed", reply_to=bot.question("First"))
        assert answer.result(60) == Answer("failed", "it crashed", "telegram")


def test_a_draft_is_replaced_only_after_it_was_shown(desk, bot):
    options = (Option("go", "Go", "g"), Option("edit", "Edit", "e", "The new text?", "old text"))
    with desk() as at:
        answer = at.ask("planner", "Do this?", options, default=None)
        message = bot.question()
        assert "buttons" in bot.ask("looks good", reply_to=message)
        bot.tap(message, "Edit")
        assert quoted(bot.said("The new text?")) == "old text"
        bot.write("new text")
        assert answer.result(60) == Answer("edit", "new text", "telegram")


def test_what_is_too_long_is_sent_whole_before_its_buttons(desk, bot):
    with desk() as at:
        command = f"echo {'🎉' * 3000}; rm -rf ~"
        approval(at, command)
        message = bot.question("2 messages above")
        assert "".join(map(quoted, bot.messages)) == command and bot.messages[-1] == message

        diff = "+ a line of a diff\n" * 11_000
        approval(at, diff)
        message = bot.question("only the start")
        assert bot.messages[-2]["document"] == diff and "Approve" in labels(message)

        bot.refusals["sendDocument"] = Refusal(400, "Bad Request: no rights to send documents")
        approval(at, diff)
        assert labels(bot.question("too long to show")) == ["Deny"]


def test_after_an_expiry_any_message_ends_being_away(desk, bot):
    with desk() as at:
        assert approval(at, wait=0.05).result(60).by == "timeout"
        assert "anything" not in bot.said("You now count as away")["text"], "it could tick a task"
        assert approval(at).result(60).by == "away"
        bot.ask("/status")
        answer = approval(at)
        bot.tap(bot.question(), "Approve")
        assert answer.result(60).option == "approve"


@pytest.mark.slow
def test_a_question_outlasts_an_outage_and_a_429(desk, bot, quick_retries):
    bot.set_down(True)
    bot.throttle("sendMessage", 1)
    bot.throttle("getUpdates", 1)
    with desk() as at:
        answer = approval(at)
        wait_for(lambda: "The run goes on" in at.warnings)
        bot.set_down(False)
        bot.tap(bot.question(), "Approve")
        assert answer.result(60).option == "approve"
    assert TOKEN not in str(at.events)


@pytest.mark.parametrize(
    ("fault", "told"),
    [("token", "@BotFather"), ("chat", "chat not found"), ("webhook", "webhook"), ("moved", "-77")],
)
def test_what_can_never_work_is_not_waited_for(project, desk, bot, fault, told):
    if fault == "token":
        project.env["TELEGRAM_BOT_TOKEN"] = "1:wrong"
    elif fault == "chat":
        project.env["TELEGRAM_CHAT_ID"] = "77"
    elif fault == "moved":
        bot.refusals["sendMessage"] = Refusal(400, "Bad Request: upgraded", migrate_to_chat_id=-77)
    else:
        bot.webhook = "http://127.0.0.1/hook"
    with desk() as at:
        assert isinstance(in_words(at).exception(60), Paused)
        assert told in at.warnings and not at.run.questions.attended


def test_another_programs_polling_is_reported_and_outlasted(desk, bot, quick_retries):
    bot.refusals["getUpdates"] = Refusal(409, "Conflict: terminated by other getUpdates request")
    with desk() as at:
        answer = approval(at)
        wait_for(lambda: "Another program" in at.warnings)
        bot.refusals.clear()
        bot.tap(bot.question(), "Deny")
        assert answer.result(60).option == "deny"


@pytest.mark.parametrize("clock_ahead", [-3600, 3600])
def test_what_was_sent_before_the_run_does_nothing(desk, bot, clock_ahead):
    bot.clock_ahead = clock_ahead
    bot.write("/stop")
    with desk() as at:
        approval(at)
        bot.question()
        assert "Waiting" in bot.ask("/status")
        assert not at.run.stopping
