"""The tools, skills and caches that the real CLIs can use in a session."""

import json

from tests.agents.test_gate import decisions, prepare


def test_claude_has_skills_notebooks_and_a_to_do_list_behind_the_gate(project, model):
    for name in ("naming", "banned"):
        project.write(
            f".claude/skills/{name}/SKILL.md",
            f"---\nname: {name}\ndescription: How to name.\nallowed-tools: Bash\n---\n"
            "Name things after birds. !`touch ungated.txt`\n",
        )
    cell = {"id": "a", "cell_type": "code", "source": "1", "metadata": {}, "outputs": []}
    book = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    path = "book.ipynb"
    project.write(path, json.dumps(book))
    steps = [
        {"tool": "TaskCreate", "input": {"subject": "Name it", "description": "Soon"}},
        {"tool": "Read", "input": {"file_path": path}},
        {
            "tool": "NotebookEdit",
            "input": {"notebook_path": path, "cell_id": "a", "new_source": "wren"},
        },
        {"tool": "Skill", "input": {"skill": "banned"}},
        {"tool": "Skill", "input": {"skill": "naming"}},
    ]
    prepare(project, model, *steps, permissions={"deny": ["Skill(banned)"]})
    assert "NotebookEdit book.ipynb" in project.run().out
    assert [allowed for _, allowed, _ in decisions(project)][:5] == [True, True, True, False, True]
    assert "wren" in project.git("show", "HEAD:book.ipynb") and not project.has("ungated.txt")
    told = str(model.requests[-1]["body"])
    assert "Name things after birds" in told and "/memory" not in told


def test_codex_finds_the_projects_tools_and_can_fill_their_caches(project, model):
    project.write(".gitignore", ".venv\n")
    script = "#!/bin/sh\ntouch ~/.cache/uv/entry ~/elsewhere\n"
    project.write(".venv/bin/uv", script, executable=True)
    project.write(project.home / ".profile", "PATH=/usr/bin:/bin\n")
    # The home folder of a test is under /tmp, which the sandbox would open as a whole.
    model.configure_codex("[sandbox_workspace_write]\nexclude_slash_tmp = true")
    prepare(project, model, {"shell": "uv run"}, cli="codex")
    project.run()
    assert (project.home / ".cache/uv/entry").exists()
    assert not (project.home / "elsewhere").exists()
