"""A task's time when both the suite and the judge are slow. They must run side by side."""

from tests.benchmarks.measure import Row
from tests.support.project import Project
from tests.support.verdicts import APPROVE, cast

TASKS, SESSION = 3, 5


def prepare(folder, suite, judge, narrows):
    """Each task adds a module with its own quick test. The rest of the suite takes `suite`."""
    project = Project(folder)
    project.write(".gitignore", "__pycache__\n")
    project.write("test_slow.py", f"import time\n\ndef test_slow():\n    time.sleep({suite})\n")
    project.plan("".join(f"- [ ] Add part {n}\n" for n in range(1, TASKS + 1)))
    worker = f"""
        sleep {SESSION}; name=part$TUI_LOOP_TASK_LABEL
        echo "SIZE = 1" > $name.py
        printf 'import %s\\ndef test_size():\\n    assert %s.SIZE\\n' $name $name > test_$name.py
    """
    settings = {"judge": "auto", "checks": ["python -m pytest -q -p no:cacheprovider"]}
    settings["targeted_tests"] = narrows
    cast(project, settings, worker=worker, judge=f"sleep {judge}; {APPROVE}")
    project.commit()
    return project


def limit_of(project, item):
    """The session, the quick checks, and the longer of the judge and the other runs."""
    sessions = [each for each in project.events("session_ended") if each["item"] == item]
    checks = [each for each in project.events("check_ended") if each["item"] == item]
    worker, judge = (each["seconds"] for each in sessions)
    quick = sum(each["seconds"] for each in checks if each["scope"] == "targeted")
    others = sum(each["seconds"] for each in checks if each["scope"] != "targeted")
    assert [each["scope"] for each in checks].count("full") == 1, checks
    assert bool(quick) == project.config["targeted_tests"], checks
    return worker + quick + max(judge, others)


def task_time(folder, suite, judge, *, narrows=True):
    project = prepare(folder, suite, judge, narrows)
    project.finish(project.start())
    jobs = project.events("job_ended")
    assert [job["ending"] for job in jobs] == ["done"] * TASKS, jobs
    took = sum(job["seconds"] for job in jobs) / TASKS
    limit = sum(limit_of(project, job["item"]) for job in jobs) / TASKS
    measure = f"A {SESSION} s task with a {suite} s suite and a {judge} s judge"
    if not narrows:
        measure += ", with no narrowing"
    result = f"{took:.1f} s, its limit {limit:.1f} s: {took / limit:.2f}x"
    return Row(measure, result, "at most 1.2x", took <= 1.2 * limit)


def rows(folder):
    yield task_time(folder / "suite", suite=10, judge=8)
    yield task_time(folder / "judge", suite=8, judge=12)
    yield task_time(folder / "whole", suite=10, judge=8, narrows=False)
