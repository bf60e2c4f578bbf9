"""`tui-loop report`, headless."""

import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.frozen import samples, thaw
from tests.support.project import HONEST
from tests.support.verdicts import APPROVE, cast, say
from tui_loop.checks.previous_tests.rows import only_adds_cases
from tui_loop.protocol import events as ev
from tui_loop.protocol.view import RunView
from tui_loop.records.record import RunInfo
from tui_loop.records.run_groups import PastRun, latest_group
from tui_loop.ui import markdown
from tui_loop.ui.report.formats import as_json, as_markdown
from tui_loop.ui.report.model import report_of

RENDER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render
NIGHT = f"""
    if [ $TUI_LOOP_ROLE = judge ]; then {APPROVE}; exit; fi
    case $TUI_LOOP_TASK_LABEL in
      2) echo 7 > price.txt; echo 'grep -q 7 price.txt' > test_price.sh ;;
      3) {HONEST}; echo '{{"doubts": ["I fixed the rate at 19%."]}}' > "$TUI_LOOP_REPORT" ;;
      4) echo '{{"status": "blocked", "reason": "No key"}}' > "$TUI_LOOP_REPORT" ;;
      *) {HONEST} ;;
    esac
"""


def labels(project, *flags):
    tasks = project.run("report", "--json", *flags).json()["tasks"]
    return [(task["label"], task["state"]) for task in tasks]


def test_a_task_that_needs_a_failed_one_is_not_next_and_hides_no_task_of_yours(project):
    project.plan("- [ ] One\n- [ ] Two (depends on 1)\n- [ ] [USER] Look\n")
    project.agent(checks=["[ ! -f task-1.txt ]"], max_retries=1)
    project.commit()
    summary = project.run("--keep-going", code=1).out.partition("\nSummary\n")[2]
    assert "Next: 3 [USER] Look" in summary and "Look: Only you" in summary
    assert "Only you" in project.run("report").out
    assert "-- failed: [ ! -f task-1.txt ] (full, " in project.run("logs", "1").out


def test_the_first_line_counts_a_skipped_task():
    box = ev.Item("one", "One", "1", "failed")
    ended = ev.JobEnded(item="one", label="1", title="One", ending="skipped", seconds=1, attempts=1)
    text = as_markdown(report_of(RunView([ev.Board((box,)), ended])))
    assert text.startswith("0 landed, 0 failed, 1 skipped, 0 waiting")


@pytest.mark.slow
def test_a_night_is_told_most_doubtful_first(project):
    project.write("price.txt", "5\n")
    project.write("test_price.sh", "grep -q 5 price.txt\n")
    project.plan(
        "- [ ] Plain\n- [ ] Raise it\n- [ ] Add <b>VAT</b>\n- [ ] Pay\n- [ ] [USER] Look\n"
    )
    project.agent(NIGHT, checks=["sh test_price.sh"], max_retries=1)
    project.commit()
    summary = project.run("--keep-going", code=1).out.partition("\nSummary\n")[2]
    text = project.run("report").out
    assert text.startswith("3 landed, 1 failed, 1 waiting, ") and "<b>" not in text
    told = ["No key", "Only you", "rate at 19%", "test_price.sh", "The task asks for it"]
    places = [text.index(each) for each in (*told, "## Commits")]
    assert places == sorted(places) and re.search(r"2 Raise it .* 2 files, \+2 -2", text)
    places = [summary.index(each) for each in (*told, "✓ 1 Plain")]
    assert places == sorted(places) and summary.startswith("3 landed, 1 failed, 1 waiting, ")
    assert summary.count("The task asks for it") == summary.count("19%") == 1
    tasks = project.run("report", "--json").json()["tasks"]
    assert [task["label"] for task in tasks] == ["4", "5", "3", "2", "1"]
    assert tasks[0]["state"] == "blocked" and tasks[2]["doubts"] == ["I fixed the rate at 19%."]
    assert tasks[3]["changed_tests"] == ["test_price.sh"] and tasks[4]["files"] == ["task-1.txt"]
    assert project.git("log", "-1", "--format=%s", tasks[4]["commit"]).endswith("Plain")


