"""Making commits, always through the person's hooks."""

from __future__ import annotations

import asyncio
import json
import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from tui_loop.files import read_text
from tui_loop.process.run import Finished
from tui_loop.repo import branch_view, reflog, refs, shelf
from tui_loop.repo import status as statuses
from tui_loop.repo.data_files import is_data
from tui_loop.repo.git import PATHS_FROM_STDIN, Git, GitFault, fault, nul_separated
from tui_loop.repo.history import History
from tui_loop.repo.ignored_files import exclude
from tui_loop.repo.screening import BUILD_OUTPUT, CommitFilter, is_output, without_litter
from tui_loop.repo.status import DETACHED
from tui_loop.secret_filter import mask
from tui_loop.text import duration, encodable, one_line, trim

SIGNER = "signer"
MESSAGE_HOOKS = ("prepare-commit-msg", "commit-msg")
# git's own upkeep would otherwise start a process after every commit.
_COMMIT = ("-c", "maintenance.auto=false", "-c", "gc.auto=0", "commit", "-q", "--file=-")
OWN_PREFIX = "tui-loop: "
PLAN_UPDATE = "tui-loop: update the plan"  # the subject of a commit that holds only the plan
_SIGNER_PATIENCE = 120  # seconds; enough to type a passphrase, if someone is there
_SIGNING_HINT = (
    "Unlock your key before the run, so that gpg-agent or ssh-agent signs without asking, or turn "
    "signing off here with 'git config commit.gpgsign false'. Then run again."
)


class HookRefused(Exception):
    """A commit hook said no, or never answered. Its output is the message."""


class HookHung(HookRefused):
    """A commit hook never answered."""


class MessageRefused(HookRefused):
    """The hook that reads the commit's message said no."""


class ObjectLost(GitFault):
    """Something that was staged is no longer in the repository, as after `git gc --prune=now`."""


async def commit(git: Git, message: str, *flags: str, for_branch: str = "") -> str:
    """Commit what is staged, and return the id of the commit that HEAD is then on.

    Where HEAD is detached, hooks see it on `for_branch`. That branch does not move.
    """
    if not (for_branch and git.has_hooks() and refs.branch_now(git) == DETACHED):
        return await _commit(git, message, flags)
    async with branch_view.seen_on(git, for_branch) as on_branch:
        made = await _commit(on_branch, message, flags)
    await refs.put_head_back(git, DETACHED, made)
    return made


async def _commit(git: Git, message: str, flags: Sequence[str]) -> str:
    before = await History(git).ref("HEAD")
    finished, program = await _run_commit(git, message, flags)
    after = await History(git).ref("HEAD")
    if after and after != before:  # even if a post-commit hook then hung
        return after
    refusal = _why_not(git, finished, program)
    # git gives a missing object the same exit code as a hook's refusal.
    if isinstance(refusal, HookRefused) and not (await git.run("write-tree")).ok:
        raise ObjectLost(str(fault("commit", finished)))
    raise refusal


async def try_hooks(git: Git, message: str, branch: str) -> HookRefused | None:
    """Run a commit's hooks on what is staged, as if on that branch, and return their refusal.

    No commit is made, and so no post-commit hook runs: git signs last, and its signer here fails.
    """
    no_signer = ("-c", "gpg.format=openpgp", "-c", "gpg.program=false")
    is_there = branch == refs.branch_now(git)
    async with nullcontext(git) if is_there else branch_view.seen_on(git, branch) as there:
        finished, program = await _run_commit(there, message, ("--allow-empty", "-S"), no_signer)
    if program == SIGNER:
        return None
    refusal = _why_not(git, finished, program)
    if not isinstance(refusal, HookRefused):
        raise refusal
    return refusal


