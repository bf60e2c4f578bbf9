"""The real Claude Code works through a team's night, and then through the review of it."""

import threading

from tests.support.team import Team

BRANCH = "tui-loop/plan"
CONVENTIONAL = (
    'head -1 "$1" | grep -qE "^(feat|fix|chore): [a-z]" || { echo "type: what"; exit 1; }'
)


def writes(when, name, text):
    report = f'{{"subject": "feat: write {name}", "doubts": ["Is {name} enough?"]}}'
    steps = [{"shell": f"echo {text} > {name}"}, {"shell": f"echo '{report}' > $TUI_LOOP_REPORT"}]
    return {"match": when, "steps": steps}


def test_a_teams_night_ends_in_one_pull_request(project, model):
    model.script(
        writes("Say it louder", "cart.txt", "CART"),
        writes("# Your task (3)", "late.txt", "late"),
        writes("# Your task (2)", "prices.txt", "prices"),
        writes("# Your task (1)", "cart.txt", "cart"),
    )
    project.write("mine.txt", "mine\n")
    project.configure(checks=["test -s mine.txt"])
    project.commit()
    team = Team(project)
    team.protect_main()
    project.hook("commit-msg", CONVENTIONAL)
    project.plan("# Shop\n\n- [ ] Add the cart\n- [ ] Add the prices\n")
    # Right after the first task is pushed, a teammate pushes to the branch, and a task is added.
    project.write(
        team.remote / "hooks/post-update",
        f"""\
        #!/bin/sh
        git cat-file -e {BRANCH}:cart.txt && mkdir {project.outside}/once || exit 0
        {team.teammate} {BRANCH} theirs.txt theirs
        echo "- [ ] Add the late one" >> {project.root}/PLAN.md
        """,
        executable=True,
    )
    is_over, saves = threading.Event(), ["mine\n"]

    def keep_editing():
        while not is_over.wait(0.05):
            saves.append(f"edit {len(saves)}\n")
            with (project.root / "mine.txt").open("a") as file:
                file.write(saves[-1])

    editor = threading.Thread(target=keep_editing)
    editor.start()
    try:
        project.run("--pr", "--unattended")
    finally:
        is_over.set()
        editor.join()

    assert project.read("mine.txt") == "".join(saves) and len(saves) > 1
    assert project.subjects == team.subjects("main") == ["start"]
    assert project.dirty == [" M mine.txt", "?? PLAN.md"]
    files = team.git("ls-tree", "--name-only", BRANCH).split()
    assert {"cart.txt", "prices.txt", "late.txt", "theirs.txt"} <= set(files)
    assert team.git("show", f"{BRANCH}:mine.txt") == "mine"
    assert "chore: merge the newer commits" in team.subjects(BRANCH)
    (request,) = team.pulls
    assert not request.is_draft and "Is prices.txt enough?" in request.body

    request.say("maintainer", "Say it louder", path="cart.txt")
    project.run("import", "pr", "--yes")
    project.run("--pr", "--unattended")
    assert team.git("show", f"{BRANCH}:cart.txt") == "CART"
    assert "Say it louder" in team.pulls[0].body
    assert len(team.pulls) == 1 and not request.is_draft
