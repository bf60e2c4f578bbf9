"""What the system can tell of a program that crashed or hung: crash reports and stack samples."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from tui_loop.observe.tools import Tools
from tui_loop.observe.vitals import is_shell
from tui_loop.text import clean, head

KEPT = 8000
_SAMPLED = 3  # processes
_SAMPLE_TIME = 20
_REPORT_DELAY = 5  # seconds that the system may take to write a report


def recent_reports(since: float, home: Path) -> list[Path]:
    """Return macOS's crash reports since that time, newest first."""
    found = []
    with suppress(OSError):
        for path in _reports_folder(home).iterdir():
            if path.suffix in (".ips", ".crash") and (written := path.stat().st_mtime) >= since:
                found.append((written, path))
    return [path for _, path in sorted(found, reverse=True)]


def _reports_folder(home: Path) -> Path:
    return home / "Library/Logs/DiagnosticReports"


def read_report(path: Path) -> str:
    """Return the start of a crash report, which names the exception and the crashed thread."""
    with suppress(OSError), path.open("rb") as file:
        return head(clean(file.read(8 * KEPT).decode(errors="replace")), KEPT)
    return ""


async def crash_report(pids: Collection[int], since: float, env: Mapping[str, str]) -> str:
    """Return the system's crash report on one of these processes, if it writes any."""
    home, tools = Path(env.get("HOME") or Path.home()), Tools(env, _SAMPLE_TIME)
    numbers = "|".join(map(str, pids))
    ours = re.compile(rf'"pid"\s*:\s*({numbers})\b|^Process:.*\[({numbers})\]', re.MULTILINE)
    deadline = time.monotonic() + _REPORT_DELAY
    while _reports_folder(home).is_dir() and time.monotonic() < deadline:
        for path in recent_reports(since - 1, home):
            if ours.search(text := read_report(path)):
                return f"Crash report {path}:\n{text}"
        await asyncio.sleep(0.2)
    if tools.has("coredumpctl"):
        await asyncio.sleep(1)
        said = await tools.run(
            *("coredumpctl", "--no-pager", "-1", f"--since=@{int(since)}", "info", *map(str, pids))
        )
        if said.ok:
            return f"Crash report from coredumpctl:\n{head(said.text, KEPT)}"
    return ""


async def stack_sample(processes: Collection[psutil.Process], env: Mapping[str, str]) -> str:
    """Return a stack sample of each process, except of a shell that only waits for its child."""
    tools = Tools(env, _SAMPLE_TIME)
    parts: list[str] = []
    for process in sorted(processes, key=lambda each: each.pid):
        with suppress(psutil.Error):
            if len(parts) < _SAMPLED and not (is_shell(process) and process.children()):
                parts.append(await _sample(process, tools))
    return "\n\n".join(head(part, KEPT // len(parts)) for part in parts)


async def _sample(process: psutil.Process, tools: Tools) -> str:
    who = f"{process.name()} (pid {process.pid}, {process.status()})"
    for argv in _samplers(process):
        if tools.has(argv[0]):
            said = await tools.run(*argv)
            # gdb exits with 0 even when the system would not let it attach.
            if said.ok and said.out.strip() and (argv[0] != "gdb" or b"#0" in said.out):
                stack = clean(said.out.decode(errors="replace")).strip()
                return f"Stack sample of {who}, from {argv[0]}:\n{stack}"
    return f"No stack sample of {who}: none of sample, py-spy, eu-stack and gdb could take one."


def _samplers(process: psutil.Process) -> Iterator[list[str]]:
    pid = str(process.pid)
    if "python" in process.name().lower():
        yield ["py-spy", "dump", "--pid", pid]
    yield ["sample", pid, "1"]
    yield ["eu-stack", "-p", pid]
    quietly = ["-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set auto-load off"]
    yield ["gdb", *quietly, "-p", pid, "-ex", "thread apply all backtrace 30"]