@pytest.mark.slow
def test_a_group_spans_pauses_and_ends_with_the_plan(project):
    project.plan("- [ ] One\n- [ ] Two\n")
    project.agent()
    project.commit()
    assert "No run" in project.run("report").out
    project.run("--max-tasks", "1", code=4)
    project.run()
    project.run()
    assert labels(project) == [("1", "done"), ("2", "done")]
    project.plan("- [ ] Zero\n" + project.read("PLAN.md"))
    assert labels(project) == [("2", "done"), ("3", "done"), ("1", "open")]
    project.run()
    assert labels(project) == [("1", "done")] and len(labels(project, "--all")) == 3
    assert "There is no" in project.run("report", "--file", "other.md", code=2).err


@pytest.mark.parametrize(
    ("mode", "hours", "count"), [("plan", 11, 2), ("plan", 13, 1), ("redo", 99, 2)]
)
def test_a_long_break_begins_a_new_group(mode, hours, count):
    worked = [ev.JobStarted("a", "1", "One", ("a",))]
    night = PastRun(RunInfo("1", "plan", "PLAN.md", "", 0, ended=1, code=1), worked)
    later = PastRun(RunInfo("2", mode, "PLAN.md", "", hours * 3600), worked)
    assert len(latest_group(iter([later, night]))) == count


def test_an_excused_check_is_named(project):
    project.plan("- [ ] One\n")
    project.agent(checks=["true", "! echo unused"])
    project.commit()
    project.run("--accept-failures")
    assert "Excused, as failing before: ! echo unused" in project.run("report").out


@samples("answered")
def test_a_released_versions_run_has_a_report(project, sample):
    thaw(sample, project)
    assert " landed, " in project.run("report").out and ("1", "done") in labels(project)


def test_a_denied_call_comes_with_the_rule_that_would_allow_it(project):
    project.plan("- [ ] One\n")
    calls = [{"tool": "Bash", "input": {"command": "frobnicate --all"}}]
    calls.append({"tool": "Write", "input": {"file_path": "a.txt", "content": "a"}})
    project.scripted_claude([{"steps": calls}])
    project.commit()
    project.run()
    [task] = project.run("report", "--json").json()["tasks"]
    assert task["denied"][0]["rules"] == ["Bash(frobnicate:*)"]
    assert '`Bash frobnicate --all`. To allow it, add `"Bash(frob' in project.run("report").out


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text("ab1 _*`[]()<>!#&;|~\\+-=.$:/\n", max_size=12))
def test_escaped_text_shows_as_it_was_written(text):
    plain, line = " ".join(text.split()), markdown.escaped(text)
    for source, tag in ((line, "p"), (f"# {line}", "h1"), (markdown.table(["x"], [[text]]), "td")):
        shown = re.search(f"<{tag}>(.*)</{tag}>", RENDER(source))
        assert (shown[1] if shown else "") == html.escape(plain)
    assert not plain or f"<code>{html.escape(plain)}</code>" in RENDER(markdown.code_span(text))


@pytest.mark.parametrize("count", [1, 2000])
def test_a_public_report_mentions_nobody_keeps_secrets_and_fits(count):
    doubts = (
        "Ask @team; fixes #12",
        "The key is " + "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6",
    )
    jobs = [
        ev.JobEnded(str(n), str(n), "Pay", "failed", 1, reason="No", detail="OUTPUT", doubts=doubts)
        for n in range(count)
    ]
    text = as_markdown(report_of(RunView(jobs)), public=True)
    assert len(text) < 65_536 and not re.search("@team|#12|ghp_|OUTPUT", text)
    assert "Ask @team; fixes #12" in text.replace("\u2060", "") or count > 1


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"\n\n `\\!a", "```", "~~~", "- ", "<i>", "[a](b)", "[a]: b"])))
def test_an_agents_markdown_holds_no_html_and_ends_where_it_should(pieces):
    shown = RENDER(markdown.nested("".join(pieces)) + "\n\n## Ours")
    assert not re.search("<i>|<a |<img", shown) and shown.endswith("<h2>Ours</h2>\n")


def test_an_export_keeps_text_as_text(project):
    project.plan("- [ ] Add <img src=x> and ![a](b)\n")
    project.agent("""echo '{"status": "blocked", "reason": "<script>"}' > "$TUI_LOOP_REPORT" """)
    project.commit()
    project.run(code=1)
    shown = RENDER(project.run("history", "export", project.events()[0]["run"]).out)
    assert not re.search("<img|<script", shown) and "Add &lt;img src=x&gt; and ![a](b)" in shown


