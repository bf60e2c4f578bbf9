"""The screen, as the installed command on a real pty."""

import signal
import statistics
import sys
import time
from contextlib import contextmanager

import pexpect
import psutil

from tests.benchmarks.measure import TUI_LOOP, Row, medians
from tests.support.attaching import run_infos
from tests.support.project import HONEST, Project, wait_for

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


def _spawn(project, program, *arguments):
    options = {"cwd": project.root, "env": project.env, "dimensions": (50, 160)}
    child = pexpect.spawn(program, list(arguments), maxread=1 << 16, **options)
    child.delaybeforesend = child.delayafterread = None
    return child


@contextmanager
def _on_screen(project):
    project.git("clean", "-fdq")
    (project.root / ".git/tui-loop/interrupted.json").unlink(missing_ok=True)
    began = time.perf_counter()
    child = _spawn(project, TUI_LOOP)
    try:
        yield child, began
    finally:
        child.sendintr()
        child.expect(pexpect.EOF)
        child.close()


def _screen_and_run(project, child):
    return [psutil.Process(pid) for pid in (child.pid, run_infos(project)[-1]["pid"])]


@contextmanager
def _detached(project):
    project.git("clean", "-fdq")
    (project.root / ".git/tui-loop/interrupted.json").unlink(missing_ok=True)
    project.run("--detach")
    try:
        yield
    finally:
        project.run("stop")


@contextmanager
def _attached(project):
    """A screen that attaches to the project's live run, and is then killed."""
    began = time.perf_counter()
    child = _spawn(project, TUI_LOOP, "attach")
    try:
        yield child, began
    finally:
        child.close(force=True)


def _until_attached(project, words):
    with _attached(project) as (child, began):
        child.expect_exact(words)
        return time.perf_counter() - began


def _until_empty_app(project):
    began = time.perf_counter()
    child = _spawn(project, sys.executable, "-c", _EMPTY_APP)
    child.expect_exact("Approvals")
    took = time.perf_counter() - began
    child.close(force=True)
    return took


def _until_seen(project, words):
    with _on_screen(project) as (child, began):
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


def _first_paint(project, measure="first paint", until=_until_seen):
    ours, empty = medians(
        21,
        lambda: until(project, "Approvals"),
        lambda: _until_empty_app(project),
    )
    result = (
        f"{ours * 1000:.0f} ms, {ours / empty:.2f}x an empty Textual app ({empty * 1000:.0f} ms)"
    )
    return Row(measure, result, "1.5x", ours <= 1.5 * empty)


def _idle(project):
    with _on_screen(project) as (child, _):
        child.expect_exact("thinking")
        _read_for(child, 2)
        processes = _screen_and_run(project, child)
        for process in processes:
            process.cpu_percent()
        _read_for(child, 15)
        used = sum(process.cpu_percent() for process in processes)
    return Row("CPU while a session is silent", f"{used:.1f}%", "under 2%", used < 2)


def _flood(folder):
    project = _project(folder, f'exec {sys.executable} "$OUT/flood.py"')
    project.write(project.outside / "flood.py", _FLOOD)
    with _on_screen(project) as (child, _):
        child.expect_exact("flood")
        processes = _screen_and_run(project, child)
        _read_for(child, 5)
        log = next(project.root.glob(".git/tui-loop/runs/*/logs/*.log"))
        first, began = log.read_bytes().count(b"\n"), time.time()
        result, holds = _key_times(child, 30, ("\t", "search"), ("\x1b[Z", "filter"))
        before = sum(each.memory_info().rss for each in processes)
        _read_for(child, 20)
        after, seconds = sum(each.memory_info().rss for each in processes), time.time() - began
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


def _attached_flood(folder):
    project = _project(folder, f'exec {sys.executable} "$OUT/flood.py"')
    project.write(project.outside / "flood.py", _FLOOD)
    with _detached(project), _attached(project) as (child, _), _attached(project) as (other, _):
        other.expect_exact("flood")
        other.kill(signal.SIGSTOP)
        run = psutil.Process(run_infos(project)[-1]["pid"])
        _read_for(child, 5)
        before = run.memory_info().rss
        result, holds = _key_times(child, 30, ("\t", "search"), ("\x1b[Z", "filter"))
        after = run.memory_info().rss
    yield Row("a key, attached, under that flood", result, "100 ms", holds)
    result = f"{before / 1e6:.0f} MB, then {after / 1e6:.0f} MB"
    yield Row("the run's memory, with a stopped client", result, "within 10%", after < 1.1 * before)


def _long_run(folder):
    talk = 'seq -f "line %g of what the agent says and does in one of its sessions" 200'
    agent = f'{talk}; [ "$TUI_LOOP_TASK_LABEL" = 501 ] && {{ {_QUIET}; }}; {HONEST}'
    project = _project(folder, agent, tasks=501)
    project.configure(all_stages=True)
    project.commit()
    with _detached(project):
        wait_for(lambda: "501/1" in project.sessions, timeout=600)
        (took,) = medians(7, lambda: _until_attached(project, "500/501"))
    return Row("attaching after 500 tasks", f"{took:.2f} s", "under 1 s", took < 1)


def rows(folder):
    quiet = _project(folder / "quiet", _QUIET)
    yield _first_paint(quiet)
    yield _idle(quiet)
    yield from _flood(folder / "flood")
    yield from _long_plan(folder / "long")
    with _detached(quiet):
        yield _first_paint(quiet, "first paint, attached", _until_attached)
    yield from _attached_flood(folder / "attached")
    yield _long_run(folder / "run")
