"""From a JSON or TOML file to a workflow, or to a list of all that is wrong with it."""

from __future__ import annotations

import json
import re
from collections import Counter
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tui_loop import limits
from tui_loop.config.load import read_toml
from tui_loop.documents import explain_json, parse_json
from tui_loop.errors import BadInput
from tui_loop.files import decode_or_refuse, read_file
from tui_loop.modes.workflow.model import Agent, Phase, Workflow, WorkflowStep
from tui_loop.modes.workflow.references import FileProblems, check_references
from tui_loop.text import clean, did_you_mean, encodable, one_line

_COMMENTS = ("description", "$schema")


def read_workflow(path: Path) -> Workflow:
    found = FileProblems(path)
    if path.suffix.lower() == ".toml":
        data = read_toml(path, limits.WORKFLOW)
    else:
        data = _read_json(path, found)
    if isinstance(data, dict) and "macro_id" in data:
        raise BadInput(
            f"{path} is a macro from before macrocycle 0.4. Rename 'macro_id' to 'id' and put its "
            "steps in 'phases'; a 'gate' step becomes \"approve\": true on the phase before it."
        )
    workflow = _workflow(_Table(data, "", found), path)
    found.raise_errors()
    check_references(workflow, found)
    found.raise_errors()
    return replace(workflow, warnings=tuple(found.warnings))


def _read_json(path: Path, found: FileProblems) -> Any:
    def table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        values = dict(pairs)
        place = f"'{values['id']}'" if "id" in values else ""
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                found.warn(place, f"'{key}' is given {count} times; the last one counts.")
        return values

    try:
        text = decode_or_refuse(read_file(path, limits.WORKFLOW), path)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    try:
        return parse_json(re.sub(r"\r\n?", "\n", text), object_pairs_hook=table)
    except ValueError as error:
        raise explain_json(path, error) from None


class _Table:
    """One object of the file. A wrong value is noted and read as absent, so that all are told."""

    def __init__(self, data: Any, place: str, found: FileProblems) -> None:
        self.place = place
        self.found = found
        self._is_table = isinstance(data, dict)
        self._data: dict[str, Any] = data if self._is_table else {}
        self._known = [*_COMMENTS]
        if not self._is_table:
            found.error(place, f"expected an object with keys, not {_shown(data)}.")

    def error(self, text: str) -> None:
        if self._is_table:
            self.found.error(self.place, text)

    def within(self, name: str) -> str:
        return f"{self.place}, {name}" if self.place else name

    def has(self, key: str) -> bool:
        return self._data.get(key) is not None

    def _get(self, key: str, kind: type, wanted: str) -> Any:
        self._known.append(key)
        value = self._data.get(key)
        if kind is int and re.fullmatch(r"[0-9]{1,9}(\.0)?", str(value)):  # also 3.0 and "3"
            value = int(float(str(value)))
        if value is None or type(value) is kind:
            return value
        self.error(f"'{key}' must be {wanted}, not {_shown(value)}.")
        return None

    def text(self, key: str, *, required: bool = False) -> str:
        value = encodable(self._get(key, str, "text in quotes") or "")
        if "\0" in value:
            self.error(f"'{key}' holds a NUL character. Remove it.")
        if required and not value.strip() and isinstance(self._data.get(key), str | None):
            self.error(f"'{key}' is {'empty' if self.has(key) else 'missing'}.{self._typo(key)}")
        return value if value.strip() else ""

    def _typo(self, key: str) -> str:
        others = {name.lower(): name for name in self._data if name != key}
        near = get_close_matches(key, others, n=1)
        return f" Is '{others[near[0]]}' meant to be it?" if near else ""

    def name(self, key: str, *, required: bool = False) -> str:
        value = self.text(key, required=required)
        if value != clean(value) or "\n" in value:
            self.error(f"'{key}' must be one line of plain text, not {_shown(value)}.")
        return value

    def flag(self, key: str) -> bool:
        return bool(self._get(key, bool, "true or false"))

    def count(self, key: str, default: int) -> int:
        value: int | None = self._get(key, int, "a whole number")
        if value is not None and value < 1:
            self.error(f"'{key}' must be at least 1, not {value}.")
        return value or default

    def names(self, key: str) -> tuple[str, ...]:
        values = self._get(key, list, "a list of phase ids") or []
        if not all(isinstance(value, str) for value in values):
            self.error(f"'{key}' must be a list of phase ids, not {_shown(values)}.")
        return tuple(map(str, values))

    def table(self, key: str, example: str) -> _Table:
        data = self._get(key, dict, f"an object such as {example}")
        return _Table(data or {}, self.within(key), self.found)

    def tables(self, key: str, noun: str, *, required: bool = False) -> list[_Table]:
        """Return the list of objects under the key, each named by its id or position.

        Ids must differ.
        """
        tables, ids = [], set()
        for number, data in enumerate(self._get(key, list, f"a list of {noun}s") or [], 1):
            name = data.get("id") if isinstance(data, dict) else None
            place = f"{noun} {number}"
            if isinstance(name, str) and name.strip():
                if name in ids:
                    self.found.error(
                        self.within(place), f"the id '{name}' is a duplicate. Rename one of them."
                    )
                ids.add(name)
                place = f"{noun} '{name}'"
            tables.append(_Table(data, self.within(place), self.found))
        if required and self._data.get(key) in (None, []):
            self.error(f"'{key}' must list at least one {noun}.{self._typo(key)}")
        return tables

    @property
    def is_empty(self) -> bool:
        return all(value is None or value is False for value in self._data.values())

    def done(self) -> None:
        for key in self._data:
            if key not in self._known:
                near = get_close_matches(key.lower(), self._known, n=1)
                hint = did_you_mean(key, near)
                self.found.warn(self.place, f"unknown key '{key}' is ignored.{hint}")


