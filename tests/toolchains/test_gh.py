"""Each call of `gh` is held against the real gh's own help. Only `--help` is ever run."""

import asyncio
import inspect
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tui_loop.repo import github
from tui_loop.repo.git import Git

ADDRESS = "https://github.invalid/team/project"
CALLS = {
    "create_private_repository": {},
    "pull_requests_from": {"branch": "night"},
    "create_pull_request": {"branch": "b", "base": "a", "title": "T", "body": "", "draft": True},
    "set_body": {"url": ADDRESS, "body": ""},
    "mark_ready": {"url": ADDRESS},
    "mark_draft": {"url": ADDRESS},
    "open_issues": {"labels": ["bug"]},
    "pull_request_with_jobs": {"branch": "night"},
    "failure_log": {"job": github.CiJob(details_url=f"{ADDRESS}/actions/runs/1/job/2")},
    "review_threads": {"number": 1},
}


class Heard(Exception):
    pass


def words_of(name, monkeypatch):
    async def hear(git, *words, stdin=""):
        raise Heard(*words)

    monkeypatch.setattr(github, "_gh", hear)
    with pytest.raises(Heard) as heard:
        asyncio.run(getattr(github, name)(Git(Path("project")), **CALLS[name]))
    return list(heard.value.args)


def help_of(command, home):
    if not (program := shutil.which("gh")):
        pytest.skip("gh is not installed")
    env = {"HOME": str(home), "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0"}
    return subprocess.check_output([program, *command, "--help"], env=env, cwd=home, text=True)


def test_every_call_is_listed():
    calls = dict(inspect.getmembers(github, inspect.iscoroutinefunction))
    ours = {name for name, call in calls.items() if call.__module__ == github.__name__}
    assert {name for name in ours if name[0] != "_"} == set(CALLS)


@pytest.mark.parametrize("name", CALLS)
def test_the_help_knows_each_word(name, monkeypatch, tmp_path):
    words = words_of(name, monkeypatch)
    command = words[:1] if words[0] == "api" else words[:2]
    text, rest = help_of(command, tmp_path), words[len(command) :]
    usage = re.search(rf"USAGE\n\s+gh {' '.join(command)} (.*)", text)
    assert usage
    while rest:
        flag, has_value, value = rest.pop(0).partition("=")
        if flag[0] != "-":
            assert "<" in usage[1], f"it takes no argument such as {flag}"
            continue
        row = re.search(rf"(?m)^ +(?:-\w, )?{flag}(?:, --[\w-]+)?( \S+)?  +(.*)", text)
        assert row, f"no {flag}"
        value = rest.pop(0) if row[1] and not has_value else value
        assert bool(value) == bool(row[1]), f"{flag} and its value"
        if choices := re.search(r"\{(.*\|.*)\}", row[2]):
            assert value in choices[1].split("|")
        if flag == "--json" and "JSON FIELDS" in text:  # an old gh's help does not list them
            known = text.partition("JSON FIELDS")[2].partition("\n\n")[0]
            assert set(value.split(",")) <= set(re.findall(r"\w+", known))
        for placeholder in re.findall(r"\{\w+\}$", value):
            assert placeholder in text