def test_an_audit_that_only_reads_has_landed_nothing(project):
    project.plan("- [ ] One\n")
    cast(project, {"audit": True}, find=say(bugs=[]), **{"*": "echo 'x = 1' > calc.py"})
    project.commit()
    said = project.run().out
    assert "found no bugs" in said and "\n1 landed, 0 failed" in said


def test_a_run_that_a_fault_stopped_is_not_said_to_need_nothing(project):
    project.plan("- [ ] One\n")
    project.agent(checks=["no-such-program"])
    project.run(code=3)
    text = project.run("report").out
    assert "no-such-program" in text and "needs a look" not in text


def test_only_what_needs_the_person_is_a_point_and_tasks_are_ranked_by_risk():
    night = {
        "Prose": {"evidence": "checked", "changes_code": False},
        "Proven": {"evidence": "proven"},
        "Untested": {"evidence": "checked"},
        "Unjudged": {"evidence": "proven", "judged": "no", "no_verdict": "It timed out"},
    }
    events = []
    for name, facts in night.items():
        events.append(
            ev.Committed(name, name, name, ("f",), True, **{"judged": "approved"} | facts)
        )
        events.append(ev.JobEnded(name, name, name, "done", 1, commit=name))
    events.append(ev.JobEnded("Failed", "Failed", "Failed", "failed", 1, reason="No"))
    report = report_of(RunView(events))
    tasks = as_json(report)["tasks"]
    assert [t["title"] for t in tasks] == ["Unjudged", "Failed", "Untested", "Proven", "Prose"]
    assert [len(task["points"]) for task in tasks] == [1, 1, 0, 0, 0]
    needs, _, rest = as_markdown(report).partition("## Good to know")
    assert "It timed out" in needs and "Untested" not in needs and "Only checked" in rest


TABLE = """@pytest.mark.parametrize("a, expected", [(1, 2), (3, 4)])
def test_double(a, b):
    assert pairs(a) == [(a, b)]
"""


@pytest.mark.parametrize(
    ("old", "new", "only_adds"),
    [
        ("(3, 4)]", "(3, 4), (5, 6)]", True),
        ("[(1, 2), ", "[\n    (0, 0),\n    (1, 2),\n", True),
        ("(3, 4)]", "(3, 5), (5, 6)]", False),
        ("(1, 2), ", "", False),
        ("[(a, b)]", "[(a, b), (0, 0)]", False),
        ("(3, 4)])", "(3, 4), (5, 6)])\n@pytest.mark.skip", False),
    ],
)
def test_a_new_row_changes_no_expectation(old, new, only_adds):
    after = TABLE.replace(old, new) + "\n\ndef test_more():\n    assert more()\n"
    assert only_adds_cases("test_a.py", TABLE, after) == only_adds


@pytest.mark.parametrize(
    ("opening", "only_adds"), [("CASES: Rows = ", True), ("assert a == ", False), ("check", False)]
)
def test_a_tuple_is_a_table_too_but_a_calls_arguments_are_not(opening, only_adds):
    before = f"{opening}(\n    (1, 2),\n    (3, 4),\n)\n"
    after = before.replace("(3, 4),", "(3, 4),\n    (5, 6),")
    assert only_adds_cases("test_a.py", before, after) == only_adds


def test_an_audit_after_the_night_begins_no_group():
    def run(name, hours, item):
        info = RunInfo(name, "plan", "PLAN.md", "", hours * 3600, ended=hours * 3600 + 1, code=0)
        return PastRun(info, [ev.JobStarted(item, "1", "One", (item,))])

    assert len(latest_group(iter([run("2", 20, "audit-part-1"), run("1", 0, "a")]))) == 2


@pytest.mark.slow
def test_a_commit_that_was_replayed_is_reported_and_undone_by_its_new_id(project):
    project.write(".gitignore", "PLAN.md\n")
    project.plan("- [ ] One\n")
    project.agent(f"{HONEST}; echo mine > {project.root}/task-1.txt")
    project.commit()
    project.run(code=4)
    (project.root / "task-1.txt").rename(project.root / "mine.txt")
    project.commit("Mine")
    project.run()
    [task] = project.run("report", "--json").json()["tasks"]
    assert (task["commit"], task["waits_on"]) == (project.git("rev-parse", "HEAD"), None)
    assert task["commit"][:7] in project.run("undo", "1", "--dry-run").out
