"""Whatever the history, the person's own files hold nothing that an agent wrote."""

import asyncio
import random

import pytest

from tui_loop.repo import agents_work, shelf
from tui_loop.repo.git import Git


def own_files(project):
    async def tree():
        git = await Git.find(project.root)
        entries = await agents_work.entries_before(git, "HEAD")
        return await shelf.tree_with(git, "HEAD", [], entries)

    found = asyncio.run(tree())
    names = filter(None, project.git("ls-tree", "-rz", "--name-only", found).split("\0"))
    return {name: project.git("show", f"{found}:{name}") for name in names}


@pytest.mark.parametrize("seed", range(4))
def test_no_line_of_an_agents_stays_and_no_untouched_file_goes(project, seed):
    choice, files = random.Random(seed), []
    project.write("kept.py", "mine")
    project.commit()
    for step in range(25):
        who, new = choice.choice(["agent", "person"]), f"folder {step % 3}/:{step}é.py"
        action = choice.choice(["add", "edit", "move", "delete"]) if files else "add"
        old = choice.choice(files or [""])
        if action == "add":
            project.write(new, "".join(f"{who} {step} {line}\n" for line in range(20)))
        elif action == "edit":
            project.write(old, f"{project.read(old)}{who} {step}\n")
        elif action == "move":
            project.write(new, project.read(old))
        if action in ("move", "delete"):
            (project.root / old).unlink()
            files.remove(old)
        if action in ("add", "move"):
            files.append(new)
        project.commit("Work\n\nUnchecked: true" if who == "agent" else "Mine")
    own = own_files(project)
    assert own["kept.py"] == "mine" and "agent" not in "".join(own.values())


def test_a_file_that_an_agent_has_copied_from_stays_the_persons(project):
    project.write("first.py", "")
    project.commit()
    project.write("other.py", "agent")
    project.commit("Work\n\nUnchecked: true")
    text = " ".join(f"word{number}" for number in range(30))
    project.write("mine.py", text)
    project.commit("Mine")
    project.write("theirs.py", text)
    project.commit("Work\n\nUnchecked: true")
    assert own_files(project) == {"first.py": "", "mine.py": text}


def test_kept_work_that_the_person_picked_is_an_agents_and_a_checkpoint_is_not(project):
    project.write("a.py", "mine")
    project.commit("tui-loop: checkpoint")
    project.write("a.py", "agent")
    project.write("b.py", "agent")
    project.commit("tui-loop: failed: one")
    assert own_files(project) == {"a.py": "mine"}
