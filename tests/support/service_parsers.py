"""The parsers of what agents and services answer, each with a small sample that it reads."""

import asyncio
from pathlib import Path

from tests.support.parser_entry import Parser, lines, pretty, text
from tui_loop.agents.acp.events import AcpDecoder
from tui_loop.agents.acp.presets import Preset
from tui_loop.agents.claude.events import ClaudeDecoder
from tui_loop.agents.codex.events import CodexDecoder
from tui_loop.agents.limits import reset_time
from tui_loop.engine.job.judgment import JudgeVerdict
from tui_loop.engine.turn.report import read_report
from tui_loop.engine.turn.verdict import answer_in
from tui_loop.files import read_text
from tui_loop.forges.api import Api, Response
from tui_loop.forges.github import GitHub
from tui_loop.forges.gitlab import GitLab
from tui_loop.forges.model import Repository
from tui_loop.modes.review.findings import UnusableReply, findings_in
from tui_loop.protocol import wire
from tui_loop.protocol.view import RunView
from tui_loop.ui.telegram import api as telegram


def stream(decoder):
    def read(path):
        state = decoder(path.parent)
        said = [each for line in path.read_bytes().splitlines() for each in state.feed(line)]
        return said, state.fault(0), state.usage

    return read


class RecordedApi(Api):
    """Answers each request with the next line of a file."""

    def __init__(self, path: Path):
        super().__init__(None, "gh", "forge.test", print)
        self._answers = iter(read_text(path).split("\n"))

    async def _once(self, method, address, fields):
        return Response(200, {}, next(self._answers, ""))


def forge(kind):
    async def ask(path):
        repository = Repository("origin", "forge.test", "shop/cart")
        asked = kind(None, repository, repository, print)
        asked.api = RecordedApi(path)
        await asked.connect()
        request = await asked.pull_request(1)
        return (
            await asked.jobs_of(request),
            await asked.threads(request),
            await asked.issues([]),
            await asked.labelling(2, "bug"),
        )

    return lambda path: asyncio.run(ask(path))


def updates(path):
    reply = telegram.reply_in(path.read_bytes(), "getUpdates", 200)
    return reply.ok and [telegram.update_in(each, 0.5) for each in reply.result]


def run_view(path):
    return RunView(filter(None, map(wire.event_in, path.read_bytes().splitlines()))).total


def acp_update(kind, /, **fields):
    return {"method": "session/update", "params": {"update": {"sessionUpdate": kind, **fields}}}


REPORT = {"status": "blocked", "reason": "No key", "doubts": ["Rounding"], "subject": "Sum"}
CALL = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "ls"}}
CLAUDE = lines(
    {"type": "system", "subtype": "init", "session_id": "s"},
    {"type": "assistant", "message": {"content": [CALL], "usage": {"input_tokens": 3}}},
    {"type": "result", "result": "Done", "total_cost_usd": 0.5, "usage": {"output_tokens": 2}},
)
CODEX = lines(
    {"type": "thread.started", "thread_id": "s"},
    {"type": "item.completed", "item": {"type": "agent_message", "text": "Done"}},
    {"type": "turn.completed", "usage": {"input_tokens": 3, "output_tokens": 2}},
)
ACP_CALL = {"toolCallId": "1", "kind": "execute", "title": "ls", "rawInput": {"command": "ls"}}
ACP_EDIT = {"type": "diff", "path": "a.py", "oldText": "a", "newText": "b"}
ACP = lines(
    {"sent": {"id": 1, "method": "session/prompt"}},
    acp_update("agent_message_chunk", content={"type": "text", "text": "Looking"}),
    acp_update("tool_call", **ACP_CALL),
    {"id": 7, "method": "session/request_permission", "params": {"toolCall": ACP_CALL}},
    acp_update("tool_call_update", toolCallId="1", status="completed", rawOutput={"exit": 0}),
    acp_update("tool_call", toolCallId="2", kind="edit", content=[ACP_EDIT]),
    acp_update("usage_update", used=9, cost={"amount": 0.5, "currency": "USD"}),
    {"id": 1, "result": {"stopReason": "end_turn", "usage": {"inputTokens": 3}}},
)
VERDICT = {"approved": False, "problems": ["It rounds twice"], "reason": "", "for_person": [1]}
FINDING = {"file": "a.py", "line_range": [1, 2], "severity": "error", "description": "It rounds"}
MESSAGE = {"message_id": 1, "chat": {"id": 2}, "date": 3, "text": "/stop", "from": {"id": 4}}
TAP = {"id": "5", "from": {"id": 4}, "message": MESSAGE, "data": "yes"}
UPDATES = [{"update_id": 1, "message": MESSAGE}, {"update_id": 2, "callback_query": TAP}]
EVENTS = lines(
    {"type": "items_changed", "items": [{"id": "a", "label": "1", "title": "Sum"}]},
    {"type": "job_started", "item": "a", "label": "1", "title": "Sum", "items": ["a"]},
    {"type": "notice", "text": "Slow", "names": ["test_a"]},
)

