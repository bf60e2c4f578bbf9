"""A bash agent that plays a different part in each role, and the verdicts that it gives."""

import json
import shlex
import textwrap

from tests.support.project import HONEST


def say(**answer):
    return f"printf '%s\\n' {shlex.quote(json.dumps(answer))}"


APPROVE = say(approved=True, problems=[], reason="The task asks for it.")
APPROVED = f'if [ "$TUI_LOOP_ROLE" = judge ]; then {APPROVE}; else {HONEST}; fi'


def cast(project, settings=None, **parts):
    """`parts` are bash scripts, by role. Each session adds its role to `roles(project)`."""
    cases = "".join(f"{role})\n{textwrap.dedent(part)}\n;;\n" for role, part in parts.items())
    script = f'echo "$TUI_LOOP_ROLE" >> "$OUT/roles"\ncase "$TUI_LOOP_ROLE" in\n{cases}esac\n'
    project.agent(script, **(settings or {}))


def roles(project):
    path = project.outside / "roles"
    return path.read_text().split() if path.exists() else []


def prompts_of(project, role):
    pairs = zip(roles(project), project.prompts, strict=True)
    return [prompt for each, prompt in pairs if each == role]


def finding(title, file="calc.py", line=2):
    return {"file": file, "line": line, "title": title, "severity": "high", "description": "Why."}
