"""Prints the lowest version that pyproject.toml allows of each dependency, for `pip install -r`.

The arguments name the extras to include.
"""

import re
import sys
import tomllib
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


def lowest(requirement):
    if not (found := re.match(r"([\w.-]+)(?:>=|~=|==)([\d.]+)(,|$)", requirement)):
        raise SystemExit(f"Give '{requirement}' a lower bound in pyproject.toml.")
    return f"{found[1]}=={found[2]}"


if __name__ == "__main__":
    extras = (each for name in sys.argv[1:] for each in PROJECT["optional-dependencies"][name])
    print(*map(lowest, [*PROJECT["dependencies"], *extras]), sep="\n")
