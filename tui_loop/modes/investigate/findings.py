"""What a session reports besides its notes. It is a file, so that any agent can write it."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tui_loop.files import read_text
from tui_loop.observe.actions import Action

# In the worktree, and ignored by git: the plan, the findings, and the sessions' own probes.
FOLDER = ".investigation"
PLAN = "PLAN.md"
FINDINGS = "findings.json"
PICTURES = "screenshots"
PERSON = "user"

Sentence = Annotated[str, Meta(max_length=1000)]


class ReproductionStep(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """An `[AUTO]` action, or a request to the person."""

    action: str
    args: Annotated[str, Meta(max_length=4000)] = ""
    expect: Sentence = ""  # text that it shows once the bug is gone

    def parsed(self) -> Action | None:
        """Return the step's action, or None for the person's step.

        Raises ValueError for a bad one.
        """
        if self.action != PERSON:
            return Action.parse(self.action, self.args)
        if not self.args.strip():
            raise ValueError(f"a '{PERSON}' step needs instructions in 'args'")
        return None

    def __str__(self) -> str:
        return f"{self.action} {self.args}".strip() + (self.expect and f" (expect: {self.expect})")


class InvestigationFindings(Struct, frozen=True, forbid_unknown_fields=True):
    reproduction: Annotated[list[ReproductionStep], Meta(max_length=20)] = []
    observe: Annotated[list[ReproductionStep], Meta(max_length=6)] = []
    eliminated: Annotated[list[Sentence], Meta(max_length=20)] = []
    cause: Sentence = ""

    @classmethod
    def read(cls, project: Path) -> InvestigationFindings:
        """Read the findings file. Raises ValueError, with what is wrong."""
        text = read_text(project / FOLDER / FINDINGS).strip() or "{}"
        findings = msgspec.json.decode(text, type=cls)
        for step in (*findings.reproduction, *findings.observe):
            step.parsed()
        if any("\n" in step.args.strip() or "<!--" in step.args for step in findings.observe):
            raise ValueError("each step under 'observe' must be one line, with no '<!--'")
        return findings


def prepare_folder(project: Path) -> Path:
    folder = project / FOLDER
    folder.mkdir(exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    return folder
