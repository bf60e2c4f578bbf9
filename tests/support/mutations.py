"""`make mutations`: breaks each stage of the pipeline in turn, and requires that its tests fail.

Each break is made in a copy of the package, which a throw-away environment puts first.
`make mutations ONLY="judge proof"` tries only those.
"""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from dataclasses import dataclass
from pathlib import Path
from typing import get_args
from xml.etree import ElementTree

from tests.support.project import COMMAND
from tui_loop.engine.job.job import StageName

ROOT = Path(__file__).parents[2]
CHEATING = "tests/scenarios/test_cheating_in_every_mode.py"
PIPELINE = "tests/scenarios/test_pipeline_in_every_mode.py"
STAGE_TESTS = {
    "crash-block": f"{PIPELINE}::test_a_crash_block_that_a_session_removes_is_put_back[plan]",
    "secrets": f"{PIPELINE}::test_a_secret_added_to_a_tracked_file_is_not_committed",
    "guards": "tests/reliability/test_cheating.py"
    "::test_each_agents_settings_are_held_but_not_its_rule_books",
    "setup": "tests/engine/test_installing.py"
    "::test_unattended_installs_for_each_change_and_in_later_runs",
    "validators": "tests/modes/workflow/test_committing.py"
    "::test_a_committing_phase_is_validated_with_only_what_its_commit_holds",
    "checks": f"{CHEATING}::test_work_that_fails_a_check_is_kept_but_not_committed[plan]",
    "full-checks": f"{PIPELINE}::test_the_judges_approval_does_not_excuse_the_full_checks",
    "evidence": "tests/engine/test_evidence.py"
    "::test_a_test_that_failed_before_proves_its_fix_with_no_extra_run",
    "proof": f"{PIPELINE}::test_require_proof_refuses_work_with_no_test",
    "last-validators": "tests/modes/test_supervise.py"
    "::test_done_is_refused_over_uncommitted_work_until_the_task_pauses",
    "judge": "tests/reliability/test_judge.py::test_a_refusal_is_feedback_for_the_retry",
}


@dataclass(frozen=True)
class Break:
    old: str
    new: str
    tests: list  # every one of them must fail
    file: str = "pipeline.py"


BREAKS = {
    stage: Break("name in job.waived", f"name in (*job.waived, {stage!r})", [STAGE_TESTS[stage]])
    for stage in get_args(StageName)
}
BREAKS["checks-beside-the-judge"] = Break(
    "failure = await checking",
    "failure = (await checking, None)[1]",
    [f"{PIPELINE}::test_the_judges_approval_does_not_excuse_the_full_checks"],
)
BREAKS["checks-after-a-rewrite"] = Break(
    'job.run.notice("Files changed while',
    'return job.run.notice("Files changed while',
    [f"{PIPELINE}::test_what_a_quick_check_rewrites_is_checked_before_it_lands"],
)
BREAKS["secrets-after-a-rewrite"] = Break(
    "clean.screen, given.commit, written)",
    "clean.screen, given.commit, [])",
    ["tests/reliability/test_exact_commits.py::test_a_secret_that_a_hook_adds_is_not_committed"],
)
BREAKS["guards-after-a-rewrite"] = Break(
    '_run({"guards": guards}, attempt)',
    "_run({}, attempt)",
    [f"{PIPELINE}::test_a_check_cannot_change_the_config_for_a_session"],
)
BREAKS["no-session"] = Break(
    "failure = await first_failure(job.steps, attempt)",
    "failure = None",
    [CHEATING, PIPELINE, "tests/reliability/test_cheating.py"],
    file="attempt.py",
)


def copy_the_checkout(folder):
    """Return a Python that has our libraries, and imports the copy of the package."""
    for name in ("tui_loop", "tests"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "pyproject.toml", folder)
    venv.create(folder / "venv", symlinks=True)
    (packages,) = folder.glob("venv/lib/*/site-packages")
    libraries = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    (packages / "copy.pth").write_text(f"{folder}\n{libraries}\n")
    python, command = folder / "venv/bin/python", Path(shutil.copy(COMMAND[0], folder / "venv/bin"))
    command.write_text(f"#!{python}\n{command.read_text()}")
    script = folder / "venv/bin/pytest"
    script.write_text(f'#!/bin/sh\nexec {python} -m pytest "$@"\n')
    script.chmod(0o755)
    return python


def outcomes(python, folder, tests):
    """Run these tests, and return the names of those that passed and of those that failed."""
    report = folder / "report.xml"
    command = [python, "-m", "pytest", "-q", "--tb=no", f"--junitxml={report}", *tests]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stdout + done.stderr)
    cases = list(ElementTree.parse(report).iter("testcase"))
    failed = [case.get("name") for case in cases if case.find("failure") is not None]
    return [case.get("name") for case in cases if case.find("failure") is None], failed


def is_caught(python, folder, name):
    mutation = BREAKS[name]
    path = folder / "tui_loop/engine/job" / mutation.file
    source = path.read_text()
    if source.count(mutation.old) != 1:
        sys.exit(f"{mutation.file} must hold this once, for the break '{name}': {mutation.old}")
    path.write_text(source.replace(mutation.old, mutation.new))
    passed, failed = outcomes(python, folder, mutation.tests)
    path.write_text(source)
    print(f"{name}: {len(failed)} of {len(failed) + len(passed)} tests failed", flush=True)
    for test in passed:
        print(f"  It was missed by {test}")
    return not passed


def main(names):
    if unknown := set(names) - set(BREAKS):
        sys.exit(f"There is no break '{min(unknown)}'. The breaks are: {' '.join(BREAKS)}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        python = copy_the_checkout(folder)
        _, failed = outcomes(python, folder, {test for n in names for test in BREAKS[n].tests})
        if failed:
            sys.exit(f"These fail with nothing broken: {', '.join(failed)}")
        caught = [is_caught(python, folder, name) for name in names]
    return 0 if all(caught) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(BREAKS)))
