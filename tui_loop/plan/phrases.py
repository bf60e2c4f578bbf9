"""The words by which plans say what a box or a heading is for.

They may warn, group boxes or keep a box from running. None ticks a box or hands it to the person.
Each test is narrow on purpose. A box that none of them knows is an ordinary task, and the tag
`[TASK]` makes one of any box.
"""

from __future__ import annotations

import re
from typing import Literal

from tui_loop.plan.syntax import without_code

ListKind = Literal["criteria", "dropped"]

_WORDS_FOR_TASK = """
    task aufgabe tarea tarefa tâche tache tasca attività compito taak zadanie úkol úloha uppgift
    oppgave opgave tehtävä feladat sarcina görev tugas zadatak naloga užduotis uzdevums ülesanne
    задача задание завдання задатак εργασία משימה مهمة المهمة وظیفه कार्य কাজ งาน งานที่
    任务 任務 タスク 작업 태스크 과제
""".split()
_TASK_HEADING = re.compile(
    rf"(?:{'|'.join(_WORDS_FOR_TASK)}|nhiệm vụ)\s*(?:\d+(?:\.\d+){{0,8}}|[一二三四五六七八九十]+)"
    r"\s*(?:[:.：、–—-]|$)",
    re.IGNORECASE,
)
_NUMBERED_HEADING = re.compile(
    r"\W{0,8}(?:\w{1,20}[\s-]{1,3}){0,2}?[A-Z]{0,4}\d+(?:\.\d+){0,8}(?!\w)"
)
_CRITERIA = re.compile(
    r"(?:(?:acceptance|success|exit|completion|done|verification|validation)[ _]criteria"
    r"|acceptance|(?:automated|manual) verification|verification (?:checklist|steps)"
    r"|done when|definition of done"
    r"|[验驗]收[标標][准準]|成功[标標][准準]|受け?入れ?(?:基準|条件)|完了条件"
    r"|(?:인수|완료) (?:기준|조건)"
    r"|criterios de (?:aceptación|éxito)|critérios de (?:aceitação|aceite|sucesso)"
    r"|critères d['’]acceptation|(?:akzeptanz|abnahme)kriterien|критерии при[её]мки)"
    r"(?: \(.{0,60}\))?"
)
_CAPTION = re.compile(r"(?:[-*+]\s+)?(?:[*_]{1,2}[^*]{1,90}[*_]{1,2}:?|[^:]{1,90}:|<\w{1,30}>)")
# What stands before a title's first real word: tags, ids, numbers, emoji, "Task:" and "Step 2:".
_LEAD = re.compile(
    r"(?:[\s*_#:.)–—\u2190-\u2bff\ufe0f\u200d\U0001f000-\U0001faff-]|\(p\)"
    r"|\[[^\]]{0,40}\]|(?:sub-?)?task(?=\s*[:\d])|step(?=\s*\d)"
    r"|[a-z]{0,8}-?\d+(?:\.\d+){0,8}(?!\w)){0,30}"
)
_TRAILING_NOTE = re.compile(r"\s*\((?:ac|requirements?)\b[^()]{0,60}\)|\s*\[\w+: [^\]]{0,200}\]")
_MENTIONS_TESTS = re.compile(r"(?<![a-z])test|pruebas|тесты|测试|測試|テスト|테스트")
_STRUCK_OUT = re.compile(r"~~\S|~[^\s~\d/][^~]*[^\s~]~\W*$|<(?:del|s|strike)>")
# Names of work that is not to be done now. The first kind means that wherever it stands.
_RULED_OUT = (
    r"out[ -]of[ -]scope|(?:not in|outside(?: of)?(?: the)?) scope|non[ -]?goals?"
    r"|(?:won['’]?t|will not) ?(?:do|fix|have|implement)|post-(?:completion|mvp|launch)"
    r"|nice[ -]to[ -]haves?|stretch goals?|future (?:work|enhancements|improvements)"
)
_PUT_OFF = (
    r"deferred|postponed|skipped|cancell?ed|dropped|abandoned|rejected|descoped|obsolete|parked"
    r"|on hold|not (?:needed|planned|doing|now)|someday|(?:for|maybe) later|future|backlog|icebox"
    r"|parking lot|optional (?:tasks|features|enhancements)"
)
_RULED_OUT_ANYWHERE = re.compile(rf"\b(?:{_RULED_OUT})\b")
_DROPPED_NAME = re.compile(
    rf"(?:{_RULED_OUT}|{_PUT_OFF})"
    r"(?: (?:tasks|items|work|ideas|features|plans|phases?|considerations|(?:to|for|until) .*))?"
)
_PARTS_OF_A_NAME = re.compile(r"[:()\[\]/&–—]| - ")
_DROPPED_NOTE = re.compile(
    r"(?:[(\[*]|[–—-] )(?:SKIPPED|DEFERRED|CANCELL?ED|OBSOLETE|NOT NEEDED|WON'?T (?:DO|FIX))"
    r"(?:[)\]*:]| [–—-] | to |$)"
    rf"|\((?i:skipped|deferred|postponed|obsolete|not needed|{_RULED_OUT})"
    r"(?::| [–—-] | to | for |\)\W*$)"
)
_WRITES_TESTS = re.compile(r"write (?:[\w-]+ ){0,4}tests?\b")
_CITATION = re.compile(r"\s*[-*] _[^_:：]{1,30}[:：] ?\d+\.\d")
_SPEC_KIT = re.compile(r"\W{0,4}T\d{3}\b")
_CONDUCTOR = re.compile(r"\W{0,4}(?:sub-?)?task:", re.IGNORECASE)


