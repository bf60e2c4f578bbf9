"""The report screen. `pytest --snapshot-update` redraws its pictures."""

import pytest

from tests.support.pilot import text_of
from tests.support.snapshots import SMALL, compare, started, svg_of
from tui_loop.config.screen import Screen
from tui_loop.protocol import events as ev
from tui_loop.protocol.activity import Usage
from tui_loop.protocol.view import RunView
from tui_loop.repo.git import Git
from tui_loop.repo.history import History
from tui_loop.ui.report.model import report_of
from tui_loop.ui.tui.report import ReportApp

PATCH = '''diff --git a/shop/cart.py b/shop/cart.py
index 1..2 100644
--- a/shop/cart.py
+++ b/shop/cart.py
@@ -8,3 +8,6 @@ class Cart:
     def total(self) -> Decimal:
-        return sum(line.price for line in self.lines)
+        """Return the price with VAT."""
+        net = sum(line.price for line in self.lines)
+
+        return net * Decimal("1.19")  # [/bold] is only text
diff --git a/logo.png b/logo.png
new file mode 100644
Binary files /dev/null and b/logo.png differ
'''
KEPT = ev.WorkKept("4", "refs/tui-loop/failed/20231114-4", ("shop/cart.py",), {}, "")
DENIED = ev.Decided("5", "Bash", "pdflatex bill.tex", False, "nobody", "", ("Bash(pdflatex:*)",))
VERDICT = "The judge approved this. The task asks for the new rounding."
# Each task's title, and what its commit or else its ending has to tell.
NIGHT = {
    "1": ("List the products", {"evidence": "proven"}, {}),
    "2": ("Add VAT to the total", {"evidence": "tested"}, {"doubts": ("I fixed it at 19%.",)}),
    "3": ("Round to whole cents", {"changed_tests": ("test_cart.py",), "verdicts": (VERDICT,)}, {}),
    "4": ("Take cards", None, {"reason": "`pytest` failed", "detail": "E  KeyError: 'iban'"}),
    "5": ("Print an invoice", {"evidence": "checked", "flaky": ("test_mail",)}, {}),
}


def a_night():
    boxes = [ev.Item(n, each[0], n, "done" if each[1] else "failed") for n, each in NIGHT.items()]
    events = [started(billing="api"), ev.Board((*boxes, ev.Item("6", "Mail it", "6")))]
    for n, (title, commit, ending) in NIGHT.items():
        made = f"{n}fe09c1" if commit else None
        events.append(ev.SessionEnded(n, "worker", "claude", None, 1, Usage(cost=int(n) * 0.31)))
        if commit:
            fields = {"evidence": "proven"} | commit
            events.append(ev.Committed(n, made, title, ("shop/cart.py",), True, **fields))
        how = "done" if commit else "failed"
        events.append(ev.JobEnded(n, n, title, how, 400, 1 if commit else 3, made, **ending))
    report = report_of(RunView([*events, KEPT, DENIED, ev.RunEnded(1, "", 2000)]))
    report.closing_message = "Not done: 1 task marked [!] (4 Take cards)."
    return report


async def patch_of(task):
    return PATCH if task.committed or task.kept else ""


async def press(pilot, *keys):
    await pilot.press(*keys)
    await pilot.pause()
    await pilot.app.workers.wait_for_complete()
    await pilot.pause()


@pytest.mark.parametrize(
    ("name", "size", "keys"),
    [
        ("failed-80x24", SMALL, ()),
        ("doubt-80x24", SMALL, ("space",)),
        ("wide", (160, 30), ("down", "down")),
        ("redo-80x24", SMALL, ("down", "r", *"Use 21%")),
    ],
)
async def test_pictures(tmp_path, snapshot, monkeypatch, name, size, keys):
    monkeypatch.delenv("NO_COLOR", raising=False)
    app = ReportApp(Screen(theme="dark"), a_night(), tmp_path, patch_of)
    async with app.run_test(size=size) as pilot:
        await press(pilot, *keys)
        compare(snapshot, name, svg_of(app))


async def test_a_key_that_does_not_apply_says_why(tmp_path):
    app = ReportApp(Screen(), a_night(), tmp_path, patch_of)
    async with app.run_test(size=SMALL) as pilot:
        await press(pilot, "u")
        assert "no commit to undo" in text_of(app)
        await press(pilot, "enter")
        assert "[/bold] is only text" in text_of(app)
        await press(pilot, "escape", "R", "-", "x", "enter")
    assert app.return_value.arguments == ["redo", "4", "--from-kept", "--message=-x"]


async def test_only_work_that_the_judge_refused_can_be_accepted(tmp_path):
    report = a_night()
    app = ReportApp(Screen(), report, tmp_path, patch_of)
    async with app.run_test(size=SMALL) as pilot:
        await press(pilot, "a")
        assert "no work that the judge refused" in text_of(app)
        next(task for task in report.tasks if task.has_failed).refused = True
        await press(pilot, "a", "y")
    assert app.return_value.arguments == ["accept", "4"]


async def test_its_keys_are_rebound_apart_from_those_of_a_run(tmp_path):
    keys = {"redo": "u", "retry": "u", "skip": "R"}
    app = ReportApp(Screen(keys=keys), a_night(), tmp_path, patch_of)
    async with app.run_test(size=SMALL) as pilot:
        assert "u redo  R redo from kept" in text_of(app)
        await press(pilot, "r", "u", "x", "enter")
    assert app.return_value.arguments == ["redo", "4", "--message=x"]
    with pytest.raises(ValueError, match="are both 'z'"):
        Screen(keys={"undo": "z", "quit": "z"})


async def test_a_task_that_landed_is_revised_with_a_note(tmp_path):
    app = ReportApp(Screen(), a_night(), tmp_path, patch_of)
    async with app.run_test(size=SMALL) as pilot:
        await press(pilot, "v")
        assert "no commit to revise" in text_of(app)
        await press(pilot, "down", "v", "x", "enter")
    assert app.return_value.arguments == ["revise", "2", "--message=x"]


async def test_a_change_that_is_gone_and_a_mark_that_cannot_be_saved(project):
    project.commit()
    history = History(await Git.find(project.root))
    state = project.write("state", "a file where the folder should be")
    report = a_night()
    app = ReportApp(Screen(), report, state, lambda _: history.patch("1fe09c1"))
    async with app.run_test(size=(160, 30)) as pilot:
        await press(pilot, "down", "space")
        assert "git no longer has this change" in text_of(app)
        assert "Fix that" in text_of(app) and not any(task.reviewed for task in report.tasks)
