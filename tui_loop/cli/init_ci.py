"""`tui-loop init --ci`: the files that run a backlog on a forge's own runners."""

from __future__ import annotations

from pathlib import Path

from tui_loop.cli.context import Context, print_json
from tui_loop.cli.import_tasks import repository_of

_TEMPLATES = Path(__file__).with_name("ci")
_FILES = {
    "github": {
        ".github/workflows/tui-loop.yml": "github.yml",
        ".github/actions/tui-loop/action.yml": "action.yml",
    },
    "gitlab": {".gitlab/tui-loop.yml": "gitlab.yml"},
}


def write_ci(context: Context) -> int:
    args, root, written = context.args, repository_of(context).root, {}
    for name, template in _FILES[args.ci].items():
        path = root / name
        written[path] = not (path.exists() or path.is_symlink())
        if written[path] and not args.dry_run:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes((_TEMPLATES / template).read_bytes())
    if args.json:
        print_json({str(path): is_new for path, is_new in written.items()})
        return 0
    verb = "Would write" if args.dry_run else "Wrote"
    for path, is_new in written.items():
        print(f"{verb} {path}" if is_new else f"Kept {path}, which is already there")
    print(f"Next: do what the top of {next(iter(_FILES[args.ci]))} says, and commit.")
    return 0
