"""The packages below `modes`, and the front ends, ask for a run's traits and never for its mode."""

import ast
from pathlib import Path

import pytest

import tui_loop
from tests.support.project import start
from tui_loop.protocol.events import RunStarted
from tui_loop.protocol.traits import Traits
from tui_loop.protocol.view import RunView

SOURCE = Path(tui_loop.__file__).parent
MAY_KNOW = ("cli/", "modes/", "protocol/traits.py")  # the last migrates old records
NAMES = {"supervise", "workflow", "investigate", "backlog", "heal"}  # these mean nothing else


def is_mode(node):
    return isinstance(node, ast.Attribute) and node.attr == "mode"


def lines_that_know_a_mode(source):
    """Yield each line that names a mode, or tests a run's mode against a fixed value."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and node.value in NAMES:
            yield node.lineno
        elif isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            if any(map(is_mode, sides)) and not all(map(is_mode, sides)):
                yield node.lineno
        elif isinstance(node, ast.Match) and is_mode(node.subject):
            yield node.lineno


def test_no_lower_layer_knows_a_mode_by_name():
    found = []
    for path in sorted(SOURCE.rglob("*.py")):
        name = path.relative_to(SOURCE).as_posix()
        text = path.read_text("utf-8")
        is_suspect = ".mode" in text or any(mode in text for mode in NAMES)
        if is_suspect and not name.startswith(MAY_KNOW):
            found += [f"{name}:{line}" for line in lines_that_know_a_mode(text)]
    assert not found, "Add a trait in protocol/traits.py, and let the mode declare it"


@pytest.mark.parametrize("source", ['info.mode == "plan"', "run.mode in KINDS", 'f("workflow")'])
def test_the_search_finds_each_way_to_know_one(source):
    assert list(lines_that_know_a_mode(source)) == [1]


def test_a_run_records_the_traits_that_its_mode_declared(project):
    start(project, "- [ ] Write one.txt\n")
    project.run()
    (started,) = project.events("run_started")
    assert started["traits"] == {"is_on_plan": True, "runs_plan": True, "ends_with_report": True}


@pytest.mark.parametrize(
    ("mode", "declared", "is_open_ended"),
    [("new", Traits(is_open_ended=True), True), ("supervise", None, True), ("new", None, False)],
)
def test_a_view_has_the_declared_traits_or_those_of_an_old_record(mode, declared, is_open_ended):
    started = RunStarted("id", mode, "", "/project", "claude", None, "", declared_traits=declared)
    assert RunView([started]).traits.is_open_ended == is_open_ended
