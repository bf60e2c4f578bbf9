import pytest

from tests.support.in_process import run_here


@pytest.fixture
def project(project, capfd):
    return run_here(project, capfd)
