"""A failure that is too long to show whole."""

from tui_loop.text import both_ends


def test_a_short_failure_is_shown_as_it_is():
    assert both_ends("a\n\nb\n", 4) == "a\n\nb"


def test_a_long_failure_loses_its_blank_lines_and_then_its_middle():
    assert both_ends("a\n\nb\n\nc", 4) == "a\nb\nc"
    assert both_ends("\n".join("abcdefg"), 4) == "a\nb\n[… 3 lines cut …]\nf\ng"


def test_the_summary_and_the_report_show_the_error_above_a_long_stack_trace(project):
    project.plan("- [ ] one")
    project.write("trace", "Error: no cart\n" + "    at frame\n" * 40 + "Node.js v20\n")
    project.agent(checks=["test ! -e task-1.txt || { cat trace; exit 1; }"], max_retries=1)
    project.commit()
    summary = project.run(code=1).text.partition("Summary")[2]
    assert "Error: no cart" in summary and "Node.js v20" in summary
    assert "Error: no cart" in project.run("report").out
