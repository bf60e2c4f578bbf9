"""A project that a release left in any state is opened by this version."""

import json

from tests.support import frozen
from tests.support.frozen import samples
from tests.support.modes import MODES


def trial_of(sample, project):
    frozen.thaw(sample, project)
    name = sample.stem.partition("-")[2]
    return next(mode for mode in MODES if mode.name == name).existing(project)


@samples()
def test_each_command_prints_the_json_that_it_did(project, sample):
    frozen.require_the_same_json(project, sample)


@samples("[ks]*-*")
def test_work_that_was_killed_or_stopped_is_finished(project, sample):
    trial = trial_of(sample, project)
    trial.succeeds()
    assert trial.committed("work.txt") == "whole" and len(trial.work_commits) == 1
    assert not trial.ever_committed("half") and not project.dirty
    if trial.name != "supervise":  # whose next cycle goes on from the half-done work
        assert trial.is_kept("work.txt", "half")


@samples("finished-audit")
def test_code_that_was_audited_is_not_read_again(project, sample):
    trial = trial_of(sample, project)
    before = project.sessions
    trial.succeeds()
    assert project.sessions == before


@samples("finished-plan")
def test_a_runs_json_lines_have_the_keys_that_they_had(project, sample):
    frozen.thaw(sample, project)
    before = project.events()
    project.plan("- [ ] Do it again\n")
    project.git("rm", "-q", "work.txt")
    project.commit("Take the work out")
    (project.outside / "work").unlink()
    now = list(map(json.loads, project.run("--json").out.splitlines()))
    for kind in {event["type"] for event in before}:
        old, new = ([e for e in events if e["type"] == kind] for events in (before, now))
        assert not frozen.losses(old, new, values=False), kind


@samples("answered")
def test_what_the_person_answered_is_not_asked_again(project, sample):
    frozen.thaw(sample, project)
    project.scripted_claude(json.loads((project.outside / "scripted.json").read_text())["rules"])
    project.git("tag", "-d", "v1")
    project.git("rm", "-q", "tag.txt")
    project.plan("- [~] Tag it\n")
    project.commit("Take the tag out")
    project.run()
    assert project.git("tag") == "v1" and not project.events("asked")


@samples("limited")
def test_a_usage_limit_is_still_waited_out(project, sample):
    frozen.thaw(sample, project)
    before, process = project.sessions, project.start("--json")
    states = (json.loads(line) for line in process.stdout)
    waiting = next(event for event in states if event.get("state") == "limited")
    assert waiting["until"] >= 4_000_000_000 and project.sessions == before
