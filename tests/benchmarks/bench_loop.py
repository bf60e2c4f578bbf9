"""The loop's own overhead, memory and start-up, with an agent that takes no time."""

import json
import os
import subprocess
import sys
import time

import psutil

from tests.benchmarks.measure import TUI_LOOP, Row, medians, seconds
from tests.support.project import Project, is_alive, wait_for

AGENT = 'cat >/dev/null; echo "$TUI_LOOP_TASK_LABEL" > work.txt'
NEW_FILE_AGENT = 'cat >/dev/null; echo done > "task-$TUI_LOOP_TASK_LABEL.txt"'
SHELL_LOOP = """
for n in $(seq {tasks}); do
    echo "task $n" | TUI_LOOP_TASK_LABEL=$n sh ../agent.sh
    bash -c true && git add -A && git commit -qm "task $n"
done
"""


class Bench:
    def __init__(self, folder):
        self.folder = folder
        self._count = 0

    def project(self, tasks, agent, *, files=0, tag="", output="text"):
        self._count += 1
        project = Project(self.folder / str(self._count))
        script = project.write(project.root.with_name("agent.sh"), agent)
        project.plan("".join(f"- [ ] {tag}Do thing number {n}\n" for n in range(1, tasks + 1)))
        project.configure(
            cli="a", wrap=True, agents={"a": {"command": ["sh", str(script)], "output": output}}
        )
        for n in range(files):
            project.write(f"src/{n // 100}/{n}.txt", f"{n}\n")
        project.git("init", "-q")
        project.git("config", "gc.auto", "0")
        project.commit()
        if files:  # files as new as the index would be hashed again by every git command
            time.sleep(1)
            project.git("update-index", "--really-refresh")
        return project

    def overhead(self, rounds, files):
        def timer(command):
            def run():
                project = self.project(150, NEW_FILE_AGENT, files=files)
                return seconds(command, **where(project)) / 150

            return run

        loop = ["bash", "-c", SHELL_LOOP.format(tasks=150)]
        return medians(rounds, timer([TUI_LOOP]), timer(loop))


def where(project):
    return {"cwd": project.root, "env": project.env, "stdin": subprocess.DEVNULL}


def time_and_memory(project):
    """Seconds, and the peak resident megabytes of the largest process."""
    began = time.perf_counter()
    process = subprocess.Popen([TUI_LOOP], stdout=subprocess.DEVNULL, **where(project))
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_maxrss / (
        2**20 if sys.platform == "darwin" else 1024
    )


def against(measure, ours, baseline, name, most):
    result = f"{ours * 1000:.1f} ms, {name} {baseline * 1000:.1f} ms: {ours / baseline:.2f}x"
    return Row(measure, result, f"at most {most}x", ours / baseline <= most)


def flood(bench):
    text = {"type": "text", "text": "word " * 180}
    line = json.dumps({"type": "assistant", "message": {"content": [text]}})
    count = 200_000_000 // len(line)
    result = '{"type": "result", "result": "Done."}'
    agent = f"{AGENT}; yes '{line}' | head -n {count}; echo '{result}'"
    project = bench.project(1, agent, output="claude")
    took, peak = time_and_memory(project)
    [log] = project.root.glob(".git/tui-loop/runs/*/logs/*.log")
    with log.open("rb") as file:
        whole = sum(each == f"{line}\n".encode() for each in file) == count
    result = f"{peak:.0f} MB, in {took:.1f} s, the log {'complete' if whole else 'INCOMPLETE'}"
    return Row("Peak memory under 200 MB of events", result, "at most 80 MB", peak <= 80 and whole)


def loud_hook(bench):
    project = bench.project(1, AGENT)
    project.hook("pre-commit", "yes 'a hook with much to say' | head -c 500000000")
    took, peak = time_and_memory(project)
    result = f"{peak:.0f} MB, in {took:.1f} s"
    return Row("Peak memory when a commit hook prints 500 MB", result, "under 80 MB", peak < 80)


def sweep(bench):
    running = bench.folder / "running"
    project = bench.project(1, f"trap '' TERM HUP; sleep 300 & touch {running}; sleep 300")
    process = subprocess.Popen([TUI_LOOP], stdout=subprocess.DEVNULL, **where(project))
    wait_for(running.exists)
    family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    process.kill()
    began = time.perf_counter()
    wait_for(lambda: not any(map(is_alive, family)))
    took = time.perf_counter() - began
    process.wait()
    return Row("Life of a stubborn agent after kill -9", f"{took:.2f} s", "under 3 s", took < 3)


def rows(folder):
    bench = Bench(folder)
    ours, loop = bench.overhead(5, 0)
    result = f"{ours * 1000:.1f} ms, shell loop {loop * 1000:.1f} ms"
    yield Row("Time per task, 150 tasks", result, "at most 0.15 s", ours <= 0.15)
    ours, loop = bench.overhead(1, 20_000)
    result = f"{ours * 1000:.1f} ms, shell loop {loop * 1000:.1f} ms"
    yield Row("The same among 20,000 files", result, "at most 1 s", ours <= 1)
    yield flood(bench)
    yield loud_hook(bench)

    (short, small), (long, large) = (time_and_memory(bench.project(n, AGENT)) for n in (200, 2000))
    yield against("Time per task at 2,000 tasks", long / 2000, short / 200, "at 200", 1.5)
    result = f"{large:.0f} MB, at 200 {small:.0f} MB"
    yield Row("Memory at 2,000 tasks", result, "flat: within 20%", large <= 1.2 * small)

    ours, bare = medians(
        31, lambda: seconds([TUI_LOOP, "--help"]), lambda: seconds([sys.executable, "-c", "pass"])
    )
    yield against("--help", ours, bare, "bare Python", 4)

    plans = [bench.project(count, AGENT) for count in (10_000, 20_000)]
    ten, twenty = medians(
        5, *(lambda p=p: seconds([TUI_LOOP, "--dry-run"], **where(p)) for p in plans)
    )
    result = f"{ten:.2f} s, and {twenty:.2f} s for 20,000"
    yield Row(
        "--dry-run on 10,000 tasks", result, "linear; under 1 s", ten < 1 and twenty < 2.2 * ten
    )
    yield sweep(bench)
