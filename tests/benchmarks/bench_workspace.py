"""A private folder with 50,000 ignored files: making it, a later start, and a reset."""

import asyncio
import os
import shutil
import subprocess
import time
from contextlib import contextmanager

from tests.benchmarks.measure import Row
from tests.support.live import open_run
from tests.support.project import Project
from tui_loop.engine.workspace.startup import shared_for
from tui_loop.repo import refs

PACKAGES, FOLDERS, FILES = 1000, 5, 10
ROUNDS = 3


def rows(folder):
    project = Project(folder)
    project.write(".gitignore", "node_modules\n")
    project.configure()
    project.commit()
    for number in range(PACKAGES * FOLDERS):
        inner = project.root / f"node_modules/package{number // FOLDERS}/part{number}"
        inner.mkdir(parents=True)
        for name in range(FILES):
            (inner / f"{name}.js").write_bytes(b"exports.n = 1;\n" * 500)
    times = {name: [] for name in ("cp", "make", "start", "reset")}
    for _ in range(ROUNDS):
        asyncio.run(one_round(project, times))
    best = {name: min(samples) for name, samples in times.items()}
    told = {name: f"{wall:.1f} s ({cpu:.1f} s of CPU)" for name, (wall, cpu) in best.items()}
    result = f"{told['make']} against {told['cp']} for cp -a"
    yield Row("making a folder", result, "at most twice", best["make"][0] <= 2 * best["cp"][0])
    yield Row("a later start", told["start"], "at most 2 s", best["start"][0] <= 2)
    yield Row("a reset", told["reset"], "at most 2 s", best["reset"][0] <= 2)


@contextmanager
def timed(samples):
    """Add the block's seconds, and the seconds of CPU that it and its children took."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    yield
    samples.append((time.perf_counter() - wall, sum(os.times()[:4]) - cpu))


async def one_round(project, times):
    with timed(times["cp"]):
        subprocess.run(["cp", "-a", project.root / "node_modules", project.outside], check=True)
    for measure in ("make", "start"):
        async with open_run(project) as run:
            head = await refs.commit_id(run.git, "HEAD")
            pool = shared_for(run, run.git, "main", None).pool
            with timed(times[measure]):
                folder = await pool.take("clean", head)
                await folder.reset(head)
            if measure == "start":
                edited = folder.git.root / "node_modules/package0/part0/0.js"
                edited.write_text("")
                with timed(times["reset"]):
                    await folder.reset(head)
                assert edited.read_text()
            pool.close()
    shutil.rmtree(pool.home)
    shutil.rmtree(project.outside / "node_modules")
