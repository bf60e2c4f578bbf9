"""Running the command in the test's own process, which spares it half a second of start-up."""

import os
import sys
from contextlib import chdir
from unittest import mock

from tests.support.project import Result
from tui_loop.cli.main import main


def exit_code_of_main():
    try:
        return main()
    except SystemExit as asked:  # argparse leaves so
        return asked.code


def run_here(project, capfd):
    """Make `project.run` do so, and keep the usual way as `project.run_apart`.

    That is for async tests, `history resume` (it replaces its process) and `history delete` (the
    trash is located once, at import).
    """

    def run(*arguments, code=0, stdin="", cwd=None):
        project.choose_sandbox(arguments)
        given = project.home / "stdin"
        given.write_bytes(stdin.encode())
        with (
            given.open() as piped,
            mock.patch.dict(os.environ, project.env, clear=True),
            mock.patch.multiple(sys, argv=["tui-loop", *arguments], stdin=piped),
            chdir(cwd or project.root),
        ):
            result = Result(exit_code_of_main(), *capfd.readouterr())
        assert result.code == code and "tui-loop has a bug" not in result.text, repr(result)
        return result

    project.run_apart, project.run = project.run, run
    return project
