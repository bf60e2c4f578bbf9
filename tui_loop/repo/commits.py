"""Making commits, always through the person's hooks."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tui_loop.process.run import Finished
from tui_loop.repo import case, shelf
from tui_loop.repo.git import PATHS_FROM_STDIN, Git, GitFault, fault, nul_separated, split_at_nul
from tui_loop.repo.ignoring import exclude
from tui_loop.repo.screening import BUILD_OUTPUT, is_output, without_litter
from tui_loop.repo.status import own_output
from tui_loop.repo.trace import MESSAGE_HOOKS, SIGNER, last_program
from tui_loop.repo.tree import WorkTree
from tui_loop.text import duration, encodable, one_line, trim

# git's own upkeep would otherwise start a process after every commit.
_COMMIT = ("-c", "maintenance.auto=false", "-c", "gc.auto=0", "commit", "-q", "--file=-")
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")
_WHAT_CHANGED = ("diff-tree", "-r", "-z", "--root", "--always", "--name-only", "--no-renames")
OWN_PREFIX = "tui-loop: "
_SIGNER_PATIENCE = 120  # seconds; enough to type a passphrase, if someone is there
_SIGNING_CURE = (
    "Unlock your key before the run, so that gpg-agent or ssh-agent signs without asking, or turn "
    "signing off here with 'git config commit.gpgsign false'. Then run again."
)


class HookRefused(Exception):
    """A commit hook said no, or never answered. Its output is the message."""


class MessageRefused(HookRefused):
    """The hook that reads the commit's message said no."""


@dataclass(frozen=True, slots=True)
class NewCommit:
    id: str
    paths: list[str]  # all that it changed


async def _add(tree: WorkTree, new: Sequence[str]) -> bool:
    """Put the new files in the index. Return whether a file was renamed only in its case."""
    git = tree.git
    if renamed := await tree.renames() if tree.base else {}:
        await git.raw(
            "update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(renamed)
        )
    if new:
        await git.raw(
            *("update-index", "--add", "--remove", "--replace", "-z", "--stdin"),
            stdin=nul_separated(new),
        )
    return bool(renamed)


async def commit(
    tree: WorkTree,
    message: str,
    new: Sequence[str] = (),
    *flags: str,
    meanwhile: Callable[[], None] | None = None,
) -> NewCommit:
    """Commit every tracked change and these new files. `meanwhile` runs while git adds them.

    With nothing to commit there is no new commit, and the id is that of the current one.
    """
    git, before = tree.git, tree.latest.head
    adding = asyncio.ensure_future(_add(tree, new))
    try:
        await asyncio.sleep(0)  # for git to start
        if meanwhile:
            meanwhile()
    finally:
        renamed = await adding
    chosen = _every_change(git) if before else ["--all"]
    if "--all" not in chosen and (renamed or case.has_twins(tree.latest.tracked_changes)):
        # Given paths, git would find a renamed file under its old name too, and keep that.
        await git.raw("add", "--update", *chosen)
        chosen = []
    committing = _run_commit(git, message, [*flags, *chosen])
    if git.has_hooks() or tree.latest.spellings:
        finished, program = await committing
    else:
        # With no hook to write files, the commit leaves every tracked file clean. That saves
        # a second look at them all, and the untracked ones can be listed meanwhile.
        (finished, program), others = await asyncio.gather(committing, git.run(*_UNTRACKED))
        if finished.ok and others.ok:
            head, *paths = await git.paths(*_WHAT_CHANGED, "HEAD")
            tree.note_clean(head, split_at_nul(others.out))
            return NewCommit(head, paths)
    status = await tree.status()
    if status.head != before:  # even if a post-commit hook then hung
        changed = await shelf.differing(git, before, status.head) if before else list(new)
        return NewCommit(status.head, changed)
    if not status.tracked_changes and finished.code != 128 and not finished.timed_out and not flags:
        return NewCommit(status.head, [])
    await _unstage(tree, new)
    raise _why_not(git, finished, program)


def _every_change(git: Git) -> list[str]:
    """Return the arguments that commit every tracked file, except those that take our output."""
    excluded = [f":(exclude,literal){path}" for path in own_output(git.root)]
    return ["--", ":(glob)**", *excluded] if excluded else ["--all"]


async def commit_only(tree: WorkTree, message: str, files: str, paths: list[str]) -> str:
    """Make one of our own commits from the git tree `files`, which changes these paths.

    The work tree stays as it is. Return the new commit's id.
    """
    git, before = tree.git, tree.latest.head
    with git.temporary_index() as env:
        await git.raw("read-tree", "--reset", files, env=env)
        finished, program = await _run_commit(git, message, ["--allow-empty"], env)
        if program in MESSAGE_HOOKS:
            finished, program = await _run_commit(git, _chore(message), ["--allow-empty"], env)
    if await git.out("rev-parse", "HEAD") == before:
        raise _why_not(git, finished, program)
    await git.raw(
        *("--literal-pathspecs", "reset", "-q", *PATHS_FROM_STDIN),
        stdin=nul_separated(paths),
    )
    return (await tree.status()).head


