"""`make bench [ONLY=name]`: each measure beside its baseline. Exits 1 if a target is missed."""

import importlib
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main():
    sys.path.append(str(HERE.parents[1]))  # last, so that the installed package is the one measured
    missed = 0
    for path in sorted(HERE.glob("bench_*.py")):
        if sys.argv[1:] and path.stem.removeprefix("bench_") not in sys.argv[1:]:
            continue
        with tempfile.TemporaryDirectory() as folder:
            for row in importlib.import_module(f"tests.benchmarks.{path.stem}").rows(Path(folder)):
                missed += not row.holds
                verdict = "ok  " if row.holds else "MISS"
                print(f"{verdict} {row.measure}: {row.result} (target: {row.target})", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
