import pytest

from tests.modes.test_keep_going import boxes, start
from tests.modes.test_statuses import ASKS, BOTH, DOOR, begin, report
from tests.support.pilot import watching
from tests.support.project import HONEST


@pytest.mark.slow
async def test_work_goes_on_behind_the_question_and_the_summary_has_the_reason(project):
    start(project, "- [ ] [USER] Look at it\n- [ ] impossible\n- [ ] three\n")
    async with watching(project, size=(80, 24), push=False) as person:
        await person.sees("This task is yours", "✓ 3 three")
        assert boxes(project) == " !x"
        await person.answers("y")
        await person.sees("Summary", "Blocked: There is no key")
        assert (await person.ending()).code == 1 and boxes(project) == "x!x"


@pytest.mark.slow
async def test_odd_boxes_are_shown_and_a_sessions_question_is_put(project):
    part = f"{HONEST}; {report(status='partial', remaining=['More'])}"
    scripts = {"1": ASKS, "2": part, "3": DOOR, "4": "touch lock"}
    plan = "- [ ] Dates\n- [ ] Store\n- [ ] Door\n- [ ] Lock\n"
    begin(project, plan, scripts, checks=BOTH, keep_going=True)
    async with watching(project, size=(120, 50), push=False) as person:
        await person.sees("The agent asks", "ISO?", "✓ 2.1 [PART] More", "✓ 3 Door", "✓ 4 Lock")
        await person.answers("y")
        assert (await person.ending()).code == 0 and "[ ]" not in project.read("PLAN.md")
