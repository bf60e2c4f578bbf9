"""These drive the project's own copies of gh and glab against the stand-in: `make test-forges`."""

import pytest

from tests.support.forge.stories import REAL_CLIS, team_of


@pytest.fixture(params=REAL_CLIS)
def team(request, project):
    return team_of(project, *REAL_CLIS[request.param])
