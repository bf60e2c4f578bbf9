"""`tui-loop supervise`: do a task with a Planner and an Executor."""

from __future__ import annotations

import argparse
import asyncio
import os
import re
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

from tui_loop import limits
from tui_loop.agents.choice import Choice
from tui_loop.agents.claude.backend import Claude
from tui_loop.agents.registry import agent_named
from tui_loop.cli import options
from tui_loop.cli.context import Context, print_json, read_stdin
from tui_loop.cli.launch import launch
from tui_loop.cli.options import DEFAULT_PLAN
from tui_loop.cli.project_rights import warn_if_untrusted
from tui_loop.config.base import Effort
from tui_loop.config.load import load
from tui_loop.config.model import Config
from tui_loop.config.supervise import Role
from tui_loop.engine.job.branch import require_pull_requests
from tui_loop.errors import BadInput, SetupFault
from tui_loop.files import decode, read_file_or_pipe
from tui_loop.modes.supervise import task as tasks
from tui_loop.modes.supervise.main import SuperviseOptions, supervise
from tui_loop.modes.supervise.person import MODES
from tui_loop.modes.supervise.sessions import forget_session
from tui_loop.modes.supervise.task import RoleSession, SupervisedTask
from tui_loop.protocol.traits import Traits
from tui_loop.records import lock
from tui_loop.repo import refs
from tui_loop.repo.git import Git
from tui_loop.text import clean, encodable

_ROLES = ("planner", "executor")
_HOW = 'tui-loop supervise "what to do", or name a file, or pipe it in'


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("task", nargs="*", metavar="TASK", help="what to do: the words, a file, or - for stdin")
    add("--approval", choices=MODES, help="what you are asked to approve (default: review)")
    add("-y", "--yes", action="store_true", help="approve everything without asking")
    add("--max-cycles", type=int, metavar="N", help="pause after N cycles (default: 100)")
    add("--finish", choices=("merge", "pr", "keep"), help="what to do with the branch, unasked")
    add = parser.add_argument_group("the two roles").add_argument
    for role in _ROLES:
        model = Claude.role_models[role]
        add(f"--{role}-cli", metavar="NAME", help=f"the {role.title()}'s agent (default: --cli)")
        add(f"--{role}-model", metavar="NAME", help=f"its model (default for claude: {model})")
        add(f"--{role}-effort", choices=get_args(Effort), help="its effort (default: medium)")
    add = parser.add_argument_group("going on").add_argument
    add("--resume", nargs="?", const="", metavar="ID", help="a task (default: latest unfinished)")
    add("--message", metavar="TEXT", help="tell the Planner this; it reopens a finished task")
    add("--approve", action="store_true", help="approve what is waiting for your approval")
    add("--accept-account", action="store_true", help="go on although the account has changed")
    options.add(parser, *options.COMMITS)


def main(args: argparse.Namespace) -> int:
    _refuse_misuse(args)
    context = Context.of(args)
    git = asyncio.run(_repository(context))
    if args.resume is None:
        task = _new_task(context)
        if task is None:
            return 0
        task.project = str(context.project.relative_to(git.root))
    else:
        task = tasks.find(git.state_dir, args.resume)
        _require_idle(git, task)
        project = git.root / task.project  # older versions stored the whole path
        if project != context.project and project.is_relative_to(git.root):
            context = replace(context, project=project, config=load(project, args.settings))
    context.refuse_in_place()
    amend = partial(_amend, args, context.config)
    amend(task)  # a wrong name is bad input, and nothing should be started
    if task.finish == "pr":
        asyncio.run(require_pull_requests(git, may_push=args.settings.get("push") is not False))
    if args.dry_run:
        warn_if_untrusted(context)
        return _describe(context, task)
    # The command line's message must count once: a stored task is read again under its lock.
    task.messages = []
    mode = partial(supervise, task=task, options=SuperviseOptions(amend, args.approve))
    traits = Traits(is_open_ended=True, has_approval_modes=True)
    return launch(context, "supervise", task.title, mode, traits, exclusive=False)


def _refuse_misuse(args: argparse.Namespace) -> None:
    if args.yes and args.approval not in (None, "auto"):
        raise BadInput(f"--yes asks nothing, and --approval {args.approval} asks. Leave one out.")
    if args.max_cycles is not None and args.max_cycles < 1:
        raise BadInput(f"--max-cycles must be at least 1, not {args.max_cycles}.")
    if args.message is not None and not args.message.strip():
        raise BadInput("--message is empty. Say something, or leave it out.")
    if args.resume is not None and args.task:
        raise BadInput('A resumed task keeps its text. To add to it, use --message "...".')
    for name in ("message", "approve", "accept_account"):
        if args.resume is None and getattr(args, name):
            raise BadInput(f"--{name.replace('_', '-')} is for a task under way. Add --resume.")


