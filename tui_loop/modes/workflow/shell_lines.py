"""Where a workflow's shell lines run, and what is said when the sandbox is in the way."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path

from tui_loop.config.base import Table
from tui_loop.config.rights import WORKFLOW_COMMANDS
from tui_loop.engine.folders.commands import CommandRunner, was_refused_a_write
from tui_loop.gate.effects import Effects
from tui_loop.gate.git_lines import only_calls_git, only_looks, remote_call
from tui_loop.gate.shell import effects_of
from tui_loop.modes.workflow import push_screening
from tui_loop.modes.workflow.parse import read_workflow
from tui_loop.modes.workflow.step_commits import StepCommits
from tui_loop.process.run import Finished

_PATH_VARIABLES = ("TUI_LOOP_RUN_DIR", "TUI_LOOP_INPUT_FILE", "TUI_LOOP_VALIDATION_FILE")


def _effects(line: str) -> Effects:
    """Read the line apart from any folder or run, so that its text alone decides where it runs."""
    return effects_of(line, Path(os.devnull), dict.fromkeys(_PATH_VARIABLES, os.devnull))


def is_git_line(line: str) -> bool:
    """Return whether a plain run gives the line the person's keys. One that looks needs none."""
    effects = _effects(line)
    return only_calls_git(effects) and not only_looks(effects)


def read_rights(path: Path) -> Table:
    """Return the lines that a workflow's file would run with the person's keys."""
    return {WORKFLOW_COMMANDS: list(filter(is_git_line, read_workflow(path).shell_lines))}


async def run_line(
    runner: CommandRunner,
    item: str,
    line: str,
    *,
    scope: str,
    name: str,
    env: Mapping[str, str],
    commits: StepCommits,
    may_commit: bool = False,
) -> Finished:
    """Run a step or a validation, which messages call `name`."""
    config = runner.run.config
    is_unconfined = line.strip() in map(str.strip, config.sandbox.unconfined_steps)
    if is_unconfined or (is_git_line(line) and not config.requires_sandbox):
        folder = runner.run.scratch.of(runner.git.root / "push-screening").folder
        script = push_screening.write_script(folder, runner.git, commits.push_settings())
        execute = runner.execute_unconfined if is_unconfined else runner.execute_git_line
        finished = await execute(item, line, scope, env, script)
        if refusal := push_screening.refusal_in(folder):
            runner.run.notice(f"{name}: {refusal}", "warning", item=item, summary=True, once=True)
        if refusal or is_unconfined:
            return finished
        is_in_the_way = not finished.ok and await runner.git.has_hooks_now()
        told = f"{name} failed. If a hook of git's refused it: those run"
    else:
        finished = await runner.execute(item, line, scope=scope, env=env, may_commit=may_commit)
        # A line can hide a failure, as `git push || true` does. A validation is there to fail.
        call = remote_call(_effects(line))
        has_failed = scope == "step" and not finished.ok
        is_in_the_way = bool(call) or has_failed or was_refused_a_write(finished)
        told = f"{name} ran `{call}`" if call else f"{name} met a failure while it ran"
    if is_in_the_way:
        where = "in the sandbox, without" if config.confines_checks else "without"
        setting = json.dumps([line.strip()], ensure_ascii=False)
        text = (
            f"{told} {where} your keys and variables. If it needs them, set "
            f"unconfined_steps = {setting} under [sandbox] in tui-loop.toml."
        )
        runner.run.notice(text, "warning", item=item, summary=True, once=True)
    return finished
