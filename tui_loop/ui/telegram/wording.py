"""A question as Telegram messages. Styles go beside the text, so no text is ever parsed."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tui_loop.protocol.events import Answer, Option, Question
from tui_loop.secret_filter import mask
from tui_loop.text import encodable, one_line, plural
from tui_loop.ui.telegram.routing import signed

LONGEST = 4096  # UTF-16 code units in a message
PART = 3900  # leaves room for a heading
_ENDING = 900  # is kept for the hints, and later for the outcome
_MOST_PARTS = 4
_ROW = 30  # characters of button labels that fit across a phone
_EXTENSIONS = {"diff": "diff", "markdown": "md", "json": "json"}


def units(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def split(text: str, limit: int = PART) -> list[str]:
    """Split the text into pieces within the limit, at the end of a line where one is near."""
    pieces = []
    while text:
        piece = text[:limit].encode("utf-16-le")[: limit * 2].decode("utf-16-le", "ignore")
        if len(piece) < len(text) and (cut := piece.rfind("\n") + 1) > len(piece) // 2:
            piece = piece[:cut]
        pieces.append(piece)
        text = text[len(piece) :]
    return pieces


@dataclass(frozen=True, slots=True)
class MessagePart:
    text: str
    style: str = ""  # an entity's type
    language: str = ""


def compose(blocks: Sequence[MessagePart]) -> dict[str, Any]:
    """Return the parameters of a message that has these paragraphs."""
    text, entities = "", []
    for block in (block for block in blocks if block.text.strip()):
        if text:
            text += "\n\n"
        shown = encodable(mask(block.text))
        if block.style:
            entity = {"type": block.style, "offset": units(text), "length": units(shown)}
            entities.append(entity | ({"language": block.language} if block.language else {}))
        text += shown
    return {"text": text, "entities": entities, "link_preview_options": {"is_disabled": True}}


class Wording:
    """One question's messages.

    The detail is sent whole: in it, or in `parts` or a `file` before it.
    """

    def __init__(self, name: str, question: Question) -> None:
        self._name, self._question = name, question
        title = f"{question.label} {question.title}".strip()
        self._heading = MessagePart(signed(name, one_line(title, 300)), "bold")
        self._why = MessagePart(one_line(question.why, 400), "italic")
        overlong = [text for text, most in ((title, 300), (question.why, 400)) if len(text) > most]
        detail = mask("\n\n".join(filter(None, (*overlong, question.detail))))
        self.parts: list[dict[str, Any]] = []
        self.file: tuple[str, bytes] | None = None
        self._body = [self._quoted(detail)]
        if units(self._heading.text + self._why.text + detail) + _ENDING <= LONGEST:
            return
        size = plural(len(detail), "character")
        pieces = split(detail[: PART * _MOST_PARTS + 1])
        if len(pieces) <= _MOST_PARTS:
            self.parts = [self._part(piece, n, len(pieces)) for n, piece in enumerate(pieces, 1)]
            where = plural(len(pieces), "message")
            self._body = [
                MessagePart(f"⚠ It is long ({size}). Read all of it, in the {where} above.")
            ]
        else:
            extension = _EXTENSIONS.get(question.syntax, "txt")
            self.file = f"question-{question.id}.{extension}", detail.encode()
            warning = f"⚠ This is only the start. All {size} are in the file {self.file[0]}."
            self._body = [MessagePart(warning), self._quoted(split(detail[:1000], 1000)[0])]

    def _quoted(self, text: str) -> MessagePart:
        syntax = self._question.syntax
        return MessagePart(text, "pre", "" if syntax == "markdown" else syntax)

    def _part(self, piece: str, number: int, count: int) -> dict[str, Any]:
        heading = MessagePart(signed(self._name, f"Part {number} of {count}"), "bold")
        ending = MessagePart(
            "The question follows." if number == count else "It goes on.", "italic"
        )
        return compose([heading, self._quoted(piece), ending])

    def without_file(self) -> None:
        self._body = [
            MessagePart("⚠ It is too long to show here, so it cannot be accepted from here.")
        ]

    def open(self, member: str, offered: Sequence[Option]) -> dict[str, Any]:
        question, hints = self._question, []
        if (option := question.option_for_words) in offered and option:
            hints.append(f"A reply counts as “{one_line(option.label, 60)}”.")
        if not offered:
            hints.append("Answer it at the terminal.")
        if question.deadline:
            clock = time.strftime("%H:%M %Z", time.localtime(question.deadline))
            hints.append(f"With no answer by {clock}: {self._label(question.default)}.")
        rows: list[list[dict[str, str]]] = []
        for option in offered:
            label = self._label(option.id)
            if not rows or sum(len(each["text"]) + 4 for each in rows[-1]) + len(label) > _ROW:
                rows.append([])
            data = f"{member}:{question.id}:{question.options.index(option)}"
            rows[-1].append({"text": label, "callback_data": data})
        return self._ending_in(MessagePart(" ".join(hints))) | {
            "reply_markup": {"inline_keyboard": rows}
        }

    def closed(self, answer: Answer, who: str = "") -> dict[str, Any]:
        label = self._label(answer.option)
        if answer.by == "timeout":
            text = (
                f"No answer in time: {label}. You now count as away, and requests are denied "
                "without asking. Send /status to be asked again."
            )
        elif answer.unanswered:
            text = "Withdrawn: this is no longer asked."
        else:
            where = {
                "telegram": f"by {one_line(who, 40)}" if who else "here",
                "terminal": "at the terminal",
                "command": "with 'tui-loop answer'",
            }
            text = f"Answered {where.get(answer.by, 'on screen')}: {label}"
            if answer.text:
                text += f"\n{one_line(answer.text, 250)}"
        return self._ending_in(MessagePart(text, "bold"))

    def prompt(self, option: Option) -> dict[str, Any]:
        """Return the message that asks for an option's text."""
        about = one_line(f"{self._question.label} {self._question.title}", 100)
        fits = units(option.draft) <= LONGEST - _ENDING
        draft = (
            MessagePart(option.draft, "pre")
            if fits
            else MessagePart("Your reply replaces all the text.")
        )
        asking = MessagePart(signed(self._name, one_line(option.text, 200)), "bold")
        ending = MessagePart(f"Reply to this message. It is for: {about}", "italic")
        return compose([asking, draft, ending]) | {"reply_markup": {"force_reply": True}}

    def _ending_in(self, ending: MessagePart) -> dict[str, Any]:
        return compose([self._heading, *self._body, self._why, ending])

    def _label(self, option: str | None) -> str:
        labels = (each.label for each in self._question.options if each.id == option)
        return one_line(next(labels, option or ""), 60)
