import pytest
from hypothesis import settings

from tests.support.warm import WarmProject

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    made = WarmProject(tmp_path)
    yield made
    made.close()
