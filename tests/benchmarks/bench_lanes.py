"""What lanes save on independent tasks, and what planning them costs."""

from tests.benchmarks.bench_loop import AGENT, NEW_FILE_AGENT, Bench, where
from tests.benchmarks.measure import TUI_LOOP, Row, medians, seconds


def speed_up(measure, bench, tasks, lanes, session, check, least):
    """One lane would need at least the tasks' sessions and checks, and the first check."""
    project = bench.project(tasks, f"sleep {session}; {NEW_FILE_AGENT}", tag="[P] ")
    project.configure(checks=[f"sleep {check}"])
    project.commit()
    took = seconds([TUI_LOOP, "--jobs", str(lanes)], **where(project))
    serial = tasks * (session + check) + check
    result = f"{took:.1f} s, one lane at least {serial} s: {serial / took:.2f}x faster"
    return Row(measure, result, f"at least {least}x", serial / took >= least)


def chain(bench, count):
    project = bench.project(1, AGENT)
    later = (f"- [ ] T{n} [P] Step {n} (depends on T{n - 1})\n" for n in range(2, count + 1))
    project.plan("- [ ] T1 [P] Step 1\n" + "".join(later))
    return lambda: seconds([TUI_LOOP, "--dry-run", "--jobs", "4"], **where(project))


def rows(folder):
    bench = Bench(folder)
    yield speed_up("Twelve 3 s tasks on four lanes", bench, 12, 4, 3, 0, 3.2)
    yield speed_up("Sixteen 6 s tasks with a 2 s check on eight lanes", bench, 16, 8, 6, 2, 5.5)
    few, many, more = medians(5, *(chain(bench, count) for count in (250, 500, 4000)))
    result = f"{many:.2f} s; {few:.2f} s for 250, and {more:.2f} s for 4,000"
    holds = many < 1 and many < 2.2 * few and more < 8.8 * many
    yield Row("--dry-run --jobs 4 on a chain of 500", result, "linear; under 1 s", holds)
