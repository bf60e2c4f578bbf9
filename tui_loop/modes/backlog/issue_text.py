"""What a session may read of an issue, and whether the issue waits for a person."""

from __future__ import annotations

from dataclasses import dataclass

from tui_loop.forges.base import Forge
from tui_loop.forges.marks import digest, mark_of, name_of_clone, trusted_marks
from tui_loop.forges.model import Issue
from tui_loop.repo.claims import Claim
from tui_loop.repo.git import Git
from tui_loop.text import trim

BRANCHES = "tui-loop/issue-"
_TEXT_KEPT = 60_000


@dataclass(frozen=True, slots=True)
class IssueText:
    text: str = ""
    version: str = ""  # it changes with the text, and each time that the issue is labelled
    waits: str = ""  # why no work may start, as the end of a sentence about the issue


def branch_for(number: int) -> str:
    return f"{BRANCHES}{number}"


def claim_for(git: Git, forge: Forge, number: int) -> Claim:
    return Claim(git, forge.head.remote, str(number), name_of_clone(git))


async def read_issue(forge: Forge, issue: Issue, label: str | None) -> IssueText:
    """Return what the issue's author and the team wrote, up to the label if one is given."""
    until = float("inf")
    if label:
        labelling = await forge.labelling(issue.number, label)
        if not labelling or label.casefold() not in map(str.casefold, issue.labels):
            return IssueText(waits=f"does not have the label {label}")
        # An issue form can give a label in the name of any author.
        if labelling.by != forge.me and not await forge.can_write(labelling.by):
            return IssueText(waits="was labelled by somebody who cannot write to the repository")
        if labelling.last_edit > labelling.time:
            return IssueText(waits="was edited after it was labelled, and needs the label again")
        until = labelling.time
    comments = await forge.issue_comments(issue.number) if issue.comment_count else []
    parts = [issue.title, issue.body]
    asked = []
    for comment in comments:
        if comment.time > until:
            continue
        if comment.author in (issue.author, forge.me) or await forge.can_write(comment.author):
            if mark_of(comment):
                asked.append(f"You wrote:\n{comment.body.rpartition('<!--')[0].strip()}")
            elif comment.author:
                parts += [*asked, f"{comment.author} wrote:\n{comment.body}"]
                asked = []
    text = trim("\n\n".join(filter(None, parts)), _TEXT_KEPT)
    version, marks = digest(f"{until} {text}"), await trusted_marks(forge, comments)
    if ("asks", version) in marks:
        return IssueText(text, version, "waits for the answer to a question")
    if label and ("left", version) in marks:
        return IssueText(text, version, "was left to a person, and needs the label again")
    return IssueText(text, version)
