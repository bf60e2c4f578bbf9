import codecs
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tui_loop.config.model import PlanSettings
from tui_loop.errors import BadInput
from tui_loop.plan.file import PlanFile
from tui_loop.plan.match import match
from tui_loop.plan.parse import parse

ENCODINGS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
]


def plan_file(path, data):
    path.write_bytes(data)
    return PlanFile(path, PlanSettings())


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("mark", "encoding"), ENCODINGS)
def test_a_tick_changes_one_character(tmp_path, mark, encoding, newline):
    def saved(box):
        return mark + f"- [ ] café{newline}\t* [{box}] café  {newline}end".encode(encoding)

    file = plan_file(tmp_path / "PLAN.md", saved(" "))
    assert [task.title for task in file.read().tasks] == ["café", "café"]
    file.set_state([file.read().tasks[1]], "done")
    assert file.path.read_bytes() == saved("x")


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ("- [ ] Größe\n\nA caf".encode() + b"\xe9\n", "line 3: the byte 0xE9 is not UTF-8"),
        ("- [ ] a\r\n- [ ] café\r\n".encode("cp1252"), "line 2: the byte 0xE9"),
        (codecs.BOM_UTF8 + b"- [ ] a\r\x92", "line 2: the byte 0x92"),
        ("- [ ] a\n".encode("utf-16-le"), "line 1: it has a zero byte"),
        ("- [ ] a\nb".encode("utf-16")[:-1], "line 2: the byte 0x62 is not UTF-16"),
    ],
)
def test_a_plan_in_no_known_encoding_is_refused_with_its_line(tmp_path, data, said):
    with pytest.raises(BadInput, match=f"PLAN.md, {said}.*Save the file as UTF-8"):
        plan_file(tmp_path / "PLAN.md", data).read()


def test_a_tick_goes_through_a_symlink_and_keeps_the_mode(tmp_path):
    real = tmp_path / "real.md"
    real.write_text("- [ ] a\n")
    real.chmod(0o640)
    (tmp_path / "PLAN.md").symlink_to(real)
    file = PlanFile(tmp_path / "PLAN.md", PlanSettings())
    file.set_state(file.read().tasks, "done")
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("- [x] a\n", 0o640)


LINES = ["- [ ] a", "  - [x] b", "## Bugs", "## Stage 1", "prose", "", "  body", "### Task 1: t"]


@given(st.lists(st.sampled_from(LINES), max_size=10), st.text(min_size=1), st.text())
@example(lines=["## Bugs", "- [ ] a", "prose"], title="0", body="")
def test_adding_a_bug_changes_how_no_other_task_is_read(tmp_path_factory, lines, title, body):
    def reading(tasks):
        return [
            (t.title, t.state, t.depth, t.body, t.section.is_bugs, bool(t.stage)) for t in tasks
        ]

    file = plan_file(tmp_path_factory.mktemp("plan") / "PLAN.md", "\n".join(lines).encode())
    before = reading(file.read().tasks)
    after = file.add_bugs([(f"BUG [USER] <!-- {title}", f"- [ ] x\n```\n## Stage 9\n{body}")])
    [bug] = [task for task in after.tasks if task.title.startswith("BUG")]
    assert bug.section.is_bugs and bug.tags == () and not bug.children
    assert reading(task for task in after.tasks if task is not bug) == before


def test_a_task_that_the_person_adds_runs_even_under_out_of_scope(tmp_path):
    file = plan_file(tmp_path / "PLAN.md", b"## Out of scope\n- [ ] a\n")
    assert [task.is_dropped for task in file.add_task("b").tasks] == [True, False]


def test_ruling_out_and_adding_keep_the_files_line_ends(tmp_path):
    file = plan_file(tmp_path / "PLAN.md", b"- [ ] a\r\n  body\r\n\r\n## Notes\r\n")
    file.rule_out(file.read().tasks[0], "two\nlines")
    file.add_task("b")
    expected = b"- [ ] a\r\n  [RULEDOUT] two lines\r\n  body\r\n- [ ] b\r\n\r\n## Notes\r\n"
    assert file.path.read_bytes() == expected


@pytest.mark.parametrize(
    ("old", "index", "new", "line"),
    [
        ("- [ ] a\n- [ ] b", 0, "- [ ] new\n- [ ] b\n- [ ] a", 3),
        ("- [ ] Add parser\n- [ ] b", 0, "- [ ] Add the config parser\n- [ ] b", 1),
        ("- [x] same\n- [ ] same\n- [ ] same", 1, "- [ ] n\n- [x] same\n- [ ] same\n- [ ] same", 3),
        ("- [x] same\n- [ ] same\n- [ ] same", 1, "- [ ] same\n- [ ] same", 1),
        ("- [x] k\n- [ ] same", 1, "- [ ] same\n- [x] k\n- [ ] same", 3),
        ("## A\n- [ ] t\n## B\n- [ ] t", 0, "## B\n- [ ] t\n## A\n- [ ] t", 4),
        ("- [ ] Add parser\n- [ ] b", 0, "- [ ] Paint the shed\n- [ ] b", None),
        ("- [ ] task one\n- [ ] task two", 0, "- [ ] task two\n- [ ] task four", None),
    ],
)
def test_a_task_is_found_again_after_an_edit(old, index, new, line):
    before = parse(old)
    found = match(before, parse(new)).get(before.tasks[index])
    assert (found and found.line) == line


@pytest.mark.parametrize("begin_to_save", [Path.unlink, lambda path: path.write_text("")])
def test_a_plan_is_not_read_in_the_middle_of_a_save(tmp_path, monkeypatch, begin_to_save):
    path = tmp_path / "PLAN.md"
    path.write_text("- [ ] One\n")
    file = PlanFile(path, PlanSettings())
    file.read()
    begin_to_save(path)
    monkeypatch.setattr("time.sleep", lambda _: path.write_text("- [ ] One\n- [ ] Two\n"))
    assert [task.title for task in file.read().tasks] == ["One", "Two"]


def test_a_task_that_is_a_heading_takes_questions_parts_and_a_task_after_it(tmp_path):
    path = tmp_path / "PLAN.md"
    path.write_text("# A\n\n### [ ] One\nText.\n\n#### Files\n- a.py\n\n### [x] Two\n\n## Notes\n")
    file = PlanFile(path, PlanSettings())
    one = file.ask(file.read().tasks[0], "Why?", holds=False).tasks[0]
    assert one.body == "Text.\n\n#### Files\n- a.py" and one.open_question.text == "Why?"
    file.add_parts(one, ["Rest"])
    tasks = file.add_task("Three").tasks
    assert [task.label for task in tasks] == ["1", "1.1", "2", "3"]
    assert "- a.py\n- [ ] [PART] Rest\n\n### [x] Two\n### [ ] Three\n" in path.read_text()