async def _run_commit(
    git: Git, message: str, flags: Sequence[str], env: dict[str, str] | None = None
) -> tuple[Finished, str]:
    """Run `git commit`. If it fails, also return the hook or signer that git started last."""
    git.state_dir.mkdir(parents=True, exist_ok=True)
    trace = git.state_dir / "commit-trace"
    trace.unlink(missing_ok=True)
    pinned = await git.pinned_hook_options()
    try:
        async with asyncio.timeout(None) as limit:
            watching = asyncio.ensure_future(_watch_signer(git, trace, limit))
            finished = await git.run(
                *(*pinned, *_COMMIT, "--cleanup=whitespace", *flags),
                stdin=encodable(message).replace("\0", "").encode(),
                env={"GIT_TRACE2_EVENT": str(trace), **(env or {})},
            )
    except TimeoutError:
        finished = Finished(-9, b"", b"", 0, timed_out=True)
    finally:
        watching.cancel()
    program = "" if finished.ok else last_program(trace)
    trace.unlink(missing_ok=True)
    return finished, program


async def _watch_signer(git: Git, trace: Path, limit: asyncio.Timeout) -> None:
    """End the commit when the signer has waited too long. A hook gets the whole time-out."""
    waited = 0
    while waited < min(_SIGNER_PATIENCE, git.timeout / 2):
        await asyncio.sleep(1)
        waited = waited + 1 if last_program(trace) == SIGNER else 0
    limit.reschedule(0)


def _why_not(git: Git, finished: Finished, program: str) -> Exception:
    if program == SIGNER and finished.timed_out:
        return GitFault(f"Commit signing is waiting, probably for a passphrase. {_SIGNING_CURE}")
    if program == SIGNER and "No space left" not in finished.text:
        return GitFault(f"Commit signing failed. {_SIGNING_CURE}\n{trim(finished.text, 2000)}")
    if finished.timed_out and program:
        return HookRefused(f"A commit hook hung for {duration(git.timeout)}.\n{finished.text}")
    if finished.timed_out or finished.code == 128:
        return fault("commit", finished)
    said = finished.text or "A commit hook refused, and printed nothing."
    return MessageRefused(said) if program in MESSAGE_HOOKS else HookRefused(said)


async def commit_own(tree: WorkTree, message: str, new: Sequence[str] = (), *flags: str) -> str:
    """Make one of tui-loop's own commits, and return its id. If need be, it is a `chore:`."""
    try:
        return (await commit(tree, message, new, *flags)).id
    except MessageRefused:
        return (await commit(tree, _chore(message), new, *flags)).id


def _chore(message: str) -> str:
    subject, gap, body = message.partition("\n")
    return f"{as_chore(subject)}{gap}{body}"


def as_chore(subject: str) -> str:
    """Return the subject in the form that a hook for conventional commits accepts."""
    words = re.sub(r"^[\w-]+(\(.*?\))?!?: ", "", subject)
    return in_lower_case(one_line(f"chore: {words}", 72))


def in_lower_case(subject: str) -> str:
    """Return the subject with a lower-case start after its `type: `, and with no full stop."""
    start = re.compile(r"^([\w-]+(?:\(.*?\))?!?: )(\w)")
    return start.sub(lambda match: match[1] + match[2].lower(), subject).rstrip(".")


async def recent_subjects(git: Git) -> list[str]:
    return (await git.out("log", "-15", "--no-show-signature", "--format=%s")).splitlines()


async def move_branch(git: Git, commit: str) -> None:
    """Point the branch and the index at this commit, and leave the files as they are."""
    await git.raw("reset", "-q", "--mixed", commit, "--")


async def _unstage(tree: WorkTree, new: Sequence[str]) -> None:
    if new:
        await tree.git.run(
            "update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(new)
        )
        await tree.status()


async def unstage_unfit(tree: WorkTree) -> dict[str, str]:
    """Take new secrets and huge files back out of the index. Return them, and why.

    A careless `git add .` is the person's to commit, but must not be committed for them.
    """
    staged = tree.latest.staged_new
    unfit = {
        path: why
        for path in staged
        if tree.signature(path) and (why := await tree.commit_filter.objection(path))
    }
    await _unstage(tree, list(unfit))
    return unfit


async def first_commit(tree: WorkTree) -> tuple[list[str], dict[str, str]]:
    """Commit a project that has no history yet. Return the files in it, and why others are not."""
    git = tree.git
    output = [name for name in BUILD_OUTPUT if (git.root / name).is_dir()]
    exclude(git, [f"/{name}/" for name in output])
    left_out = {f"{name}/": "looks like build output" for name in output}
    wanted = []
    await _unstage(tree, (await tree.status()).staged_new)  # to be screened like the rest
    for path in without_litter(tree.latest.untracked):
        compiled = "looks like build output" if is_output(path) else None
        if why := compiled or await tree.commit_filter.objection(path):
            left_out[path] = why
        else:
            wanted.append(path)
    await commit_own(tree, "tui-loop: initial commit", wanted, "--allow-empty")
    return wanted, left_out
