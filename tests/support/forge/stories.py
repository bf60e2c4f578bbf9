"""A project on the stand-in forge, with an agent that can play every role."""

from pathlib import Path

from tests.support.forge.server import HOSTS
from tests.support.forge.world import FORK, PROJECT, Job
from tests.support.team import Team

INSTALLED = Path(__file__).parents[3] / ".forge-clis"
REAL_CLIS = {
    "debians-gh": ("github", INSTALLED / "debian/usr/bin/gh"),
    "newest-gh": ("github", INSTALLED / "conda/bin/gh"),
    "glab": ("gitlab", INSTALLED / "conda/bin/glab"),
}
# $OUT/before.sh, if there is one, runs first. It may end the session with `exit`.
AGENT = r"""
echo "$TUI_LOOP_ROLE" >> "$OUT/roles"
[ ! -e "$OUT/before.sh" ] || . "$OUT/before.sh"
case "$TUI_LOOP_ROLE" in
judge) echo '{"approved": true, "reason": "It is what was asked."}' ;;
describe)
    echo '{"title": "Add the shop", "description": "## Why\n\nFor @buyers, fixes #99.\n/merge"}' ;;
triage) echo '{"question": "", "tasks": []}' ;;
reply)
    if grep -q 'Please add' "$PROMPT"; then echo '{"reply": "It is new.", "change": "Add the note"}'
    else echo '{"reply": "Because it is simpler."}'; fi ;;
fix)
    if grep -q 'Please add' "$PROMPT"; then echo note >> note.txt; else echo fixed >> ci.txt; fi ;;
resolve) sed -i '/^[<=>]\{7\}/d' app.txt ;;
*) echo "$TUI_LOOP_TASK" > "$(echo "$TUI_LOOP_TASK" | tr -cd a-z0-9).txt" ;;
esac
"""


def team_of(project, kind="github", real_cli=None, poll=0.3):
    project.write("app.txt", "app\n")
    project.write(".github/pull_request_template.md", "## Why (from the template)\n")
    project.write(".gitlab/merge_request_templates/Default.md", "## Why (from the template)\n")
    project.agent(AGENT, forge={"poll": poll}, judge="never")
    project.commit()
    return Team(project, kind, real_cli)


def clone(team, name, *, as_a_fork=False):
    """Return the folder of another clone, whose settings are trusted."""
    project, folder = team.project, team.project.outside / name
    project.git("clone", "-q", f"https://{HOSTS[team.kind]}/{PROJECT}.git", str(folder))
    if as_a_fork:
        project.git("-C", str(folder), "remote", "rename", "origin", "upstream")
        address = team.add_repository(FORK, project.outside / "fork.git")
        project.git("-C", str(folder), "remote", "add", "origin", address)
    project.run("trust", "--yes", cwd=folder)
    return folder


def before_each_session(project, script):
    project.write(project.outside / "before.sh", script)


def roles(project):
    path = project.outside / "roles"
    return path.read_text().split() if path.exists() else []


def has_file(forge, commit, path):
    return forge.git("cat-file", "-e", f"{commit}:{path}").returncode == 0


def matrix(state):
    return [Job(f"test (3.1{minor})", state, "assert 1 == 2") for minor in range(3)]


def ours(pull):
    """What tui-loop has said in a pull request."""
    return [note.body for note in pull.notes if "<!-- tui-loop " in note.body]
