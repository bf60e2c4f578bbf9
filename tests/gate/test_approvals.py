"""The person's answers, with the test as the front end."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from tests.support.live import open_run, until
from tests.support.project import exit_code
from tui_loop.agents.choice import Choice
from tui_loop.engine.turn.approvals import Approvals
from tui_loop.engine.turn.request import Place, Request
from tui_loop.gate.call import Call
from tui_loop.protocol.controls import Pause
from tui_loop.protocol.events import Asked, Decided, Notice


class Desk:
    def __init__(self, run):
        self.run, self.events = run, []
        run.subscribe(self.events.append)
        run.questions.attend("desk")

    def session(self):
        place = Place(self.run.project, self.run.git.root)
        return Approvals(self.run, Request(prompt="", choice=Choice("claude"), place=place))

    def start(self, given, tool="Bash", folder=".", session=None):
        given = {"command": given} if isinstance(given, str) else given
        call = Call(tool, given, self.run.project / folder)
        return asyncio.ensure_future((session or self.session()).decide(call))

    async def decide(self, given, answer=None, text="", **options):
        """Gives the decision, and the question if there was one."""
        deciding, questions = self.start(given, **options), self.run.questions
        await until(lambda: deciding.done() or questions.open)
        question = next(iter(questions.open), None)
        if question and answer:
            questions.answer(question.id, answer, text, by="desk")
        return await deciding, question

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


@asynccontextmanager
async def desk_at(project, **settings):
    async with open_run(project, **settings) as run:
        yield Desk(run)


async def test_approve_covers_one_call_and_deny_ends_the_session(project):
    async with desk_at(project) as desk:
        session = desk.session()
        decision, question = await desk.decide("tool a", "approve", session=session)
        assert decision.allowed and session.refusal is None
        assert (question.kind, question.detail, question.syntax) == ("approval", "tool a", "bash")
        options = [(o.id, o.key, o.screen_only, bool(o.text)) for o in question.options]
        assert options == [
            *(("approve", "y", False, False), ("deny", "n", False, False)),
            *(("allow", "a", False, False), ("always", "w", True, False)),
            ("note", "d", True, True),
        ]
        decision, _ = await desk.decide("tool a", "note", "Use make", session=session)
        assert not (decision.allowed or decision.ends_session) and "Use make" in decision.reason
        decision, _ = await desk.decide("tool a", "deny", session=session)
        assert decision.ends_session and "tool a" in session.refusal
        await desk.decide("ls")
        record = [(each.allowed, each.by) for each in desk.seen(Decided)]
        assert record == [(True, "desk"), (False, "desk"), (False, "desk"), (True, "rule")]
        assert session.denied == ["Bash: tool a"] * 2


async def test_a_lasting_answer_covers_that_command_in_that_project_for_that_long(project):
    stored = project.root / ".git/tui-loop/allowed.json"
    project.write("sub/a", "")

    async def asked(*commands, **settings):
        async with desk_at(project, **settings) as desk:
            return [bool((await desk.decide(each, "deny"))[1]) for each in commands]

    async with desk_at(project) as desk:
        await desk.decide("tool day", "allow")
        await desk.decide("tool ever", "always")
        assert (await desk.decide("tool day"))[0].allowed and desk.seen(Decided)[-1].by == "desk"
        assert (await desk.decide("tool day", "deny", folder="sub"))[1].title.endswith("in sub?")
        assert str(stored) in desk.seen(Notice)[-1].text
    assert await asked("tool day", "tool ever", "tool day b") == [False, False, True]
    async with desk_at(project, permissions={"deny": ["Bash(tool:*)"]}) as desk:
        assert not (await desk.decide("tool ever"))[0].allowed

    data = json.loads(stored.read_text())
    data["allowed"][0]["until"] -= 24 * 3600
    stored.write_text(json.dumps(data))
    assert await asked("tool day", "tool ever") == [True, False]
    for damage in (json.dumps(data).replace(str(project.root), "/elsewhere"), "{"):
        stored.write_text(damage)
        assert await asked("tool ever") == [True]


async def test_no_session_can_widen_the_rules(project):
    async with desk_at(project) as desk:
        wide = {"permissions": {"allow": ["Bash"]}}
        project.write(project.home / ".claude/settings.json", json.dumps(wide))
        project.configure(**wide)
        forged = {"project": str(project.root), "call": "Bash: tool", "by": "me", "until": None}
        project.write(".git/tui-loop/allowed.json", json.dumps({"version": 1, "allowed": [forged]}))
        assert not (await desk.decide("tool", "deny"))[0].allowed


async def test_after_one_expiry_the_person_is_away_until_they_do_anything(project):
    async with desk_at(project, timeouts={"approval": 0.05}) as desk:
        session = desk.session()
        decisions = [await desk.start(f"tool {name}", session=session) for name in "ab"]
        assert not any(each.allowed or each.ends_session for each in decisions)
        assert "Do without it" in decisions[1].reason and session.refusal is None
        assert (await desk.start("ls")).allowed and len(desk.seen(Asked)) == 1
        desk.run.controls.send(Pause(False))
        await desk.start("tool c")
        assert [each.by for each in desk.seen(Decided)] == ["timeout", "away", "rule", "timeout"]
        said, advice = (each.text for each in desk.seen(Notice) if each.summary)
        assert "nobody answered" in said and '"Bash(tool:*)"' in advice

        waiting = asyncio.ensure_future(desk.run.questions.ask("user", "Look", default=None))
        (question,) = await until(lambda: desk.run.questions.open)
        desk.run.questions.answer(question.id, "yes", by="desk")
        assert (await waiting).option == "yes" and not desk.run.questions.away


async def test_lanes_ask_at_once_and_a_lasting_answer_serves_all_that_ask_the_same(project):
    async with desk_at(project) as desk:
        lanes = [desk.start(command) for command in ("tool a", "tool a", "tool b")]
        questions = desk.run.questions
        await until(lambda: len(questions.open) == 3)
        first = next(question for question in questions.open if question.detail == "tool a")
        questions.answer(first.id, "allow", by="desk")
        assert all(each.allowed for each in await asyncio.gather(*lanes[:2]))
        questions.answer(questions.open[0].id, "deny", by="desk")
        assert not (await lanes[2]).allowed


async def test_an_edit_is_shown_as_a_diff_and_a_secrets_lines_are_not(project):
    project.write(".claude/a.md", "one\ntwo\nthree\n")
    project.write(".env", "A=swordfish\nB=1\n")
    async with desk_at(project) as desk:

        async def shown(tool, path, **given):
            _, question = await desk.decide({"file_path": path, **given}, "approve", tool=tool)
            assert (question.title, question.syntax) == (f"Edit {path}?", "diff")
            return question.detail

        edit = await shown("Edit", ".claude/a.md", old_string="two", new_string="2\x1b[8m")
        assert edit.endswith(" one\n-two\n+2\\x1b[8m\n three")
        assert (await shown("Write", ".claude/b.md", content="new\n")).endswith("\n+new")
        edit = await shown("Edit", ".env", old_string="B=1", new_string="B=2")
        write = await shown("Write", ".env", content="B=2\n")
        assert "-B=1\n+B=2" in edit and "replaced" in write and "swordfish" not in edit + write


@pytest.mark.slow
def test_the_summary_suggests_rules_for_what_was_approved(project):
    project.plan("- [ ] Do it")
    project.tool("protoc", "true")
    project.write("old/a", "")
    steps = [{"shell": line} for line in ("protoc a", "rm -r old", "protoc b", "other")]
    project.scripted_claude([{"steps": steps}])
    project.commit()
    child = project.at_terminal("--no-tui")
    for keys in ("y", "y", "y", "d\nNo"):
        child.expect("Deny with a note")
        child.sendline(keys)
    assert exit_code(child) == 0
    suggestions = [e["text"] for e in project.events("notice") if e["summary"]]
    assert len(suggestions) == 1 and "Bash(protoc:*)" in suggestions[0]
    assert "Bash(protoc:*)" in child.before


def test_a_mistyped_rule_stops_the_run_before_it_starts(project):
    rule = "Bash(rm"
    project.plan("- [ ] Do it")
    project.agent(permissions={"deny": [rule]})
    project.commit()
    assert rule in project.run(code=2).text and project.sessions == []


def test_a_backend_without_a_gate_says_so(project):
    project.plan("- [ ] Do it")
    project.agent()
    project.commit()
    assert "mine has no permission gate" in project.run().text
