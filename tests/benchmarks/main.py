"""`make bench [ONLY=name]`: each measure beside its baseline. Exits 1 if a target is missed."""

import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def measure(group):
    """Print the group's rows, and return how many of them miss their target."""
    sys.path.append(str(HERE.parents[1]))  # last, so that the installed package is the one measured
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        for row in importlib.import_module(f"tests.benchmarks.bench_{group}").rows(Path(folder)):
            missed += not row.holds
            verdict = "ok  " if row.holds else "MISS"
            print(f"{verdict} {row.measure}: {row.result} (target: {row.target})", flush=True)
    return missed


def main():
    known = [path.stem.removeprefix("bench_") for path in sorted(HERE.glob("bench_*.py"))]
    groups = sys.argv[1:] or known
    if unknown := set(groups) - set(known):
        return f"There is no group '{min(unknown)}'. The groups are: {' '.join(known)}"
    if len(groups) == 1:
        return int(measure(groups[0]) > 0)
    # A child's peak memory starts at its parent's, so each group gets a new process.
    codes = [subprocess.call([sys.executable, __file__, group]) for group in groups]
    return int(any(codes))


if __name__ == "__main__":
    sys.exit(main())
