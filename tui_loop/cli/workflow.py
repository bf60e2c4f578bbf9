"""`tui-loop workflow`: its commands, and those of them that run nothing."""

from __future__ import annotations

import argparse
import shlex
from datetime import datetime

import msgspec

from tui_loop import errors
from tui_loop.cli import options
from tui_loop.cli.context import Context, print_json, print_text
from tui_loop.cli.status import state_dir
from tui_loop.cli.workflow_files import context_of, draw, read
from tui_loop.errors import BadInput
from tui_loop.modes.workflow import library
from tui_loop.modes.workflow import manifest as manifests
from tui_loop.modes.workflow.manifest import Manifest
from tui_loop.modes.workflow.parse import read_workflow
from tui_loop.text import clean, plural

_NAME = "a workflow's name, or the path of its file"
_RUN = "a run's id or folder, or a workflow's id (default: the latest run)"
_UNTIL = "stop after this phase"
_RESUME = "go on with a run (default: the latest unfinished)"
_APPROVE = "approve the phase that is waiting"
_YES = "approve every phase without asking"


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", title="commands", metavar="COMMAND")

    def action(name: str, summary: str, arguments: str = "") -> argparse.ArgumentParser:
        prog = f"tui-loop workflow {name}"
        usage = f"{prog} {arguments}[options]"
        return actions.add_parser(
            name, prog=prog, usage=usage, help=summary, description=summary, allow_abbrev=False
        )

    action("init", f"copy the built-in workflows to {library.OWN}/, to edit")
    action("list", "list the workflows that can run here")
    action("show", "draw a workflow's phases and routes", "NAME ").add_argument(
        "name", metavar="NAME", help=_NAME
    )
    run = action("run", "run a workflow", "NAME [TEXT] [-i FILE] [--until PHASE] ")
    run.add_argument("name", metavar="NAME", help=_NAME)
    # With nargs="?", argparse would not take TEXT after an option.
    run.add_argument("text", metavar="TEXT", help="the input; - reads stdin").required = False
    run.add_argument("-i", "--input-file", metavar="FILE", help="read the input from this file")
    run.add_argument("--until", metavar="PHASE", help=_UNTIL)
    action("status", "show how far a run got", "[RUN] ").add_argument(
        "run", metavar="RUN", nargs="?", help=_RUN
    )
    resume = action("resume", "go on with a run, repeating no finished phase", "[RUN] ")
    resume.add_argument("run", metavar="RUN", nargs="?", help=_RUN)
    resume.add_argument("--until", metavar="PHASE", help=_UNTIL)
    for each in (parser, run):
        each.add_argument("--resume", nargs="?", const="", metavar="RUN", help=_RESUME)
    for each in (parser, run, resume):
        each.add_argument("--approve", action="store_true", help=_APPROVE)
        each.add_argument("-y", "--yes", action="store_true", help=_YES)
    parser.set_defaults(run=None, until=None, name=None)
    for each in (parser, run, resume):
        options.add(each, *options.COMMITS, "--fallback-cli", "--in-place")
    options.add(actions.choices["init"], "--file", "--json", "--dry-run")
    options.add(actions.choices["list"], "--file", "--json")
    options.add(actions.choices["show"], "--file", "--json", "--cli", "--model")
    options.add(actions.choices["status"], "--file", "--json")


def main(args: argparse.Namespace) -> int:
    context = context_of(args)
    resumes = args.action == "resume" or args.resume is not None
    if args.action is None and not resumes and args.settings:
        raise BadInput("Flags that change a setting are for a run. Add 'run NAME' or --resume.")
    if args.approve and not resumes:
        raise BadInput("--approve is for a run under way. Add --resume, or use --yes.")
    if resumes or args.action == "run":
        from tui_loop.cli import workflow_run

        return (workflow_run.resume if resumes else workflow_run.start)(context)
    return {"init": _init, "show": _show, "status": _status}.get(args.action, _list)(context)


def _show(context: Context) -> int:
    return draw(context, read(context, library.locate(context.project, context.args.name)))


def _init(context: Context) -> int:
    args = context.args
    files = library.copy_built_ins(context.project, write=not args.dry_run)
    if args.json:
        print_json({str(path): is_new for path, is_new in files.items()})
        return errors.OK
    verb = "Would write" if args.dry_run else "Wrote"
    for path, is_new in files.items():
        print(f"{verb} {path}" if is_new else f"Kept {path}")
    print('Next: edit them, or try: tui-loop workflow run fix "what goes wrong"')
    return errors.OK


def _list(context: Context) -> int:
    rows = []
    for name, (path, *_) in library.available(context.project).items():
        row = {"name": name, "source": library.origin(path, context.project), "error": ""}
        try:
            workflow = read_workflow(library.locate(context.project, name))
            phases = ", ".join(phase.id for phase in workflow.reachable())
            row["description"] = workflow.description or f"{workflow.name}: {phases}"
        except BadInput as error:
            row |= {"description": f"INVALID: see 'workflow show {name}'", "error": str(error)}
        rows.append(row)
    if context.args.json:
        print_json(rows)
        return errors.OK
    width = max(len(row["name"]) for row in rows)
    for row in rows:
        print(clean(f"{row['name']:{width}}  {row['description']} ({row['source']})"))
    return errors.OK


def _status(context: Context) -> int:
    state = state_dir(context, learns_secrets=True)
    manifest = manifests.find(state or context.project / ".git/tui-loop", context.args.run)
    if not (state and manifest):
        print_json(None) if context.args.json else print("No workflow has run here.")
        return errors.OK
    status: str = manifest.status
    if status == "running" and not manifests.is_running(state, manifest):
        status = "killed"
    if context.args.json:
        print_json(msgspec.to_builtins(manifest) | {"status": status})
    else:
        print_text("\n".join(_status_lines(manifest, status)))
    return errors.OK


def _status_lines(manifest: Manifest, status: str) -> list[str]:
    if status == "completed" and manifest.can_resume:
        status = "stopped, as --until asked"
    began = datetime.fromisoformat(manifest.started_at).astimezone()
    lines = [f"Workflow {manifest.workflow_id}, started {began:%Y-%m-%d %H:%M}: {status}"]
    for each in manifest.phase_runs:
        glyph = {"converged": "✓", "exhausted": "✗"}.get(each.outcome, "-")
        facts = [each.outcome, plural(each.iteration, "iteration"), (each.commit or "")[:7]]
        lines.append(f"  {glyph} {each.phase_id} ({', '.join(filter(None, facts))})")
    lines += filter(None, [manifest.failure_reason])
    if manifest.awaits_approval:
        lines.append(f"Waiting for your approval of: {manifest.phase_runs[-1].phase_id}")
    elif manifest.next_phase:
        lines.append(f"{'Now' if status == 'running' else 'Next'}: {manifest.next_phase}")
    lines.append(f"Run folder: {manifest.folder}")
    if manifest.can_resume and status != "running":
        lines.append(f"To go on: tui-loop workflow resume {shlex.quote(manifest.id)}")
    return lines
