import pytest

from tests.modes.test_keep_going import boxes, start
from tests.support.pilot import watching


@pytest.mark.slow
async def test_work_goes_on_behind_the_question_and_the_summary_has_the_reason(project):
    start(project, "- [ ] [USER] Look at it\n- [ ] impossible\n- [ ] three\n")
    async with watching(project, size=(80, 24), push=False) as person:
        await person.sees("This task is yours", "✓ 3 three")
        assert boxes(project) == " !x"
        await person.answers("y")
        await person.sees("Summary", "Blocked: There is no key")
        assert (await person.ending()).code == 1 and boxes(project) == "x!x"
