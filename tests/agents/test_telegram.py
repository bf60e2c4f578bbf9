import pytest

from tests.support.bot_api import STRANGER, TOKEN, buttons, quoted, serving


@pytest.fixture
def bot(project):
    yield from serving(project)


def start_asking(project, model, *commands):
    project.plan("- [ ] Mark it")
    project.commit()
    steps = [*({"shell": line} for line in commands), {"write": "done.txt", "content": "done\n"}]
    model.script(
        {"match": "The person denied", "steps": steps[-1:]}, {"match": "Mark it", "steps": steps}
    )
    return project.start()


def test_claude_runs_what_the_phone_approves(project, model, bot):
    marker = project.outside / "marker"
    process = start_asking(project, model, f"env > {marker}")
    message = bot.question()
    assert quoted(message) == f"env > {marker}"
    assert [button["text"].split()[0] for button in buttons(message)] == [
        "Approve",
        "Deny",
        "Allow",
    ]
    bot.tap(message, "Approve", user=STRANGER)
    assert not marker.exists()
    bot.tap(message, "Approve")
    assert project.finish(process).code == 0
    assert "PATH=" in marker.read_text() and TOKEN not in marker.read_text() + str(model.requests)
    assert "Answered here: Approve" in bot.transcript and "Run finished" in bot.transcript
    assert not bot.conflicts and not bot.unconfirmed


def test_a_denial_from_the_phone_fails_the_attempt(project, model, bot):
    marker = project.outside / "marker"
    process = start_asking(project, model, f"touch {marker}")
    bot.tap(bot.question(), "Deny")
    assert project.finish(process).code == 0 and not marker.exists()
    assert [e["passed"] for e in project.events("attempt_ended")] == [False, True]


def test_allow_covers_the_same_command_again(project, model, bot):
    marker = project.outside / "marker"
    process = start_asking(project, model, *[f"echo x >> {marker}"] * 2)
    message = bot.question()
    bot.tap(message, buttons(message)[2]["text"])
    assert project.finish(process).code == 0
    assert marker.read_text() == "x\nx\n" and len(project.events("asked")) == 1


def test_an_outage_denies_and_claude_carries_on(project, model, bot):
    marker = project.outside / "marker"
    project.configure(timeouts={"approval": 1})
    bot.set_down(True)
    process = start_asking(project, model, f"touch {marker}", f"mkdir {marker}")
    assert project.finish(process).code == 0 and not marker.exists()
    assert [e["by"] for e in project.events("decided")][:2] == ["timeout", "away"]


def test_doctor_reads_the_real_clis(project, model, bot):
    found = {each["area"]: each for each in project.run("doctor", "--json").json()["findings"]}
    assert found["claude"]["state"] == "ok" and "billed by the gateway" in found["claude"]["text"]
    assert "signed in" in found["codex"]["text"]
