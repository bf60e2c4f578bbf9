"""Taking the secrets out of events, before a front end cuts, wraps or escapes their words."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, cast

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from tui_loop.protocol.events import Event
from tui_loop.protocol.wire import as_line
from tui_loop.secret_filter import mask_data, masker

E = TypeVar("E", bound=Event)

# The fields that hold words for a person. The others name an item, a commit or a place, and
# programs read them back, so they must stay exact.
_PROSE = frozenset(
    """text title detail message reason why problem problems doubts verdicts no_verdict subject
    output diff rules names failed_tests flaky known_failing answer""".split()
)


def without_secrets(event: E) -> E:
    """Return the event as a run records it, so that no reader has to know the run's secrets.

    A question stays whole, for the person who answers it. So do a session's output, which is a
    raw log and may be a flood, and the plan's items. Whoever prints those filters them.
    """
    if _PROSE.isdisjoint(event.__struct_fields__):
        return event
    return cast(E, _masked(event, masker()))


def filtered_line(event: Event) -> bytes:
    """Return the event as a line of JSON to print, with no secret in any field."""
    return as_line(mask_data(to_builtins(event)))


def _masked(value: object, mask: Callable[[str], str]) -> object:
    if isinstance(value, str):
        return mask(value) if value else value
    if isinstance(value, tuple):
        return tuple(_masked(each, mask) for each in value)
    if isinstance(value, Struct):
        names = _PROSE.intersection(value.__struct_fields__)
        return replace(value, **{name: _masked(getattr(value, name), mask) for name in names})
    return value
