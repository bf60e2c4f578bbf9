"""The summary names each flaky test and each suggested rule once."""

import pytest

from tui_loop.protocol import events as ev
from tui_loop.protocol.view import RunView
from tui_loop.ui.summary import summary


def summary_with_denials(mode, count):
    """Return the summary of a run whose one task was denied this many different calls."""
    events = [
        ev.RunStarted("id", mode, "PLAN.md", "/project", "claude", None, "subscription"),
        ev.JobStarted("one", "1", "One", ("one",)),
    ]
    for number in range(count):
        rules = (f"Bash(tool{number:02}:*)",)
        events += [
            ev.Notice(f"Add {rules[0]} to allow.", summary=True, names=rules),
            ev.Decided("one", "Bash", f"tool{number:02}", False, "nobody", "", rules),
        ]
    events.append(
        ev.JobEnded(item="one", label="1", title="One", ending="done", seconds=1, attempts=1)
    )
    return "\n".join(line.text for line in summary(RunView(events)))


@pytest.mark.parametrize(("mode", "count"), [("plan", 1), ("plan", 15), ("workflow", 1)])
def test_each_rule_is_suggested_once_even_if_its_point_is_cut_or_absent(mode, count):
    text = summary_with_denials(mode, count)
    assert [text.count(f"Bash(tool{number:02}:*)") for number in range(count)] == [1] * count
    assert ("3 more" in text) == (count == 15)
