"""The screen, as the installed command on a real pty."""

import statistics
import sys
import time
from contextlib import contextmanager

import pexpect
import psutil

from tests.benchmarks.measure import TUI_LOOP, Row, medians
from tests.support.project import Project

_EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("Approvals")
Empty().run()
"""
_RATE = 20_000
_FLOOD = f"""
import sys, time
began = time.monotonic()
for batch in range(10**9):
    sys.stdout.write("".join(f"flood {{batch}} line {{n}} of the output\\n" for n in range(200)))
    sys.stdout.flush()
    time.sleep(max(began + (batch + 1) * 200 / {_RATE} - time.monotonic(), 0))
"""
_QUIET = "echo thinking; exec sleep 600"


def _project(folder, agent, tasks=5):
    project = Project(folder)
    project.plan(
        "".join(
            f"## Stage {n // 500 + 1}\n" * (n % 500 == 0) + f"- [ ] Task-{n} of the plan\n"
            for n in range(tasks)
        )
    )
    project.agent(agent)
    project.commit()
    return project


@contextmanager
def _on_screen(project, *command):
    project.git("clean", "-fdq")
    (project.root / ".git/tui-loop/interrupted.json").unlink(missing_ok=True)
    began = time.perf_counter()
    program, *arguments = command or [TUI_LOOP]
    child = pexpect.spawn(
        program, arguments, cwd=project.root, env=project.env, dimensions=(50, 160), maxread=1 << 16
    )
    child.delaybeforesend = child.delayafterread = None
    try:
        yield child, began
    finally:
        child.terminate(force=True) if command else child.sendintr()
        child.expect(pexpect.EOF)
        child.close()


def _until_seen(project, words, *command):
    with _on_screen(project, *command) as (child, began):
        child.expect_exact(words)
        return time.perf_counter() - began


def _read_for(child, seconds):
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        child.expect_exact([pexpect.TIMEOUT, "\n" * 9], timeout=left, searchwindowsize=9)
    child.expect("(?s).*", timeout=0)


def _key_times(child, rounds, *keys):
    """Each key is timed until the words that it brings are on the terminal."""
    times = []
    for _ in range(rounds):
        for key, words in keys:
            _read_for(child, 0.15)
            began = time.perf_counter()
            child.send(key)
            child.expect_exact(words)
            times.append((time.perf_counter() - began) * 1000)
    slow = statistics.quantiles(times, n=20)[-1]
    return f"median {statistics.median(times):.0f} ms, 95th percentile {slow:.0f} ms", slow < 100


def _first_paint(project):
    ours, empty = medians(
        21,
        lambda: _until_seen(project, "Approvals"),
        lambda: _until_seen(project, "Approvals", sys.executable, "-c", _EMPTY_APP),
    )
    result = (
        f"{ours * 1000:.0f} ms, {ours / empty:.2f}x an empty Textual app ({empty * 1000:.0f} ms)"
    )
    return Row("first paint", result, "1.5x", ours <= 1.5 * empty)


def _idle(project):
    with _on_screen(project) as (child, _):
        child.expect_exact("thinking")
        _read_for(child, 2)
        process = psutil.Process(child.pid)
        process.cpu_percent()
        _read_for(child, 15)
        used = process.cpu_percent()
    return Row("CPU while a session is silent", f"{used:.1f}%", "under 2%", used < 2)


def _flood(folder):
    project = _project(folder, f'exec {sys.executable} "$OUT/flood.py"')
    project.write(project.outside / "flood.py", _FLOOD)
    with _on_screen(project) as (child, _):
        child.expect_exact("flood")
        process = psutil.Process(child.pid)
        _read_for(child, 5)
        log = next(project.root.glob(".git/tui-loop/runs/*/logs/*.log"))
        first, began = log.read_bytes().count(b"\n"), time.time()
        result, holds = _key_times(child, 30, ("\t", "search"), ("\x1b[Z", "filter"))
        before = process.memory_info().rss
        _read_for(child, 20)
        after, seconds = process.memory_info().rss, time.time() - began
        lines = log.read_bytes().count(b"\n") - first
    kept_up = lines / seconds > 0.95 * _RATE
    measure = f"a key, under {lines / seconds:,.0f} lines a second"
    yield Row(measure, result, f"100 ms at {_RATE:,}", holds and kept_up)
    result = f"{before / 1e6:.0f} MB, then {after / 1e6:.0f} MB 20 s later"
    yield Row("memory under that flood", result, "within 10%", after < 1.1 * before)


def _long_plan(folder):
    project = _project(folder, _QUIET, tasks=10_000)
    (opens,) = medians(3, lambda: _until_seen(project, "Task-9 of"))
    yield Row("a 10,000-task plan is shown", f"{opens:.2f} s", "under 2 s", opens < 2)
    with _on_screen(project) as (child, _):
        child.expect_exact("thinking")
        result, holds = _key_times(child, 15, ("G", "Task-9998 of"), ("g", "Task-1 of"))
    yield Row("a key, in that plan", result, "100 ms", holds)


def rows(folder):
    quiet = _project(folder / "quiet", _QUIET)
    yield _first_paint(quiet)
    yield _idle(quiet)
    yield from _flood(folder / "flood")
    yield from _long_plan(folder / "long")
