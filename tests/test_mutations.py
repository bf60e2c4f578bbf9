"""`make mutations` is too slow for each change, so this keeps its table true to the code."""

import pytest

from tests.support.mutations import BREAKS, ROOT


@pytest.mark.parametrize("name", BREAKS)
def test_a_break_fits_the_code_and_names_tests_that_exist(name):
    mutation = BREAKS[name]
    assert (ROOT / "tui_loop/engine/job" / mutation.file).read_text().count(mutation.old) == 1
    for test in mutation.tests:
        file, _, function = test.partition("[")[0].partition("::")
        assert f"def {function}" in (ROOT / file).read_text(), test
