"""`tui-loop init`: a starter plan and config. Nothing is overwritten."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

import tomli_w

from tui_loop.checks.detect import missing_program, with_project_tools
from tui_loop.checks.propose import ProposedSettings, propose
from tui_loop.cli import options
from tui_loop.cli.context import Context, print_json
from tui_loop.config.load import PROJECT_FILE
from tui_loop.files import read_file
from tui_loop.plan.starter import starter_plan
from tui_loop.repo.code_files import is_code
from tui_loop.text import one_line

_NO_CHECKS = """\
# None were found. Each task looks again; until there are some, work is committed unchecked.
# checks = ["make test"]
"""
_NO_SETUP = '# setup = "npm install"\n'
_AUDIT_SCOPE = """
# The audit after a finished plan reads only the files that tasks changed. "project" reads all.
audit_scope = "plan"
"""
_CONFIG = """\
# Settings for tui-loop. Flags override them.

# Work is committed only when all of these shell lines pass.
{checks}
# Installs the dependencies: at the start, and when a manifest changes.
{setup}
# A task that fails is marked, and the run goes on with the tasks that do not need it.
keep_going = true

# The session proposes each commit's subject, in the style of the project's log.
commit_subject = "{{subject}}"
{audit}
# cli = "claude"             # or "codex", "opencode", "copilot"
# model = "sonnet"
# fallback_model = "opus"    # starts afresh when the retries run out

# [permissions]
# allow = ["Bash(npm run lint:*)"]
"""
_CI_TEMPLATES = Path(__file__).with_name("ci")
_CI_FILES = {
    "github": {
        ".github/workflows/tui-loop.yml": "github.yml",
        ".github/actions/tui-loop/action.yml": "action.yml",
    },
    "gitlab": {".gitlab/tui-loop.yml": "gitlab.yml"},
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--telegram", action="store_true", help="instead, connect a Telegram bot for approvals"
    )
    parser.add_argument(
        "--ci", choices=("github", "gitlab"), help="instead, write CI files that run a backlog"
    )
    options.add(parser, "--file", "--json", "--dry-run")


def main(args: argparse.Namespace) -> int:
    context = Context.of(args)
    if args.ci:
        return _write_ci(context)
    if args.telegram:
        from tui_loop.cli.init_telegram import set_up

        return set_up(args)
    settings = _propose(context)
    written = write_starters(context, settings)
    if args.json:
        print_json({str(path): is_new for path, is_new in written.items()})
        return 0
    for path, is_new in written.items():
        verb = "Would write" if args.dry_run else "Wrote"
        print(f"{verb} {path}" if is_new else f"Kept {path}, which is already there")
    if written[context.project / PROJECT_FILE]:
        _describe(settings, context.project)
    print(f"Next: put your tasks in {context.plan_path.name}, and read {PROJECT_FILE}.")
    print("'tui-loop doctor --rehearse' tries the checks, and 'tui-loop' runs the plan.")
    return 0


def _propose(context: Context) -> ProposedSettings:
    project = context.project
    is_wanted = project.is_dir() and not (project / PROJECT_FILE).exists()
    return propose(project, context.config) if is_wanted else ProposedSettings()


def _describe(settings: ProposedSettings, project: Path) -> None:
    for check in settings.checks:
        print(f"  Check: {one_line(check.line, 200)}  (from {one_line(check.source)})")
    if settings.setup:
        print(f"  Setup: {one_line(settings.setup, 300)}")
    for note in settings.notes:
        print(f"  {one_line(note, 400)}")
    runs_tests = any("test" in check.purpose.kinds for check in settings.checks)
    if not runs_tests and (settings.checks or _has_code(project)):
        print(
            "  Warning: no check is known to run tests, so broken work could be committed. Add "
            f"your test command to 'checks' in {PROJECT_FILE}."
        )
    path = with_project_tools(project, os.environ.get("PATH", os.defpath))
    lines = [*(check.line for check in settings.checks), settings.setup or ""]
    for program in dict.fromkeys(missing_program(line, project, path) for line in lines):
        if program and program not in (settings.setup or "").split()[1:]:
            print(f"  '{one_line(program)}' was not found. A run needs it, from you or from setup.")


def _has_code(project: Path) -> bool:
    """Return whether the folder holds more than prose and hidden files."""
    for _, folders, files in os.walk(project):
        folders[:] = [name for name in folders if not name.startswith(".")]
        if any(is_code(name) and not name.startswith(".") for name in files):
            return True
    return False


def _config_text(settings: ProposedSettings, project: Path) -> str:
    def value(text: str) -> str:
        return tomli_w.dumps({"v": text}).removeprefix("v = ").rstrip()

    rows = "".join(f"    {value(c.line)},  # from {one_line(c.source)}\n" for c in settings.checks)
    notes = "".join(f"# {one_line(note, 400)}\n" for note in settings.notes)
    return _CONFIG.format(
        checks=(f"checks = [\n{rows}]\n" if rows else _NO_CHECKS) + notes,
        setup=f"setup = {value(settings.setup)}\n" if settings.setup else _NO_SETUP,
        audit=_AUDIT_SCOPE if _has_code(project) else "",
    )


def write_starters(context: Context, settings: ProposedSettings) -> dict[Path, bool]:
    """Write the files that are missing. Returns each file, and whether it is new."""
    contents = {
        context.plan_path: starter_plan(context.project.name),
        context.project / PROJECT_FILE: _config_text(settings, context.project),
    }
    written = {path: not (path.exists() or path.is_symlink()) for path in contents}
    for path, text in contents.items():
        if written[path] and not context.args.dry_run:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8", errors="replace") as file:
                file.write(text)
    return written


def _write_ci(context: Context) -> int:
    """Write the files that run a backlog on a forge's own runners."""
    from tui_loop.cli.import_tasks import repository_of  # it loads the engine

    args, root, written = context.args, repository_of(context).root, {}
    for name, template in _CI_FILES[args.ci].items():
        path = root / name
        written[path] = not (path.exists() or path.is_symlink())
        if written[path] and not args.dry_run:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(read_file(_CI_TEMPLATES / template))
    if args.json:
        print_json({str(path): is_new for path, is_new in written.items()})
        return 0
    verb = "Would write" if args.dry_run else "Wrote"
    for path, is_new in written.items():
        print(f"{verb} {path}" if is_new else f"Kept {path}, which is already there")
    print(f"Next: do what the top of {next(iter(_CI_FILES[args.ci]))} says, and commit.")
    return 0
