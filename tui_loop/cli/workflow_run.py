"""`tui-loop workflow run` and `resume`. Bad input is refused before anything starts."""

from __future__ import annotations

import select
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from tui_loop import errors, limits
from tui_loop.cli.context import Context, read_stdin
from tui_loop.cli.launch import launch
from tui_loop.cli.project_rights import warn_if_untrusted
from tui_loop.cli.status import state_dir
from tui_loop.cli.workflow_agents import with_installed_agents
from tui_loop.cli.workflow_files import context_of, draw, read, warn
from tui_loop.cli.workflow_rights import workflow_files
from tui_loop.errors import BadInput, Stop
from tui_loop.files import decode, read_file, read_file_or_pipe
from tui_loop.modes.workflow import library
from tui_loop.modes.workflow import manifest as manifests
from tui_loop.modes.workflow.main import Order, run_workflow, short_title
from tui_loop.modes.workflow.model import Workflow
from tui_loop.modes.workflow.parse import read_workflow
from tui_loop.modes.workflow.references import no_such_phase
from tui_loop.protocol.traits import Traits
from tui_loop.records.settings_files import SettingsFile

_LASTING = ("cli", "model", "push", "in_place")  # flags that a resumed run keeps
_WAIT_FOR_UNUSED_INPUT = 0.2  # seconds; a CI job's stdin may be a pipe that never ends


def start(context: Context) -> int:
    args = context.args
    workflow = read(context, library.locate(context.project, args.name))
    _check_until(workflow, args.until, workflow.entry)
    if args.dry_run:
        if args.input_file not in (None, "-"):
            _from_file(args.input_file)
        warn_if_untrusted(context, _files_with_rights(context, workflow))
        return draw(context, workflow, workflow.entry)
    text = _input(context, workflow)
    if not text.strip():
        text = workflow.default_input
    if not text and workflow.uses_input:
        raise BadInput(
            f"The workflow '{args.name}' needs input. Give it as TEXT, with -i FILE, or on stdin."
        )
    return _launch(context, Order(workflow, text, None, args.until))


def resume(context: Context) -> int:
    args, state = context.args, state_dir(context)
    if getattr(args, "text", None) or getattr(args, "input_file", None):
        raise BadInput("A resumed run keeps its input. Leave out the input, or --resume.")
    manifest = _to_resume(context, state) if state else None
    if manifest is None:
        raise BadInput("No workflow has run here. Start one with 'tui-loop workflow run NAME'.")
    if not manifest.can_resume:
        said = f"The run {manifest.id} has reached its end, so there is nothing to resume."
        if manifest.status == "failed":
            raise Stop(f"{said} {manifest.failure_reason}")
        print(said, file=sys.stderr if args.json else sys.stdout)
        return errors.OK
    if "cli" in args.settings:
        manifest.flags.pop("model", None)
    args.settings = manifest.flags | args.settings
    context = context_of(args)
    path = Path(manifest.workflow_file)
    workflow = read(context, path if path.is_file() else library.locate(context.project, path.stem))
    waiting = manifest.phase_runs[-1].phase_id if manifest.awaits_approval else None
    for name in filter(None, (waiting, manifest.next_phase)):
        if name not in workflow.phases:
            raise BadInput(
                f"{workflow.path}: the run stopped at '{name}', and that phase is gone. Put it "
                "back, or start a new run."
            )
    upcoming = waiting or manifest.next_phase or workflow.entry
    _check_until(workflow, args.until, upcoming)
    if args.dry_run:
        warn_if_untrusted(context, _files_with_rights(context, workflow))
        return draw(context, workflow, manifest.next_phase)
    text = decode(read_file(manifest.input_file))
    return _launch(context, Order(workflow, text, manifest.id, args.until))


def _to_resume(context: Context, state: Path) -> manifests.Manifest | None:
    args = context.args
    if args.resume != "":
        return manifests.find(state, args.resume or args.run)
    named = args.name and read_workflow(library.locate(context.project, args.name)).id
    found = manifests.latest_unfinished(state, named)
    if named and not found:
        raise BadInput(f"The workflow '{args.name}' has not run here. Leave out --resume.")
    return found


def _launch(context: Context, order: Order) -> int:
    args = context.args
    flags = {key: value for key, value in args.settings.items() if key in _LASTING}
    workflow = with_installed_agents(context, order.workflow)
    order = replace(order, workflow=workflow, flags=flags, approve=args.approve, yes=args.yes)
    mode = partial(run_workflow, order=order)
    ours = workflow.choice()  # so that the run is announced with the agent that it uses
    config = msgspec.structs.replace(context.config, cli=ours.cli, model=ours.model)
    context = replace(context, config=config)
    title = ": ".join(filter(None, (workflow.name, short_title(order.text))))
    traits = Traits(children_share_history=True, series_folder="workflows")
    files = _files_with_rights(context, workflow)
    return launch(
        context, "workflow", title, mode, traits, needs_git=workflow.commits, more_files=files
    )


def _files_with_rights(context: Context, workflow: Workflow) -> list[SettingsFile]:
    if context.config.requires_sandbox:  # no line has the person's keys then
        return []
    return workflow_files(context.project, workflow.path)


def _check_until(workflow: Workflow, until: str | None, start: str) -> None:
    if until is None:
        return
    if until not in workflow.phases:
        raise BadInput(f"{workflow.path}: --until: {no_such_phase(workflow, until)}")
    if all(phase.id != until for phase in workflow.reachable(start)):
        raise BadInput(f"{workflow.path}: --until: no route leads from '{start}' to '{until}'.")


def _input(context: Context, workflow: Workflow) -> str:
    args = context.args
    if args.input_file and args.text not in (None, "-"):
        warn("both TEXT and -i were given; the file is the input.")
    if args.input_file not in (None, "-"):
        return _from_file(args.input_file)
    if "-" in (args.text, args.input_file):
        return _from_stdin()
    if args.text is not None:
        return str(args.text)
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    needed = workflow.uses_input and not workflow.default_input
    is_ready = select.select([0], [], [], None if needed else _WAIT_FOR_UNUSED_INPUT)[0]
    return _from_stdin() if is_ready else ""


def _from_file(name: str) -> str:
    try:
        return decode(read_file_or_pipe(Path(name).expanduser(), limits.WORKFLOW_INPUT))
    except OSError as error:
        raise BadInput(f"The input file {name} cannot be read: {error.strerror}.") from None


def _from_stdin() -> str:
    return decode(read_stdin(limits.WORKFLOW_INPUT)).strip()
