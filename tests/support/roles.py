"""Scripting a supervised task."""

import json
import sys
from pathlib import Path

HANDOFF = {
    "task_restatement": "Keep greeting",
    "done_so_far": ["the heron is drawn"],
    **{key: [] for key in ("remaining", "decisions", "constraints", "open_problems", "key_files")},
}


def decision(status, **fields):
    return {"status": status, "reasoning_summary": "It is what the task needs next.", **fields}


def report(status="ok", summary="Did it.", **fields):
    tests = {"ran": True, "passed": 3}
    usual = {"changed_files": [], "tests": tests, "problems": []}
    return {"status": status, "summary": summary, **usual, **fields}


def instruct(text, **turn):
    return {"answer": decision("continue", next_instruction=text), **turn}


def finish(text="All is greeted."):
    return {"answer": decision("done", final_report=text)}


def writes(path, content="fine\n", **turn):
    return {"write": {path: content}, "answer": report(), **turn}


class Roles:
    """Puts role_agent.py in place of `claude`, in a project with one commit."""

    def __init__(self, project, planner, executor=(), approval="auto", **settings):
        self.project, folder = project, project.outside
        (folder / "planner.json").write_text(json.dumps(planner))
        (folder / "executor.json").write_text(json.dumps(executor))
        (folder / "calls").touch()
        self.sign_in("first@localhost")
        agent = Path(__file__).with_name("role_agent.py")
        project.tool(
            "claude",
            f"""
            case $1 in
            --version) echo 2.1.358 ;;
            auth) cat {folder}/account ;;
            *) exec {sys.executable} -I -S {agent} {folder} "$@" ;;
            esac
            """,
        )
        usual = {"checks": ["! grep -rn BROKEN --include=*.txt ."]}
        project.configure(**usual | {"supervise": {"approval": approval}} | settings)
        project.commit()

    def sign_in(self, email):
        status = {"loggedIn": True, "email": email}
        (self.project.outside / "account").write_text(json.dumps(status))

    def calls(self, role=None):
        lines = (self.project.outside / "calls").read_text().split("\n")[:-1]
        return [call for call in map(json.loads, lines) if role in (None, call["role"])]

    def prompts(self, role):
        return [call["prompt"] for call in self.calls(role)]


def branch_of(project):
    return project.git("for-each-ref", "--format=%(refname:short)", "refs/heads/tui-loop/")


def commits_of(project):
    return project.git("log", "--reverse", "--format=%s", f"main..{branch_of(project)}").split("\n")
