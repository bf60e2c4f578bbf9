"""The block, in real apps that really crash."""

import json
import os
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.crashing import write_wrapped
from tui_loop.crash import captured

OLDER = [
    python
    for version in ("3.6", "3.8", "3.13")
    for python in sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))[:1]
]


class App:
    def __init__(self, project, source, name="main.py", **options):
        self.project = project
        self.file = write_wrapped(project, name, textwrap.dedent(source).encode(), **options)

    def start(self, *args, python=sys.executable, **env):
        return subprocess.Popen(
            ["sh", "-c", 'ulimit -c 0; exec "$@"', "sh", python, self.file, *args],
            cwd=self.project.outside,
            env=self.project.env | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *args, **options):
        process = self.start(*args, **options)
        self.out, self.err = process.communicate()
        return process.returncode

    @property
    def errors(self):
        return json.loads(self.project.read(captured.OURS))


def test_an_uncaught_exception_is_saved_in_the_project_from_any_folder(project):
    source = """
        def share(total, people):
            return total / people

        _TuiLoopState.register(lambda: {"page": "bill"})
        _McloopState.register(lambda: 1 / 0)
        _TuiLoopState.record_action("split")
        share(10, 0)
    """
    app = App(project, source, "src/bills/main.py")
    project.commit()
    assert app.run() == app.run() == 1

    [error] = app.errors
    assert error["exception_type"] == "ZeroDivisionError" and error["count"] == 2
    assert error["source_file"] == "src/bills/main.py" and error["fix_attempts"] == 0
    assert "total / people" in app.file.read_text().splitlines()[error["line"] - 1]
    assert error["locals"] == {"total": "10", "people": "0"}
    assert (error["app_state"], error["last_action"]) == ({"page": "bill"}, "split")
    assert "in share" in error["stack_trace"] and app.err.startswith("Traceback")
    assert f"Run tui-loop in {project.root} " in app.err
    assert os.listdir(project.outside) == [] and project.dirty == []
    assert (project.root / captured.OURS).stat().st_mode & 0o777 == 0o600


EVERY_WAY = """
    import asyncio, logging, os, sys, threading

    def fail(kind):
        raise kind("no")

    async def task():
        fail(KeyError)

    thread = threading.Thread(target=fail, args=[OSError])
    thread.start()
    thread.join()
    loop = asyncio.new_event_loop()
    logging.getLogger("asyncio").disabled = True
    loop.create_task(task())
    loop.call_soon(fail, IndexError)
    loop.run_until_complete(asyncio.sleep(0.01))
    logging.basicConfig(stream=sys.stdout, format="log: %(message)s")
    logging.error("no exception here")
    for kind, log in ((TypeError, logging.error), (NameError, logging.warning)):
        try:
            fail(kind)
        except Exception:
            log("handled", exc_info=True)
    sys.stdout.flush()
    _TuiLoopState.record_action("abort")
    os.abort()
"""


@pytest.mark.parametrize("python", [sys.executable, *OLDER])
def test_threads_asyncio_logging_and_signals(project, python):
    app = App(project, EVERY_WAY)
    assert app.run(python=python) == -signal.SIGABRT
    kinds = sorted(error["exception_type"] for error in app.errors)
    assert kinds == ["IndexError", "KeyError", "OSError", "Signal", "TypeError"]
    assert "log: handled" in app.out and "Exception in thread" in app.err
    assert app.errors[-1]["last_action"] == "abort"


def test_a_real_segfault_still_kills_and_is_reported(project):
    app = App(project, "import ctypes\ndef peek():\n    ctypes.string_at(0)\npeek()\n")
    assert app.run("-x", "--token=private") == -signal.SIGSEGV
    [error] = app.errors
    assert error["argv"][1:] == ["-x", "--token=<redacted>"]
    assert (error["signal"], error["source_file"], error["function"]) == (11, "main.py", "peek")
    assert "Crash captured: SIGSEGV in main.py" in app.err


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("print('fine')", 0),
        ("raise SystemExit(7)", 7),
        ("raise KeyboardInterrupt", -signal.SIGINT),
        ("import os\ntry:\n    os.wait()\nexcept ChildProcessError:\n    raise SystemExit(5)", 5),
    ],
)
def test_an_ending_that_is_no_crash_leaves_nothing(project, source, code):
    assert App(project, source).run() == code
    assert not project.has(".tui-loop")