TIME = "2030-01-31T12:00:00Z"
GITHUB_POST = {"id": 1, "body": "Why?", "user": {"login": "a"}, "html_url": "", "updated_at": TIME}
GITHUB_ITEM = GITHUB_POST | {"number": 1, "title": "Sum", "state": "open", "node_id": "n"}
GITHUB = lines(
    {"full_name": "shop/cart", "default_branch": "main", "owner": {"type": "User"}},
    {"data": {"viewer": {"login": "me"}}},
    GITHUB_ITEM | {"merged_at": None, "head": {"ref": "a", "sha": "1"}, "base": {"ref": "main"}},
    {"check_runs": []},
    {"statuses": [{"context": "ci", "state": "failure", "target_url": None}]},
    [],
    [GITHUB_POST],
    [GITHUB_ITEM | {"labels": [{"name": "bug"}], "comments": 0}],
    [{"event": "labeled", "label": {"name": "bug"}, "created_at": TIME, "actor": None}],
    {"data": {"repository": {"issue": {"lastEditedAt": None}}}},
)
GITLAB_NOTE = {"id": 1, "body": "Why?", "author": None, "updated_at": TIME, "system": False}
GITLAB_ITEM = GITLAB_NOTE | {"iid": 1, "title": "Sum", "description": "", "web_url": ""}
GITLAB_ITEM |= {"state": "opened", "labels": ["bug"], "user_notes_count": 0}
GITLAB = lines(
    {"id": 1, "path_with_namespace": "shop/cart", "default_branch": "main"},
    {"id": 2, "username": "me", "is_admin": True},
    GITLAB_ITEM | {"draft": False, "source_branch": "a", "target_branch": "main", "sha": "1"},
    {"head_pipeline": None},
    [{"id": "d", "notes": [GITLAB_NOTE]}],
    [GITLAB_ITEM],
    [{"action": "add", "label": {"name": "bug"}, "created_at": TIME, "user": None}],
    [{"id": "e", "notes": [GITLAB_NOTE]}],
)

SERVICE_PARSERS = {
    "report": Parser("report.json", read_report, pretty(REPORT)),
    "claude": Parser("events.jsonl", stream(lambda cwd: ClaudeDecoder(cwd, wrapped=True)), CLAUDE),
    "codex": Parser("events.jsonl", stream(lambda cwd: CodexDecoder(cwd, wrapped=True)), CODEX),
    "acp": Parser("events.jsonl", stream(lambda cwd: AcpDecoder(cwd, Preset())), ACP),
    "reset": Parser("said", text(lambda said: reset_time(said, 0)), "resets 3:30pm (Asia/Tokyo)"),
    "wait": Parser("said", text(lambda said: reset_time(said, 0)), "try again in 2 days 3.5 hours"),
    "verdict": Parser(
        "said.json",
        text(lambda said: answer_in(said, None, JudgeVerdict)),
        pretty(VERDICT),
        ValueError,
    ),
    "review": Parser(
        "said.json", text(findings_in), pretty({"findings": [FINDING]}), UnusableReply
    ),
    "telegram": Parser(
        "reply.json", updates, pretty({"ok": True, "result": UPDATES}), telegram.Outage
    ),
    "github's answers": Parser("answers.jsonl", forge(GitHub), GITHUB),
    "gitlab's answers": Parser("answers.jsonl", forge(GitLab), GITLAB),
    "run's events": Parser("events.jsonl", run_view, EVENTS),
}
