"""What every command starts from: the plan's path, the project's folder, and the config."""

from __future__ import annotations

import argparse
import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from tui_loop import limits
from tui_loop.cli.project_folder import project_of
from tui_loop.config.load import load
from tui_loop.config.model import Config
from tui_loop.errors import BadInput
from tui_loop.files import as_on_disk
from tui_loop.secret_filter import mask, mask_data
from tui_loop.text import clean, encodable

if TYPE_CHECKING:  # `attach` needs none of this before its first paint
    from tui_loop.engine.run.own_branch import OwnBranch
    from tui_loop.plan.file import PlanFile
    from tui_loop.plan.model import Plan


@dataclass(frozen=True, slots=True)
class Context:
    args: argparse.Namespace
    plan_path: Path
    project: Path
    config: Config
    own_branch: OwnBranch | None = None  # with one, the two paths are in its worktree

    @classmethod
    def of(cls, args: argparse.Namespace) -> Context:
        found = cls.without_config(args)
        return replace(found, config=load(found.project, args.settings))

    @classmethod
    def without_config(cls, args: argparse.Namespace) -> Context:
        """Return the context with default settings, so that a broken config file stops nothing."""
        plan = Path(os.path.abspath(os.path.expanduser(args.file)))
        plan = as_on_disk(plan.parent.resolve() / plan.name)
        return cls(args, plan, project_of(plan), Config())

    @property
    def persons_project(self) -> Path:
        """The project's folder in the person's checkout, where its runs are on record."""
        return self.own_branch.checkout.project if self.own_branch else self.project

    def bug_list(self) -> PlanFile | None:
        """Return the checkout's BUGS.md, if it is a list of boxes."""
        from tui_loop.plan.queue import bug_list

        plan = self.own_branch.persons_plan if self.own_branch else self.plan_path
        return bug_list(self.persons_project, plan, self.config.plan)

    @property
    def wants_screen(self) -> bool:
        if self.args.no_tui or self.args.json or os.environ.get("TERM") == "dumb":
            return False
        return sys.stdout.isatty() and sys.stdin is not None and sys.stdin.isatty()

    def require_plans_folder(self) -> None:
        """Raise BadInput for a slip in --file, which would otherwise pick the current project."""
        folder = self.plan_path.parent
        if not folder.is_dir():
            raise BadInput(f"There is no folder {folder}. Check the path given to --file.")

    def refuse_in_place(self) -> None:
        """Raise BadInput if the config asks for in_place, which this command cannot do."""
        if self.config.in_place:
            raise BadInput(
                f"{self.args.command} always works in a worktree. Take 'in_place' out of your "
                "settings."
            )

    def plan(self) -> PlanFile:
        """Return the plan file. Raises if it cannot be read, or has no tasks."""
        from tui_loop.plan.file import PlanFile

        file = PlanFile(self.plan_path, self.config.plan)
        file.require_runnable()
        return file

    def require_known_names(self, plan: Plan) -> None:
        """Raise BadInput if the plan or the config names an unknown action or agent."""
        from tui_loop.plan import actions

        config = self.config
        actions.require_known(plan, self.plan_path)
        named = {config.cli: "", config.fallback_cli: "", config.judge_cli: ""}
        for task in plan.tasks:
            if task.tags and task.state != "done" and (name := task.tag("CLI")):
                named.setdefault(name, f"{self.plan_path}, line {task.line}: ")
        for name, where in named.items():
            if name not in (None, "claude", "codex", *config.agents):
                from tui_loop.agents.registry import agent_named

                try:
                    agent_named(name or "", config)
                except BadInput as error:
                    raise BadInput(f"{where}{error}") from None


def read_stdin(limit: limits.Limit) -> bytes:
    """Take a command's input from a pipe. The person at the terminal can then still be asked."""
    data = limits.read_stream(sys.stdin.buffer, limit, "The text on stdin") if sys.stdin else b""
    listen_to_terminal()
    return data


def listen_to_terminal() -> None:
    # By its own name, since macOS cannot wait on /dev/tty.
    for descriptor in filter(os.isatty, (1, 2)):
        with suppress(OSError):
            if not os.isatty(0):
                terminal = os.open(os.ttyname(descriptor), os.O_RDWR | os.O_NOCTTY)
                os.dup2(terminal, 0)
                os.close(terminal)


async def learn_secrets_of(project: Path) -> None:
    """Tell the filter of a project's secrets, in a command that shows a run but is not the run."""
    from tui_loop.repo.git import Git
    from tui_loop.repo.secret_files import learn_secrets

    settings: dict[str, str] = {}
    with suppress(BadInput):  # a broken config must not hide a run
        settings = load(project).env.set
    if project.is_dir():
        await learn_secrets(await Git.find_or_do_without(project), settings)


def print_text(text: str, stream: TextIO | None = None) -> None:
    """Print text that may hold the words of an agent, a check or the plan."""
    print(mask(clean(text)), file=stream)


def print_json(value: object) -> None:
    text = encodable(json.dumps(mask_data(value), ensure_ascii=False))
    sys.stdout.buffer.write(text.encode() + b"\n")