def test_other_hooks_still_run_and_a_crash_counts_once(project):
    project.write(
        project.outside / "sitecustomize.py", "import sys\nsys.excepthook = lambda *a: print('1st')"
    )
    source = """
        import logging, sys
        if sys.argv[1:]:
            sys.excepthook = lambda *_: print("later")
        try:
            1 / 0
        except Exception:
            sys.argv[1:] or logging.exception("logged, then raised")
            raise
    """
    app = App(project, source)
    assert (app.run(PYTHONPATH=str(project.outside)), app.out) == (1, "1st\n")
    assert (app.run("replace"), app.out) == (1, "later\n")
    assert [error["count"] for error in app.errors] == [2]


def test_secrets_are_redacted_wherever_they_are(project):
    source = """
        import os, sys
        def connect(password, plain):
            copy = "is " + password
            settings = {"db": {"api_key": "nested-" + "value", "port": 5432}}
            url = "postgres://me:in-" + "the-url@db/app"
            shaped = "ghp_" + "a" * 36
            borrowed = os.environ["SERVICE_TOKEN"]
            raise ValueError("refused %s and %s" % (password, sys.argv[2]))
        _TuiLoopState.register(lambda: {"session_token": "state-" + "value", "author": "Ann"})
        connect("hunter" + "two", "visible")
    """
    app = App(project, source, keeps_values=True)
    app.run("--token", "argument-value", SERVICE_TOKEN="environment-value")
    text = project.read(captured.OURS)
    for secret in ("huntertwo", "-value", "in-the-url", "aaaaaa"):
        assert secret not in text
    assert all(word in text for word in ("visible", "5432", "Ann", "refused"))


def test_text_is_saved_by_type_and_length(project):
    source = """
        import collections
        def pay(card, order, number, owner, count=3):
            int(card)
        card = "%d " % 0x100F * 4
        order = {"cards": [card], card: card.encode()}
        pay(card, order, int(card.replace(" ", "")), collections.UserString(card))
    """
    app = App(project, source)
    assert app.run() == 1 and not re.search("4111 ?4111", json.dumps(app.errors))
    [error] = app.errors
    assert error["locals"]["card"] == "<str of length 20>" and error["locals"]["count"] == "3"
    assert "invalid literal" in error["description"]


def test_an_app_in_a_package_reports_and_runs_without_its_handler(project):
    App(project, "_TuiLoopState.record_action('go')\nprint('on')\n1 / 0", "shop/__main__.py")
    options = {"cwd": project.root, "env": project.env, "capture_output": True}
    for command in (["-m", "shop"], ["shop"]):
        assert b"Crash captured" in subprocess.run([sys.executable, *command], **options).stderr
    (project.root / "shop/_tui_loop.py").unlink()
    assert subprocess.run([sys.executable, "-m", "shop"], **options).stdout == b"on\n"


def test_the_file_is_bounded_and_a_flood_is_counted(project):
    source = """
        import logging
        logging.basicConfig(filename="/dev/null")
        class Awkward:
            def __repr__(self):
                raise SystemExit(9)
        def fail(kind, number, huge="x" * 10**6, awkward=Awkward()):
            try:
                raise kind("item %d %s" % (number, huge[: 10**6 * (number < 0)]))
            except Exception:
                logging.exception("")
        fail(OSError, -1)
        for number in range(52):
            fail(type("Error%d" % number, (Exception,), {}), number, "")
        for number in range(100):
            fail(ValueError, number, "")
        fail(KeyError, -1)
    """
    app = App(project, source)
    assert app.run() == 0
    counts = {error["exception_type"]: error["count"] for error in app.errors}
    assert len(counts) == 50 and counts["ValueError"] == 100 and counts["KeyError"] == 1
    assert max(len(json.dumps(error)) for error in app.errors) < 12_000
    assert app.err.count("captured: ValueError") == 1


def test_apps_that_crash_at_once_lose_nothing(project):
    app = App(project, "1 / 0")
    for process in [app.start() for _ in range(6)]:
        process.communicate()
    assert [error["count"] for error in app.errors] == [6]


