import pytest

from tui_loop.plan.merge import merge_plans, with_new_tasks


def plan(boxes, ending="\n"):
    """ "a xb" is the open task a, and the ticked task b."""
    return "".join(f"- [{box[:-1] or ' '}] {box[-1]}{ending}" for box in boxes.split())


@pytest.mark.parametrize(
    ("base", "edited", "current", "merged"),
    [
        ("a b", "a b c", "xa xb", "xa xb c"),
        ("a b", "c a b", "xa !b", "c xa !b"),
        ("a b", "a", "xa b", "xa"),
        ("a b", "a xb", "xa b", "xa xb"),
        ("a b", "xa b c", "xa xb", "xa xb c"),
        ("a b", "b", "xa b", None),
        ("a", "a b", "xa xb", None),
    ],
)
def test_edits_meet_ticks(base, edited, current, merged):
    assert merge_plans(plan(base), plan(edited), plan(current)) == (merged and plan(merged))


def test_line_endings_are_no_edit():
    merged = merge_plans(plan("a").rstrip(), plan("a b"), plan("xa", "\r\n"))
    assert merged == plan("xa b", "\r\n")


def test_after_a_clash_only_new_tasks_are_taken_with_their_text():
    new = "- [ ] Write the manual\n  In English.\n  - [ ] Index\n"
    assert with_new_tasks(plan("a b"), new + plan("b"), plan("xa b")) == f"{plan('xa b')}\n{new}"
