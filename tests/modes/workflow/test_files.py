import json
import re
from dataclasses import replace

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from tests.support.workflows import command, llm, phase, write_workflow
from tui_loop.agents.choice import Choice
from tui_loop.config.model import Config
from tui_loop.errors import BadInput
from tui_loop.modes.workflow import graph, library
from tui_loop.modes.workflow.manifest import file_name
from tui_loop.modes.workflow.model import expand
from tui_loop.modes.workflow.parse import read_workflow
from tui_loop.modes.workflow.references import check_engines


@pytest.mark.parametrize(
    ("phases", "told"),
    [
        ([], "'phases' must list at least one phase"),
        ([phase("a"), phase("a")], "phase 2: the id 'a' is a duplicate"),
        ([phase("a", llm("s"), llm("s"))], "phase 'a', step 2: the id 's' is a duplicate"),
        (
            [phase("plan", then="plna")],
            "on_complete: there is no phase 'plna'. Did you mean 'plan'",
        ),
        ([phase("a", on_exhausted="b")], "phase 'a', on_exhausted: there is no phase 'b'"),
        ([phase("a", context=["b"])], "phase 'a', context: there is no phase 'b'"),
        ([phase("a", context="a")], "'context' must be a list of phase ids"),
        ([phase("a", llm("s", "{{PHASE_OUTPUT:b}}"))], "step 's': {{PHASE_OUTPUT:b}}: there is no"),
        ([phase("a", llm("s", "{{STEP_OUTPUT:t}}"))], "there is no step 't'"),
        ([phase("a", max_iterations=0)], "'max_iterations' must be at least 1"),
        ([phase("a", max_iterations=True)], "must be a whole number, not true"),
        ([phase("a", commit="false")], "'commit' must be true or false"),
        ([phase("a", validation={"comand": "x"})], "'command' is missing. Is 'comand' meant"),
        ([phase("a", validation=" ")], "phase 'a', validation: 'command' is empty"),
        ([phase("a", {"id": "s", "command": "ls"})], 'needs "type": "command"'),
        ([phase("a", {"prompt": "x"})], "phase 'a', step 1: 'id' is missing"),
        ([phase("a", command("s", "a\0b"))], "NUL"),
        (["a"], 'phase 1: expected an object with keys, not "a"'),
        ([phase("a", llm("s"), agent={"engine": "clod"})], "phase 'a', agent: There is no agent"),
    ],
)
def test_a_fault_is_told_with_its_file_and_place(project, phases, told):
    path = write_workflow(project, *phases)
    with pytest.raises(BadInput, match=f"{re.escape(str(path))}.*{re.escape(told)}"):
        check_engines(read_workflow(path), Config())


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        ("w.json", '{\n "id": "w",\n?', "w.json:3:1: this is not valid JSON"),
        ("w.json", "", "w.json:1:1"),
        ("w.json", "[" * 100_000, "nests too deeply"),
        ("w.json", '{"macro_id": "w"}', "before macrocycle 0.4"),
        ("w.toml", 'id = "w"\nphases = [', "w.toml is not valid TOML"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_read(project, name, text, told):
    with pytest.raises(BadInput, match=told):
        read_workflow(project.write(name, text))


@pytest.mark.parametrize(
    ("phases", "told"),
    [
        (
            [phase("a", max_iteration=2)],
            "'max_iteration' is ignored. Did you mean 'max_iterations'",
        ),
        ([phase("a"), phase("b")], "phase 'b': it is unreachable"),
        ([phase("a", llm("s", "{{ INPUT }}"))], "unknown variable {{ INPUT }}"),
        ([phase("a", llm("s", "{{STEP_OUTPUT:t}}"), llm("t"))], "not an earlier step"),
        ([phase("a", command("s", "echo {{INPUT}}"))], "not filled in in a command"),
        ([phase("a", llm("s", type="chat"))], "unknown type 'chat'"),
        (
            [phase("a", then="b"), phase("b", llm("s", "{{PHASE_OUTPUT:a}}"), context=["b"])],
            "add 'a' to this phase's context",
        ),
    ],
)
def test_a_doubt_is_a_warning(project, phases, told):
    (warning,) = read_workflow(write_workflow(project, *phases)).warnings
    assert told in warning


@pytest.mark.parametrize("count", [3, 3.0, "3"])
def test_a_count_in_any_spelling(project, count):
    path = write_workflow(project, phase("a", max_iterations=count))
    assert read_workflow(path).phases["a"].max_iterations == 3


def test_a_key_given_twice_is_a_warning(project):
    path = project.write("w.json", '{"id": "w", "phases": [{"id": "a", "steps": [], "steps": []}]}')
    assert "'steps' is given 2 times" in read_workflow(path).warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_and_toml_mean_the_same_however_they_were_saved(project, encoding):
    data = {"id": "w", "phases": [{"id": "a", "steps": [llm("s", "Café\n{{INPUT}}")]}]}
    texts = json.dumps(data, indent=1, ensure_ascii=False), tomli_w.dumps(data)
    for name, text in zip(("w.json", "w.toml"), texts, strict=True):
        path = project.write(name, text.replace("\n", "\r\n").encode(encoding))
        assert read_workflow(path).phases["a"].steps[0].prompt == "Café\n{{INPUT}}"


KEYS = "id phases steps validation command prompt type agent engine context on_complete commit"
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(["a", "command", "", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=3))
def test_any_phase_is_drawn_or_refused(tmp_path_factory, keys):
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_text(json.dumps({"id": "w", "phases": [{"id": "a"} | keys]}))
    try:
        assert next(graph.drawing(read_workflow(path))).startswith("● ")
    except BadInput as error:
        assert str(error).startswith(f"{path}: ")


@pytest.mark.slow
@given(st.text(min_size=1) | st.sampled_from(["..", "../x", "manifest.json", "input.txt"]))
def test_no_id_names_a_path_or_one_of_our_files(name):
    assert not {"/", "."} & set(file_name(name)) and len(file_name(name).encode()) < 255


def test_a_value_is_never_read_for_variables():
    values = {"INPUT": r"{{ITERATION}} \1", "ITERATION": "2"}
    assert expand("{{INPUT}} {{ITERATION}} {{OTHER}}", values) == r"{{ITERATION}} \1 2 {{OTHER}}"


@pytest.mark.parametrize(
    ("workflow", "of_phase", "of_step", "chosen"),
    [
        (None, None, None, "claude sonnet"),
        ({"model": "opus"}, None, None, "claude opus"),
        ({"engine": "codex", "model": "a"}, {"model": "b"}, None, "codex b"),
        ({"engine": "codex", "model": "a"}, {"engine": "codex"}, None, "codex a"),
        ({"model": "opus"}, {"engine": "codex"}, None, "codex"),
        ({"engine": "codex"}, {"model": "b"}, {"engine": "claude"}, "claude sonnet"),
    ],
)
def test_the_cascade(project, workflow, of_phase, of_step, chosen):
    path = write_workflow(
        project, phase("a", llm("s", agent=of_step), agent=of_phase), agent=workflow
    )
    read = replace(read_workflow(path), configured=Choice("claude", "sonnet"))
    assert list(map(str, read.choices(read.phases["a"]))) == [chosen]


def test_the_built_in_workflows_are_sound_and_end_on_the_projects_checks(project):
    found = library.available(project.root)
    assert list(found) == ["feature", "fix", "review"]
    for (path,) in found.values():
        workflow = read_workflow(path)
        assert not workflow.warnings and not workflow.commits and workflow.reachable()[-1].checks


def test_our_folder_comes_before_macrocycles_and_that_before_the_built_ins(project):
    theirs = write_workflow(project, phase("a"), name="fix")
    assert library.locate(project.root, "fix") == theirs
    ours = write_workflow(project, phase("a"), name="fix", folder=".tui-loop")
    assert library.locate(project.root, "fix") == ours
    project.write(".tui-loop/workflows/fix.toml", "")
    with pytest.raises(BadInput, match="Remove one"):
        library.locate(project.root, "fix")


def test_the_graph_follows_the_routes_and_not_the_files_order(project):
    path = write_workflow(
        project,
        phase("code", llm("write"), validation="make", max_iterations=3, then="ship",
              on_exhausted="think"),
        phase("think", command("log", "git log"), then="code"),
        phase("ship", commit=True, approve=True),
    )  # fmt: skip
    assert list(graph.drawing(read_workflow(path))) == [
        "● code   ↻ up to 3 iterations",
        "│   write       claude",
        "│   validation  $ make",
        "├─ exhausted ─▶ think",
        "▼",
        "● ship",
        "│   validation  the project's checks",
        "│   then        commits",
        "│   then        asks for your approval",
        "└─ complete ─▶ end",
        "",
        "● think",
        "│   log  $ git log",
        "└─ complete ─▶ back to code",
    ]