def test_a_damaged_or_unwritable_store_changes_nothing_for_the_app(project):
    app = App(project, "1 / 0")
    blocker = project.write(".tui-loop", "a file")
    assert app.run() == 1 and app.err.count("Traceback") == 1
    blocker.unlink()
    project.write(captured.OURS, "[{torn")
    assert app.run() == 1 and len(app.errors) == 1
    assert project.read(f"{captured.OURS}.damaged") == "[{torn"


def test_a_daemon_does_not_hold_the_callers_pipes_open(project):
    source = """
        import os, sys
        if os.fork() == 0:
            os.close(1), os.close(2)
            open(sys.argv[1]).read()
    """
    os.mkfifo(release := project.outside / "release")
    try:
        App(project, source).start(release).communicate(timeout=60)
    finally:
        release.write_text("")
    assert not project.has(".tui-loop")


def test_it_sleeps_in_sessions_checks_and_tests(project):
    app = App(project, "1 / 0")
    app.run(TUI_LOOP_MARK="any")
    app.run(TUI_LOOP_CAPTURE="0")
    project.write("test_it.py", "import main")
    subprocess.run([sys.executable, "-m", "unittest"], cwd=project.root, env=project.env)
    assert not project.has(".tui-loop")
    app.run(TUI_LOOP_MARK="any", TUI_LOOP_CAPTURE="1")
    assert len(app.errors) == 1


CLEAN = {
    "documented": '"""An app."""\n\nfrom __future__ import annotations\n\nimport os\n\nos.sync()\n',
    "bare": 'def main() -> None:\n    """Start."""\n\n\nmain()\n',
    "licensed": "# A licence.\n\nfrom time import time\n\ntime()\n",
    "classy": '"""An app."""\n\n\nclass App:\n    """It."""\n',
}


@pytest.mark.parametrize(
    "command",
    [
        "check",
        "check --select ALL --ignore D100,D203,D213,CPY --line-length 79",
        "check --select E,F,I,UP,B,SIM,RUF --target-version py313",
        "format --check",
    ],
)
def test_it_passes_the_projects_linter(project, command):
    for name, source in CLEAN.items():
        App(project, source, f"{name}.py")
    ruff = [sys.executable, "-m", "ruff", *command.split(), "--isolated", "--no-cache", "."]
    done = subprocess.run(ruff, cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
def test_it_passes_strict_type_checking(project):
    pytest.importorskip("mypy", reason="mypy comes with the lint extra")
    App(project, "_TuiLoopState.register(dict)\n_TuiLoopState.record_action('start')\n")
    mypy = [sys.executable, "-m", "mypy", "--strict", "--cache-dir=/dev/null", "."]
    done = subprocess.run(mypy, cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_each_error_in_a_tkinter_callback_is_saved(project):
    pytest.importorskip("tkinter")
    source = """
        import os, tkinter
        root = tkinter.Tcl()
        for callback in (lambda: 1 / 0, lambda: [][0], lambda: {}[0]):
            root.after_idle(callback)
        root.update()
        os._exit(0)
    """
    app = App(project, source)
    assert app.run() == 0 and app.err.count("Exception in Tkinter callback") == 3
    kinds = [error["exception_type"] for error in app.errors]
    assert kinds == ["ZeroDivisionError", "IndexError", "KeyError"]


def test_a_reader_that_leaves_is_no_crash_but_the_apps_own_broken_pipe_is(project):
    process = App(project, "while True:\n    print('line')\n").start()
    process.stdout.close()
    assert "BrokenPipeError" in process.stderr.read() and process.wait() != 0
    process.stderr.close()
    assert not project.has(".tui-loop")

    app = App(project, "import os\nout, into = os.pipe()\nos.close(out)\nos.write(into, b'x')\n")
    app.run()
    assert [error["exception_type"] for error in app.errors] == ["BrokenPipeError"]


def test_a_signal_is_reported_when_the_docstring_quotes_the_markers(project):
    app = App(project, '"""See\n# tui-loop:wrap:begin\nbelow."""\nimport os\nos.abort()\n')
    app.run()
    assert [error["description"] for error in app.errors] == ["SIGABRT"]


def test_a_crash_is_the_same_after_its_line_is_edited(project):
    for line in ("1 / 0", "print(2 / 0)"):
        app = App(project, line)
        app.run()
    assert [error["count"] for error in app.errors] == [2]
