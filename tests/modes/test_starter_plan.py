"""The placeholders of `init` give way to a real plan."""

import pytest

from tests.support.in_process import run_here
from tests.support.verdicts import cast, say

STAGE = "## Part 1: Core\n\n- [ ] Save\n"


@pytest.fixture
def project(project, capfd):
    stages = [{"title": "Core", "tasks": [{"title": "Save"}]}]
    cast(project, draft=say(title="Notes", description="A note taker.", stages=stages))
    run_here(project, capfd).run("init")
    return project


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_draft_replaces_the_placeholders(project, newline):
    project.write("PLAN.md", project.read("PLAN.md").replace("\n", newline).encode())
    assert "Added 1 task" in project.run("draft", "notes", "--yes").out
    expected = f"# project\n\nA note taker.\n\n{STAGE}".replace("\n", newline)
    assert (project.root / "PLAN.md").read_bytes() == expected.encode()
    assert "Replace this task" not in project.prompts[0]


def test_draft_keeps_what_the_person_wrote_in_the_starter(project):
    text = project.read("PLAN.md").replace("<!--", "Use Rust.\n\n<!--")
    project.plan(f"{text}- [ ] Mine\n")
    project.run("draft", "notes", "--yes")
    assert project.read("PLAN.md").startswith("# project\n\nUse Rust.\n\n- [ ] Mine\n\n## Part 1")


def test_import_replaces_them_too(project):
    project.write("prd.json", '{"userStories": [{"id": "US-1", "title": "Save", "passes": false}]}')
    assert "Added 1 task" in project.run("import", "prd.json", "--yes").out
    assert "Replace" not in project.read("PLAN.md") and "Save" in project.read("PLAN.md")
