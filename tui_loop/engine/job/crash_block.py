"""The stage that puts a crash-reporting block back when a session has taken it out."""

from __future__ import annotations

import os

from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import BadInput
from tui_loop.files import decode, has_content, read_file, read_text, write_atomic
from tui_loop.repo import shelf
from tui_loop.repo.history import History

_ADVICE = "Leave the block between the wrap markers as it is, in the file where the app starts."


async def put_markers_back(attempt: Attempt) -> Failure | None:
    """Put back each crash block that the session took out.

    The last commit says which files were wrapped, so there is no saved copy to go stale.
    """
    job, space, changes = attempt.job, attempt.job.space, attempt.changes
    paths = [p for p in (*changes.modified, *changes.deleted) if p.endswith((".py", ".swift"))]
    if not paths:
        return None
    history, restored = History(space.git), []
    for path in paths:
        before = await history.file(attempt.work.base, path) or b""
        try:
            if b"loop:wrap:" in before:
                restored += _restore_block(attempt, path, before)
            elif path in changes.deleted:
                restored += _restore_handler(attempt, path)
        except BadInput as error:
            return Failure(f"The crash reporting cannot be put back in {path}", str(error), _ADVICE)
    if not restored:
        return None
    job.run.notice(f"Put the crash reporting back in {', '.join(restored)}.", item=job.item)
    tree = await shelf.tree_with(space.git, attempt.work.tree, _in_repository(space, restored), {})
    attempt.candidate = await attempt.work.with_tree(tree)
    await job.work.replace(attempt.candidate)
    if attempt.has_work:
        return None
    return Failure("The session only took out the crash reporting", advice=_ADVICE)


def _in_repository(space: Workspace, paths: list[str]) -> list[str]:
    return [os.path.relpath(space.project / path, space.git.root) for path in paths]


def _restore_block(attempt: Attempt, path: str, before: bytes) -> list[str]:
    """Put one file's block back. Return the files that were changed, relative to the project."""
    from tui_loop.crash import entry, markers, swift, wrap

    space = attempt.job.space
    project, root = space.project, space.git.root
    old = os.path.relpath(root / path, project)
    if old.startswith("..") or not wrap.has_block(decode(before), old):
        return []
    block = markers.block_in(decode(before).replace("\r\n", "\n"), old)
    added = [os.path.relpath(root / each, project) for each in attempt.changes.added]
    moved_to = entry.wrapped(project, [each for each in added if entry.is_source(each)])
    source = read_text(project / old)
    starts_here = source and (swift.is_entry(source, old) or not old.endswith(".swift"))
    if wrap.has_block(source, old) or (starts_here and not moved_to):
        target = old
    elif found := moved_to or entry.candidates(
        project, entry.sources(project), space.run.config.run
    ):
        target = found[0]
    else:
        text = f"The app no longer starts in {old}, so its crashes are no longer reported."
        space.run.notice(text, "warning", item=attempt.job.item, summary=True, once=True)
        return []
    if target == old:
        files = {old: wrap.restored(read_file(project / old), old, block)}
    else:  # a handler finds the project from its own place, so one that has moved is written anew
        files = wrap.wrapped_files(project, target, keeps_values=space.run.config.crash_values)
    changed = []
    for name, data in files.items():
        if not has_content(project / name, data):
            write_atomic(project / name, data)
            changed.append(name)
    handler = wrap.handler_beside(old)
    if (project / handler).is_file() and not wrap.is_handler_used(project, handler):
        (project / handler).unlink()
        changed.append(handler)
    return changed + _restore_handler(attempt, os.path.relpath(project / handler, root))


def _restore_handler(attempt: Attempt, path: str) -> list[str]:
    """If this is a handler's file that is gone, and that a block relies on, write it again."""
    from tui_loop.crash import markers, wrap

    space = attempt.job.space
    file = space.git.root / path
    name = os.path.relpath(file, space.project)
    if file.name not in markers.HANDLERS.values() or file.exists() or name.startswith(".."):
        return []
    if not wrap.is_handler_used(space.project, name):
        return []
    handler = wrap.handler_for(name, keeps_values=space.run.config.crash_values)
    write_atomic(file, handler.encode())
    return [name]
