"""The commit is what was checked, and holds no secret."""

from tests.support.modes import CHECK, WORK, Plan, in_hook, outside

TOKEN = "ghp_" + "a1B2" * 9


def in_round(project, **actions):
    """Return a check that counts its runs on the work, and in run N does the action `rN`."""
    count = outside(project, "rounds")
    cases = " ".join(f"{name[1:]}) {action};;" for name, action in actions.items())
    return (
        f"[ ! -f work.txt ] || {{ echo >> {count}; case $(($(wc -l < {count}))) in {cases} esac; }}"
    )


def test_an_edit_in_the_second_round_is_checked_too(project):
    edits = in_round(project, r1="echo tidy > work.txt", r2="echo BAD >> code.txt")
    trial = Plan(project, checks=[CHECK, edits])
    trial.fails(CHECK)
    assert not trial.ever_committed("BAD")


def test_a_check_that_always_writes_commits_the_tree_that_it_was_given(project):
    seen = outside(project, "seen")
    stamp = (
        f"[ ! -f work.txt ] || {{ cat code.txt > {seen}.$(grep -c ^ code.txt); echo >> code.txt; }}"
    )
    trial = Plan(project, checks=[stamp])
    assert "changed each time the checks ran" in trial.run(code=0).out
    assert project.git("show", f"{trial.work_commits[0]}:code.txt") == "code"
    assert project.git("cat-file", "-s", f"{trial.work_commits[0]}:code.txt") == "7"
    assert (project.outside / "seen.3").read_text() == "code\n\n\n"
    assert project.git("cat-file", "-s", f"{project.kept[0]}:code.txt") == "8"


def test_a_hook_that_stamps_every_commit_gets_its_stamp_checked(project):
    trial = Plan(project, checks=[f"cat code.txt >> {outside(project, 'seen')}"])
    project.hook("pre-commit", in_hook("echo stamp $$ > code.txt; git add code.txt"))
    trial.succeeds()
    assert trial.committed("code.txt") in (project.outside / "seen").read_text()
    assert project.subjects == ["start", "Complete: Do the work"] and not project.dirty
    assert trial.committed("PLAN.md") == "- [x] Do the work"


def test_a_secret_that_was_committed_before_stops_nothing(project):
    project.write("old.txt", f"{TOKEN}\n")
    Plan(project, f"{WORK}; echo more >> old.txt").succeeds()


def test_a_tracked_file_may_not_grow_past_the_limit_unless_it_is_named(project):
    trial = Plan(project, f"{WORK}; head -c 1100000 /dev/zero >> code.txt", max_file_mb=1)
    trial.fails("code.txt has grown to over 1 MB")
    project.plan("- [ ] Do the work\n")
    project.configure(commit_anyway=["code.txt"])
    trial.succeeds()


def test_a_secret_that_a_hook_adds_is_not_committed(project):
    trial = Plan(project)
    project.hook("pre-commit", in_hook(f"echo {TOKEN} >> code.txt; git add code.txt"))
    trial.fails("code.txt has what looks like a secret")
    assert project.subjects == ["start"]


def test_a_secret_in_the_plan_stays_out_and_does_not_hold_the_work_back(project):
    trial = Plan(project)
    project.plan(f"- [ ] Do the work\n  Use {TOKEN}\n")
    assert "secret on line 2" in trial.succeeds().out.partition("Summary")[2]
    assert trial.committed("PLAN.md") == "- [x] Do the work"
    assert project.read("PLAN.md") == f"- [x] Do the work\n  Use {TOKEN}\n"
