"""CI runs no benchmark, so this at least notices when one names code that is gone."""

import importlib
from pathlib import Path

import pytest

GROUPS = sorted(path.stem for path in Path(__file__).with_name("benchmarks").glob("bench_*.py"))


@pytest.mark.parametrize("group", GROUPS)
def test_each_group_of_benchmarks_loads(group):
    assert callable(importlib.import_module(f"tests.benchmarks.{group}").rows)