async def _repository(context: Context) -> Git:
    git = await Git.find(context.project) if context.project.is_dir() else None
    if git is None or not (await refs.resolve(git, "HEAD")):
        raise SetupFault(
            f"A supervised task branches from your last commit, and {context.project} has none. "
            "Make one: git init && git add -A && git commit --allow-empty -m 'Start'"
        )
    return git


def _require_idle(git: Git, task: SupervisedTask) -> None:
    if other := lock.holder(tasks.folder_of(git.state_dir, task.id) / tasks.LOCK):
        raise SetupFault(
            f"The task {task.id} is running, as pid {other['pid']}. Use its screen, or stop it "
            f"with 'kill {other['pid']}'."
        )


def _new_task(context: Context) -> SupervisedTask | None:
    """Return a new task from the arguments or the dialog; None if the person closes the dialog."""
    args, config = context.args, context.config
    text = _given_text(args)
    planner, executor = (
        RoleSession(role, _default_choice(config, role, _flag(args, role, "cli")))
        for role in _ROLES
    )
    task = SupervisedTask(
        "", text or "", str(context.project), config.supervise.approval, planner, executor
    )
    if text is None and context.wants_screen and not args.dry_run:
        from tui_loop.ui.tui.task_dialog import Form, ask_for_task

        _amend(args, config, task)
        blank = Form("", planner.choice, executor.choice, task.approval)
        form = ask_for_task(config.screen, context.project, blank)
        if form is None:
            return None
        task.text, planner.choice, executor.choice = form.text, form.planner, form.executor
        args.planner_model, args.executor_model = form.planner.model, form.executor.model
        args.approval = form.approval
    task.text = encodable(task.text).replace("\r\n", "\n").strip()
    if not task.text:
        raise BadInput(f"There is no task. Give one: {_HOW}.")
    limits.REQUEST.require(len(task.text), "The task")
    if "\0" in task.text:
        raise BadInput("The task must be text, but it has a zero byte. Save it as UTF-8.")
    return task


def _given_text(args: argparse.Namespace) -> str | None:
    words = " ".join(args.task)
    if words == "-" or (not args.task and args.file == DEFAULT_PLAN):
        is_piped = sys.stdin is not None and (words == "-" or not sys.stdin.isatty())
        return decode(read_stdin(limits.REQUEST)) if is_piped else None
    path = os.path.expanduser(words if args.task else args.file)
    if os.path.exists(path) and not os.path.isdir(path):
        return decode(read_file_or_pipe(Path(path), limits.REQUEST))
    if not args.task or re.fullmatch(r"\S+\.(md|txt|rst)|[.~]*/\S*", words):
        raise BadInput(f"There is no file {path}. Check the path, or give the task in words.")
    return words


def _flag(args: argparse.Namespace, role: str, key: str) -> str | None:
    """Return the flag's value for a role.

    Plain --cli is for both roles, and --model for the Executor.
    """
    shared = args.settings.get(key) if key == "cli" or role == "executor" else None
    given: str | None = getattr(args, f"{role}_{key}") or shared
    return given


def _default_choice(config: Config, role: str, cli: str | None) -> Choice:
    settings: Role = getattr(config.supervise, role)
    configured = settings.cli or config.cli
    cli = cli or configured
    agent = agent_named(cli, config)
    usual = agent.role_models.get(role) or (config.model if cli == config.cli else None)
    return Choice(cli, (settings.model if cli == configured else None) or usual, settings.effort)


def _amend(args: argparse.Namespace, config: Config, task: SupervisedTask) -> None:
    """Apply the flags to a saved task, which otherwise keeps its settings from run to run."""
    for role_session in (task.planner, task.executor):
        cli, model, effort = (
            _flag(args, role_session.role, key) for key in ("cli", "model", "effort")
        )
        if cli and cli != role_session.choice.cli:
            role_session.choice = _default_choice(config, role_session.role, cli)
            forget_session(role_session)
        agent_named(role_session.choice.cli, config)
        old = role_session.choice
        role_session.choice = Choice(old.cli, model or old.model, effort or old.effort)
    task.approval = args.approval or ("auto" if args.yes else task.approval)
    task.yes = args.yes or (task.yes and not args.approval)
    task.finish = args.finish or task.finish
    task.max_cycles = args.max_cycles or task.max_cycles
    if args.message:
        task.messages.append(encodable(args.message.strip()))
    if args.accept_account:
        task.accounts = {}


def _describe(context: Context, task: SupervisedTask) -> int:
    facts = {
        "id": task.id or None,
        "task": task.text,
        "planner": f"{task.planner.choice}, {task.planner.choice.effort} effort",
        "executor": f"{task.executor.choice}, {task.executor.choice.effort} effort",
        "approval": task.approval,
        "cycles": len(task.cycles),
        "max_cycles": task.max_cycles or context.config.supervise.max_cycles,
        "next": task.step,
    }
    if context.args.json:
        print_json(facts)
    else:
        for key, value in facts.items():
            if value:
                print(clean(f"{key.replace('_', ' ').capitalize()}: {value}"))
    return 0
