"""A turn whose answer is data, checked against a schema. Prose is never searched for a verdict."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import msgspec

from tui_loop.agents.backend import Capabilities
from tui_loop.agents.base import Json
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.report import SessionReport
from tui_loop.engine.turn.request import Reply, Request
from tui_loop.engine.turn.turn import turn
from tui_loop.protocol.activity import Usage
from tui_loop.text import one_line

T = TypeVar("T")
_MOST_STARTS = 1000  # of objects; each try may read the rest of the message


@dataclass(frozen=True, slots=True)
class Verdict(Generic[T]):
    value: T | None  # None is a failure, and never means "nothing found"
    problem: str
    reply: Reply
    unfit: tuple[Any, ...] = ()  # the data of the answers that were not taken


async def verdict(
    run: Run,
    request: Request,
    shape: type[T],
    *,
    tries: int = 3,
    objection: Callable[[T], str | None] = lambda _: None,
) -> Verdict[T]:
    """Ask, `tries` times at most, until the answer fits `shape` and draws no objection."""
    schema = schema_of(shape)
    spelled = "" if all(can.schemas for can in _capabilities(run, request)) else json.dumps(schema)
    denied: list[str] = []
    unfit: list[Any] = []
    problem, resume, usage = "", request.resume, Usage()
    report = SessionReport()
    for tried in range(1, tries + 1):
        prompt = run.prompts.render(
            "answer", request=request.prompt, problem=problem, schema=spelled
        )
        asking = replace(request, prompt=prompt, schema=schema, resume=resume)
        reply = await turn(run, asking)
        usage, denied = usage + reply.usage, [*denied, *reply.denied]
        report = _updated(report, reply.report)
        reply = replace(reply, usage=usage, denied=denied, report=report)
        if reply.fault and reply.fault.cause != "answer_shape":
            return Verdict(None, reply.fault.message, reply, tuple(unfit))
        try:
            unfit.append(answer_in(reply.message, reply.structured, object))
            value = answer_in(reply.message, reply.structured, shape)
            problem = objection(value) or ""
        except ValueError as error:
            problem = one_line(str(error), 500)
        if not problem:
            return Verdict(value, "", reply)
        if tried < tries:
            run.notice(f"Asking again: {problem}", "warning", item=request.item)
        resume = reply.session if reply.choice == request.choice else request.resume
    return Verdict(None, f"The agent gave no usable answer: {problem}", reply, tuple(unfit))


def _updated(earlier: SessionReport, later: SessionReport) -> SessionReport:
    """Return the report of a session that was asked again, and may not have repeated itself."""
    if later == SessionReport():
        return earlier
    return replace(later, doubts=tuple(dict.fromkeys((*earlier.doubts, *later.doubts))))


def _capabilities(run: Run, request: Request) -> list[Capabilities]:
    """Return what each agent that may answer the request can do."""
    names = [request.choice.cli]
    if request.may_switch and run.config.fallback_cli:
        names.append(run.config.fallback_cli)
    return [run.agent(name).can for name in names]


def schema_of(shape: type) -> Json:
    """Return the type's JSON Schema as the CLIs want it: one object, with no references."""
    whole = msgspec.json.schema(shape)
    named = whole.pop("$defs", {})

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(each) for each in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            rest = {key: value for key, value in node.items() if key != "$ref"}
            return inline(named[node["$ref"].rpartition("/")[2]] | rest)
        typed = {"type": "string"} if isinstance(node.get("enum"), list) else {}
        return typed | {key: inline(value) for key, value in node.items()}

    schema: Json = inline(whole)
    return schema


def answer_in(message: str, structured: Any, shape: type[T]) -> T:
    """Return the CLI's structured output, or else the JSON object that ends the last message.

    Raises ValueError if there is none that fits `shape`.
    """
    data = _last_object(message) if structured is None else structured
    try:
        return msgspec.convert(_without_nulls(data), shape)
    except RecursionError:
        raise ValueError("it nests too deeply") from None


def _last_object(message: str) -> Any:
    text = message.rstrip().removesuffix("```").rstrip()
    starts = [start.end() for start in re.finditer(r"^[ \t]*(?=\{)", text, re.MULTILINE)]
    for start in starts[-_MOST_STARTS:]:
        try:
            return json.loads(text[start:])
        except (ValueError, RecursionError):
            continue
    raise ValueError("it was not the structured answer that was asked for")


def _without_nulls(value: Any) -> Any:
    """Return the value without its null fields.

    Codex must send every field, so null means "left out".
    """
    if isinstance(value, list):
        return [_without_nulls(each) for each in value]
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return value
