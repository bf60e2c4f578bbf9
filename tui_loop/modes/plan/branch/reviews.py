"""Answering what the team, and the bots that the person names, say in a pull request."""

from __future__ import annotations

from msgspec import Struct

from tui_loop.engine.job.job import Failure
from tui_loop.engine.job.read_only import consult, show
from tui_loop.forges.marks import digest, mark_of, marked
from tui_loop.forges.model import Comment, PullRequest, Thread
from tui_loop.modes.plan.branch.follow_up import FollowUp
from tui_loop.plan.importing.from_forge import safe_title
from tui_loop.protocol.events import Item
from tui_loop.text import fenced, head, last_lines, one_line, plural, trim

_THREAD_KEPT = 30_000
_REPLY_KEPT = 10_000


class Decision(Struct):
    reply: str
    change: str = ""  # what to change, as a task's title; empty for no change


async def answer_reviews(work: FollowUp, request: PullRequest) -> bool:
    """Answer each thread that waits for it. Return whether there was one."""
    settings, has_answered = work.run.config.forge, False
    answered = {mark[1:2] for mark in work.marks if mark[0] == "answers"}
    for thread in work.threads:
        comments = [] if thread.is_resolved else await _team_comments(work, thread)
        asking = [each for each in comments if not mark_of(each)]
        if not asking or (asking[-1].id,) in answered:
            continue
        last, mark = asking[-1], ["answers", asking[-1].id]
        if last.author in settings.bots:
            bot = digest(last.author)
            rounds = len({each[3:] for each in work.marks if each[2:3] == (bot,) and each[3:]})
            if rounds >= settings.bot_rounds:
                text = f"{last.author} has more comments after {plural(rounds, 'round')}."
                await work.leave(request, text, "bot", bot)
                continue
            mark += [bot, str(rounds + 1)]
        reply = await _reply_to(work, thread, comments, last)
        if not thread.place:  # it may be far from what it answers
            reply = f"To {last.url}\n\n{reply}"
        await work.forge.comment(request, marked(reply, *mark), thread)
        has_answered = True
    return has_answered


async def _team_comments(work: FollowUp, thread: Thread) -> list[Comment]:
    """Return the thread without what strangers wrote."""
    forge, bots = work.forge, work.run.config.forge.bots
    return [
        comment
        for comment in thread.comments
        if comment.author in (forge.me, *bots) or await forge.can_write(comment.author)
    ]


async def _reply_to(work: FollowUp, thread: Thread, comments: list[Comment], last: Comment) -> str:
    label = f"review-{last.id.removeprefix('review-')}"
    commits = await work.keeper.commits()
    for commit in commits:
        if commit.task == label:  # a run was cut short between the commit and its reply
            return f"Changed in {commit.short}."
    await work.get_ready()
    quoted = _quoted(thread, comments)
    item = Item(label, f"Answer {last.author}: {one_line(last.body, 80)}", label)
    show(work.run, item)
    prompt = work.run.prompts.render(
        "review-reply", quoted=fenced(quoted), commits=fenced(work.commit_messages(commits))
    )
    decision = await consult(work.space, item, "reply", prompt, Decision, _needs_reply)
    if isinstance(decision, Failure):
        show(work.run, item, "failed")
        work.run.warn(f"The comment of {last.author} is left to you: {last.url}")
        return "Nothing is changed: the agent gave no answer to this, so it is left to a person."
    reply = head(work.space.without_its_path(decision.reply), _REPLY_KEPT)
    reply = work.keeper.wording.markdown(reply)
    if not decision.change.strip():
        show(work.run, item, "done")
        return reply
    task = Item(label, safe_title(one_line(decision.change, 150)), label)
    outcome = await work.fix(task, "fix-review", quoted)
    if outcome.passed and outcome.last and outcome.last.commit:
        changed = f"Changed in {outcome.last.commit[:7]}: {work.keeper.wording.line(task.title)}"
        return f"{changed}\n\n{reply}".strip()
    work.run.warn(f"The change that {last.author} asked for is left to you: {last.url}")
    return f"Nothing is changed, since the try failed. {work.why_not(outcome)}"


def _needs_reply(decision: Decision) -> str | None:
    return None if (decision.reply + decision.change).strip() else "the reply is empty"


def _quoted(thread: Thread, comments: list[Comment]) -> str:
    parts = []
    if thread.place:
        changed = ", which has changed since" if thread.is_outdated else ""
        parts.append(f"About {thread.place}{changed}:\n{last_lines(thread.hunk, 12)}")
    for comment in comments:
        parts.append(f"{'You' if mark_of(comment) else comment.author} wrote:\n{comment.body}")
    return trim("\n\n".join(parts), _THREAD_KEPT)
