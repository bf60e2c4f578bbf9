import pytest

from tests.support.attaching import hold


@pytest.fixture
def held(project):
    return hold(project)
