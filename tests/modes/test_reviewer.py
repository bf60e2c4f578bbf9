import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
import pytest

from tests.support.project import HONEST
from tui_loop.config.base import Seconds
from tui_loop.config.model import Config
from tui_loop.errors import BadInput
from tui_loop.modes.review.endpoint import Endpoint
from tui_loop.modes.review.excerpt import MOST_CHARACTERS, excerpt
from tui_loop.modes.review.findings import NotReviewed, findings_in
from tui_loop.repo.git import Git

HANG = None


def completion(content):
    return 200, json.dumps({"choices": [{"message": {"content": content}}]})


def findings(count, confidence="high"):
    rating = {"severity": "error", "confidence": confidence, "line_range": [1, 2]}
    found = [{"file": "a.py", "description": f"{confidence} {n}", **rating} for n in range(count)]
    return json.dumps({"findings": found})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append((self.path, self.headers["Authorization"], body))
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        if reply is HANG:
            server.over.wait()
            return
        with suppress(OSError):
            self.send_response(reply[0])
            self.end_headers()
            self.wfile.write(reply[1].encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def api():
    """Gives its `replies` in turn, and then the last for ever."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.over = [], threading.Event()
    server.settings = {"model": "m", "base_url": f"http://127.0.0.1:{server.server_port}/v1/"}
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    server.over.set()
    server.shutdown()
    server.server_close()


def until_logged(text):
    events = '"$(git rev-parse --git-common-dir)"/tui-loop/runs/*/events.jsonl'
    return f"until grep -q '{text}' {events}; do sleep 0.05; done"


@pytest.mark.slow
def test_grave_findings_add_one_task_and_its_fix_adds_none(project, api):
    api.replies = [completion(findings(3))]
    project.plan("## Stage 1\n\n- [ ] One\n")
    project.agent(reviewer=api.settings)
    project.commit()
    project.env["OPENROUTER_API_KEY"] = "dummy-key"

    result = project.run("--reviewer")

    commit = project.git("log", "--format=%H", "--grep=Complete: One")[:7]
    assert project.read("PLAN.md").startswith(
        f"## Stage 1\n\n- [x] One\n\n## Bugs\n\n- [x] Fix the review findings on commit {commit}\n"
    )
    assert len(project.sessions) == 2 and "a.py:1-2: high 2" in project.prompts[1]
    assert "Reviewer: m at 127.0.0.1 (API key set)" in result.out
    assert "No task is added" in result.out and not project.dirty
    assert [request[:2] for request in api.requests] == [
        ("/v1/chat/completions", "Bearer dummy-key")
    ] * 2


@pytest.mark.slow
def test_lesser_findings_reach_a_later_prompt_and_the_task(project, api):
    mixed = [*json.loads(findings(2))["findings"], *json.loads(findings(3, "low"))["findings"]]
    api.replies = [completion(json.dumps(mixed)), (401, "who are you")]
    project.plan("- [ ] One\n- [ ] Two\n- [ ] Three\n")
    wait = f'[ "$TUI_LOOP_TASK" != Two ] || {until_logged("low 2")}'
    project.agent(f"{wait}\n{HONEST}", reviewer=api.settings | {"enabled": True})
    project.commit()

    result = project.run()

    assert "high 1" in project.prompts[2] and "low 2" in project.prompts[2]
    assert "Bugs" not in project.read("PLAN.md")
    first = project.events("job_started")[0]["item"]
    assert {e["item"] for e in project.events("notice") if "low 2" in e["text"]} == {first}
    assert "(Complete: Three) was not reviewed: HTTP 401" in result.out.partition("Summary")[2]


@pytest.mark.slow
def test_a_hanging_review_holds_up_no_task_and_the_next_run_picks_it_up(project, api):
    api.replies = [HANG]
    project.plan("- [ ] One\n- [ ] Two\n")
    project.agent(reviewer=api.settings | {"enabled": True, "wait": 0.1})
    project.commit()
    assert "2 commits not reviewed yet" in project.run().out
    stale = project.root / f".git/tui-loop/reviews/{project.git('rev-parse', 'HEAD')}.json"
    record = json.loads(stale.read_text())
    stale.write_text(json.dumps(record | {"time": record["time"] - 25 * 3600}))
    api.replies = [completion(findings(0))]
    project.configure(reviewer=api.settings | {"enabled": True})

    result = project.run()

    assert "(Complete: One): 0 findings" in result.out
    assert "(Complete: Two) was not reviewed within a day" in result.out
    assert not list(stale.parent.iterdir())


def test_a_reviewer_with_no_model_is_bad_input(project):
    project.plan("- [ ] One")
    project.agent()
    project.commit()
    assert "[reviewer]" in project.run("--reviewer", code=2).err
    assert project.sessions == []


@pytest.mark.parametrize(
    ("broken", "why"),
    [
        (HANG, "no reply in"),
        ((429, "slow down"), "HTTP 429"),
        ((200, "<html>"), "not a chat completion"),
        ((200, '{"error": {"message": "no credit"}}'), "no credit"),
        (completion(None), "empty"),
        (completion("Looks good to me!"), "not a list of findings"),
        (completion("{}"), "not a list of findings"),
        (completion(findings(2)[:-30]), "not a list of findings"),
    ],
)
async def test_a_broken_reply_is_retried_and_never_reads_as_clean(api, broken, why, monkeypatch):
    monkeypatch.delenv("OPENROUTER_API_KEY", raising=False)
    timeout = 0.3 if broken is HANG else 60
    table = {"reviewer": api.settings | {"timeout": timeout}, "timeouts": {"backoff": 0.01}}
    endpoint = Endpoint(msgspec.convert(table, Config, dec_hook=lambda _, v: Seconds.parse(v)))
    api.replies = [broken]
    with pytest.raises(NotReviewed, match=why):
        await endpoint.review("x")
    if broken is not HANG:
        api.replies = [broken, broken, completion(f"Here:\n```json\n{findings(1)}\n```\n")]
        assert list(map(str, await endpoint.review("x"))) == ["a.py:1-2: high 0"]
    await endpoint.close()


@pytest.mark.parametrize(
    "reply",
    [
        'Sure [1]! {"findings": [{"file": "a", "description": "d", "severity": "Error"}]} Bye.',
        '[{"file": "a", "description": "d", "severity": "critical", "line": null}, 7, {}]',
    ],
)
def test_a_reply_that_is_slightly_off_keeps_its_good_findings(reply):
    assert [(str(each), each.severity) for each in findings_in(reply)] == [("a: d", "error")]


async def test_a_schema_is_asked_for_until_refused_and_a_retry_says_what_was_wrong(api):
    endpoint = Endpoint(msgspec.convert({"reviewer": api.settings}, Config))
    api.replies = [(400, "no such format"), completion("Fine: []. Bye"), completion(findings(0))]
    assert await endpoint.review("x") == []
    await endpoint.close()
    bodies = [body for _, _, body in api.requests]
    assert ["response_format" in body for body in bodies] == [True, False, False]
    assert not any("temperature" in body for body in bodies)
    assert "not a list of findings" in bodies[2]["messages"][0]["content"]


def test_an_installed_agent_reviews_away_from_the_project(project):
    project.plan("- [ ] One\n")
    project.agent(reviewer={"enabled": True, "cli": "second"})
    project.agent(f"touch stray; echo '{findings(1)}'", name="second")
    project.commit()

    assert "a.py:1-2: high 0" in project.run().text
    assert project.dirty == []


async def test_what_is_sent_is_numbered_bounded_and_free_of_secrets(project):
    padding = "".join(f"        step{n}()\n" for n in range(8))
    python = (
        "import os\n\n\ndef untouched():\n    return 1\n\n\nclass Shop:\n    def other(self):\n"
        f"        pass\n\n    @cached\n    def total(self):\n{padding}        return 1\n"
    )
    c = f"#include <io.h>\n\nint far(void) {{\n}}\n\nint sum(void) {{\n{padding}  return 1;\n}}\n"
    project.write("a.py", python)
    project.write("b.c", c)
    project.write("was.py", f"TOKEN = 'ghp_{'b' * 36}'\n")
    project.commit()
    project.write("a.py", python[:-2] + "2\n")
    project.write("b.c", c.replace("return 1", "return 2"))
    project.write(".env", "PASSWORD=swordfish\n")
    project.write("c.py", f"TOKEN = 'ghp_{'a' * 36}'\n")
    project.write("was.py", "TOKEN = None\n")
    project.write("d.bin", b"\0swordfish")
    for name in ("wx", "x", "y", "z"):
        project.write(f"{name}.py", "value = 1\n" * 5000)
    project.commit()

    sent = await excerpt(Git(project.root), project.git("rev-parse", "HEAD"))

    for wanted in (
        *("    1   import os", "    8   class Shop:", "   12       @cached"),
        *("   22 +         return 2", "      -         return 1"),
        *("    1   #include <io.h>", "    6   int sum(void) {"),
    ):
        assert wanted in sent.text.split("\n")
    for unwanted in ("untouched", "other", "far(", "swordfish", "ghp_", "d.bin"):
        assert unwanted not in sent.text
    assert len(sent.text) <= MOST_CHARACTERS
    assert {".env (looks like a secret)", "c.py (holds a secret)", "z.py (too much)"} < {
        *sent.left_out
    }


async def test_a_bad_address_an_endless_reply_and_a_closed_port_are_named(api, monkeypatch):
    monkeypatch.delenv("OPENROUTER_API_KEY", raising=False)
    with pytest.raises(BadInput, match="http or https address"):
        Endpoint(msgspec.convert({"reviewer": {"model": "m", "base_url": "http://[::1"}}, Config))
    table = {"reviewer": api.settings, "timeouts": {"backoff": 0.01}}
    endpoint = Endpoint(msgspec.convert(table, Config, dec_hook=lambda _, value: Seconds(value)))
    api.replies = [(200, " " * 2**22)]
    with pytest.raises(NotReviewed, match="too long"):
        await endpoint.review("x")
    api.shutdown()
    api.server_close()
    with pytest.raises(NotReviewed, match=r"127\.0\.0\.1 could not be reached"):
        await endpoint.review("x")
    await endpoint.close()


@pytest.mark.slow
def test_a_review_that_cannot_be_made_or_used_is_never_called_clean(project):
    project.plan("- [ ] Chatty\n- [ ] Broken\n- [ ] Grave\n\n```\n")
    project.agent('echo "def $TUI_LOOP_TASK(" > "$TUI_LOOP_TASK.py"')
    reviewer = f"""
        if grep -q Grave.py "$PROMPT"; then echo '{findings(3)}'
        elif grep -q Broken.py "$PROMPT"; then exit 7
        else echo Looks good to me; fi
    """
    project.agent(reviewer, name="second", reviewer={"enabled": True, "cli": "second"})
    project.commit()
    newer = project.write(".git/tui-loop/reviews/newer.json", '{"version": 999}')

    said = project.run().out

    assert "Chatty) was not reviewed" in said and "not a list of findings" in said
    assert "Broken) was not reviewed" in said
    assert "no task could be added" in said and "Close it first" in said
    assert "newer.json" in said and newer.exists()
    assert "Bugs" not in project.read("PLAN.md")
