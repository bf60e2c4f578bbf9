import pytest

from tui_loop.prompts import Prompts
from tui_loop.text import fenced


@pytest.mark.parametrize(
    ("failure", "messages", "expected"),
    [("F", "{{#failure}}", "a b {{#failure}} c"), ("F", "", "a  c"), ("", "M", "")],
)
def test_a_block_inside_a_block_leaves_no_tags(project, failure, messages, expected):
    nested = "{{#failure}}a {{#messages}}b {{messages}}{{/messages}} c{{/failure}}"
    project.write(".tui-loop/prompts/feedback.md", nested)
    assert Prompts(project.root).render("feedback", failure=failure, messages=messages) == expected


def test_nothing_in_fenced_text_can_close_the_fence():
    assert fenced("plain") == "````\nplain\n````"
    assert fenced("a\n````\nb") == "`````\na\n````\nb\n`````"