def _shown(value: Any) -> str:
    return one_line(json.dumps(value, ensure_ascii=False, default=str), 60)


def _workflow(table: _Table, path: Path) -> Workflow:
    name = table.name("id", required=True)
    phases = map(_phase, table.tables("phases", "phase", required=True))
    workflow = Workflow(
        id=name,
        name=one_line(table.text("name"), 200) or name,
        path=path,
        phases={phase.id: phase for phase in phases},
        description=one_line(table.text("description"), 300),
        default_input=table.text("default_input"),
        agent=_agent(table),
        max_phase_visits=table.count("max_phase_visits", 50),
    )
    table.done()
    return workflow


def _agent(parent: _Table) -> Agent:
    table = parent.table("agent", '{"engine": "claude"}')
    agent = Agent(table.name("engine") or None, table.name("model") or None)
    table.done()
    return agent


def _phase(table: _Table) -> Phase:
    validation = table.table("validation", '{"command": "pytest -q"}')
    checks = validation.flag("checks")
    phase = Phase(
        id=table.name("id", required=True),
        steps=tuple(map(_step, table.tables("steps", "step"))),
        validation=validation.text("command", required=not checks and not validation.is_empty),
        checks=checks,
        max_iterations=table.count("max_iterations", 1),
        context=table.names("context"),
        agent=_agent(table),
        on_complete=table.name("on_complete") or None,
        on_exhausted=table.name("on_exhausted") or None,
        commit=table.flag("commit"),
        approve=table.flag("approve"),
    )
    validation.done()
    table.done()
    return phase


def _step(table: _Table) -> WorkflowStep:
    name, kind = table.name("id", required=True), table.text("type") or "llm"
    if kind == "command":
        step = WorkflowStep(name, command=table.text("command", required=True))
    elif table.has("command") and not table.has("prompt"):
        table.error(f'it has a command, so it needs "type": "command", not {_shown(kind)}.')
        return WorkflowStep(name)
    else:
        if kind != "llm":
            table.found.warn(table.place, f"unknown type '{kind}' is run as 'llm'.")
        step = WorkflowStep(name, prompt=table.text("prompt", required=True), agent=_agent(table))
    table.done()
    return step