async def _run_commit(
    git: Git, message: str, flags: Sequence[str], options: Sequence[str] = ()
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
                *(*pinned, *options, *_COMMIT, "--cleanup=whitespace", *flags),
                stdin=encodable(mask(message)).replace("\0", "").encode(),
                env={"GIT_TRACE2_EVENT": str(trace), **reflog.OURS},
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
        return GitFault(f"Commit signing is waiting, probably for a passphrase. {_SIGNING_HINT}")
    if program == SIGNER and "No space left" not in finished.text:
        return GitFault(f"Commit signing failed. {_SIGNING_HINT}\n{trim(finished.text, 2000)}")
    if finished.timed_out and program:
        return HookHung(f"A commit hook hung for {duration(git.timeout)}.\n{finished.text}")
    if finished.timed_out or finished.code == 128:
        return fault("commit", finished)
    said = finished.text or "A commit hook refused, and printed nothing."
    return MessageRefused(said) if program in MESSAGE_HOOKS else HookRefused(said)


async def commit_own(git: Git, message: str, *flags: str, for_branch: str = "") -> str:
    """Make one of tui-loop's own commits, and return its id. If need be, it is a `chore:`."""
    try:
        return await commit(git, message, *flags, for_branch=for_branch)
    except MessageRefused:
        return await commit(git, _chore(message), *flags, for_branch=for_branch)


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


async def first_commit(git: Git, screen: CommitFilter) -> tuple[list[str], dict[str, str]]:
    """Commit a project that has no history yet. Return the files in it, and why others are not."""
    output = [name for name in BUILD_OUTPUT if (git.root / name).is_dir()]
    exclude(git, [f"/{name}/" for name in output])
    left_out = {f"{name}/": "looks like build output" for name in output}
    await git.raw("read-tree", "--empty")  # what is staged is screened like the rest
    wanted = []
    for path in without_litter((await statuses.read(git)).untracked):
        if is_output(path):
            left_out[path] = "looks like build output"
        elif is_data(git.root, path) and not screen.is_exempt(path):
            left_out[path] = "looks like a database or a dump"
            exclude(git, ["/" + re.sub(r"([^\w/.-])", r"\\\1", path)])
        elif why := await screen.objection(path):
            left_out[path] = why
        else:
            wanted.append(path)
    await shelf.stage(git, wanted, {})
    try:
        await commit_own(git, "tui-loop: initial commit", "--allow-empty")
    except (HookRefused, GitFault):
        await git.raw("read-tree", "--empty")
        raise
    return wanted, left_out


async def commit_files(git: Git, message: str, paths: list[str]) -> str:
    """Commit these files of a checkout as they are now, and nothing else that is staged."""
    tracked = set(await git.paths("ls-files", "-z"))
    new = nul_separated(p for p in paths if p not in tracked and os.path.lexists(git.root / p))
    await git.raw("--literal-pathspecs", "add", "--intent-to-add", *PATHS_FROM_STDIN, stdin=new)
    with tempfile.NamedTemporaryFile() as listed:
        listed.write(nul_separated(f":(literal){path}" for path in paths))
        listed.flush()
        flags = ("--only", f"--pathspec-from-file={listed.name}", "--pathspec-file-nul")
        try:
            return await commit_own(git, message, *flags)
        except (HookRefused, GitFault):
            # Left in the index, they would go in with `git commit -a`, and stop `git stash`.
            await git.run("update-index", "--force-remove", "-z", "--stdin", stdin=new)
            raise


def last_program(trace: Path) -> str:
    """Return the name of the hook that git started last, or SIGNER, or "" for anything else.

    `trace` is the file that GIT_TRACE2_EVENT named.
    """
    for line in reversed(read_text(trace).splitlines()):
        try:
            event = json.loads(line)
        except ValueError:  # git is still writing it
            continue
        # A git that a hook has started has its parent's id in its own.
        if event.get("event") == "child_start" and "/" not in event["sid"]:
            signs = "-bsau" in event["argv"] or "sign" in event["argv"]  # gpg, or ssh-keygen
            return str(event.get("hook_name") or (SIGNER if signs else ""))
    return ""
