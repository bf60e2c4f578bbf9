import signal

import pytest
from hypothesis import settings

from tests.support.warm import WarmProject

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# Under nohup, every run of the tests would outlive its terminal. A handler is not inherited.
if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture
def project(tmp_path):
    made = WarmProject(tmp_path)
    yield made
    made.close()