def is_task_heading(title: str) -> bool:
    """Return whether the heading starts with "Task 3", in any of the languages above."""
    return _TASK_HEADING.match(title.strip("*_ ")) is not None


def is_numbered_heading(title: str) -> bool:
    """Return whether the heading starts like "Phase 2", "User Story 1" or "3."."""
    return _NUMBERED_HEADING.match(title) is not None


def list_kind(heading: str) -> ListKind | None:
    """Return what the boxes under this heading are, if they are not an agent's tasks."""
    name = re.sub(r"^[\W\d_]+", "", heading).strip("*_:> ").casefold()
    return "criteria" if _CRITERIA.fullmatch(name) else None


def caption_kind(line: str) -> ListKind | None:
    """Return `list_kind` for a label on a line of its own: bold, ending in a colon, or a tag."""
    if len(line) >= 100 or not _CAPTION.fullmatch(line):
        return None
    if line.startswith("|"):  # a table's row, or text that `import` has quoted
        return None
    if line.strip("-*+_:<> ").casefold() == "verification":
        return "criteria"  # as a heading, the word may just as well name a feature
    return "dropped" if _has_dropped_name(line) else list_kind(line)


def bare_words(title: str) -> str:
    """Return the title in lower case, without its tags, id, emphasis and trailing references."""
    title = title[:600].casefold().replace("**", "")
    lead = _LEAD.match(title)
    return _TRAILING_NOTE.sub("", title[lead.end() if lead else 0 :]).strip()


def says_dropped(title: str) -> bool:
    """Return whether the title is struck out, or has a note such as "(SKIPPED - too slow)"."""
    return _is_struck_out(title) or _DROPPED_NOTE.search(without_code(title[:600])) is not None


def heading_says_dropped(heading: str) -> bool:
    """Return whether the heading is struck out, or is "Out of scope" or the like."""
    if _RULED_OUT_ANYWHERE.search(" ".join(heading.casefold().split())):
        return True
    return _is_struck_out(heading) or _has_dropped_name(heading)


def _is_struck_out(title: str) -> bool:
    if "~" not in title and "<" not in title:
        return False
    without_number = re.sub(r"^\w+ \d+[.:]? ", "", bare_words(title))  # such as "Phase 3: "
    return _STRUCK_OUT.match(without_number) is not None


def _has_dropped_name(text: str) -> bool:
    """Return whether a whole part is such a name: "Phase 4 (deferred)", not "Deferred loading"."""
    parts = _PARTS_OF_A_NAME.split(" ".join(text[:200].casefold().split()))
    return any(_DROPPED_NAME.fullmatch(re.sub(r"^[\W\d_]+|[\W_]+$", "", part)) for part in parts)


def mentions_tests(title: str) -> bool:
    return _MENTIONS_TESTS.search(title.casefold()) is not None


def writes_tests(title: str) -> bool:
    """Return whether the title starts like Kiro's "Write unit tests for the parser"."""
    return _WRITES_TESTS.match(bare_words(title)) is not None


def lists_its_steps(title: str) -> bool:
    """Return whether this is a parent as BMAD and Conductor write them.

    Its boxes make one commit.
    """
    return is_conductor_task(title) or re.search(r"\(AC\b[:\s#]*\d", title) is not None


def cites_requirements(body: list[str]) -> bool:
    """Return whether a line reads like "- _Requirements: 1.2_", as under a task of Kiro's."""
    return any(map(_CITATION.match, body))


def is_conductor_task(title: str) -> bool:
    return _CONDUCTOR.match(title) is not None


def is_spec_kit_task(title: str) -> bool:
    return _SPEC_KIT.match(title) is not None
