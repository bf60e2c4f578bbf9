"""The signals that end a run."""

import signal

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTSTP, signal.SIGTERM, signal.SIGHUP)
