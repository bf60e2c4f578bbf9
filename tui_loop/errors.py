"""The ways a run ends early. A message names the cause and the fix."""

OK = 0
FAILED = 1
BAD_INPUT = 2
SETUP_FAULT = 3
PAUSED = 4


class Stop(Exception):
    """Ends the command with this message and exit code, and no traceback."""

    code = FAILED


class BadInput(Stop):
    """Bad arguments, plan, config or workflow file."""

    code = BAD_INPUT


class SetupFault(Stop):
    """The machine, the repository or an account is not in a state to go on."""

    code = SETUP_FAULT


class Paused(Stop):
    """A person is needed, or a budget is spent. The same command resumes."""

    code = PAUSED


def explain(error: OSError) -> Stop:
    """Turn a failed system call into a message for the person."""
    import errno

    where = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return SetupFault(f"The disk is full{where}. Free some space and run again.")
    return SetupFault(f"{error.strerror or error}{where}. Fix that and run again.")
