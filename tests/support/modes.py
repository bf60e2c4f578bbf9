"""Every mode that commits, set up to do one and the same piece of work.

The work is done when `work.txt` exists. A test gives the bash script of the session that is to
do it; all other sessions of the mode (a Planner, a reviewer, a second lane) behave well.

    @every_mode
    def test_a_promise(project, mode):
        trial = mode(project, "echo BAD > work.txt")
        trial.fails(CHECK)
        assert not trial.ever_committed("BAD")
"""

import shlex
import textwrap
from pathlib import Path

import pytest

from tests.support.crashing import use_app, write_wrapped
from tests.support.roles import decision, report
from tests.support.verdicts import finding, say
from tests.support.workflows import llm, phase, write_workflow
from tui_loop.crash import captured

WORK = "echo whole > work.txt"
CHECK = "! grep -s BAD *.txt"


class Trial:
    """One mode in one project. In the script, `$TRY` counts the working sessions from 1."""

    name = ""
    arguments = ()
    agent = "work"  # bash; the function `work` runs the test's script
    branches = "main"  # a pattern for the branch that gets the commits
    knows_its_commit = True  # after a kill just after the commit, no session does the work again

    def __init__(self, project, work=WORK, *, tries=1, **settings):
        self.project, self.tries = project, tries
        project.write("code.txt", "code\n")
        self.prepare()
        script = (
            'work() {\necho "$PWD" >> "$OUT/work"; TRY=$(($(wc -l < "$OUT/work")))\n'
            f"{textwrap.dedent(work)}\n}}\n{textwrap.dedent(self.agent)}"
        )
        project.agent(script, **{"checks": [CHECK], "max_retries": tries} | settings)
        project.commit()

    @classmethod
    def existing(cls, project):
        """Return the trial of a project that is set up already."""
        trial = cls.__new__(cls)
        trial.project, trial.tries = project, 1
        return trial

    def prepare(self):
        """Write the files that the mode needs."""

    def command(self):
        """Return the arguments that start the work, or carry it on after an earlier run."""
        return self.arguments

    def start(self):
        return self.project.start(*self.command())

    def run(self, code=None):
        return self.project.run(*self.command(), code=code)

    def succeeds(self):
        result = self.run(code=0)
        assert self.committed("work.txt") is not None, result
        return result

    def fails(self, reason):
        """Run, and require that a session worked, and that its work was refused for this reason."""
        sessions = len(self.folders)
        result = self.run()
        assert result.code in (1, 4) and self.committed("work.txt") is None, result
        assert len(self.folders) > sessions, f"no session did the work: {result}"
        self.project.require_refusal(reason, result)
        return result

    @property
    def branch(self):
        found = self.project.git("branch", "--list", "--format=%(refname:short)", self.branches)
        return found or "main"

    @property
    def folders(self):
        """The folder that each working session ran in."""
        noted = self.project.outside / "work"
        return list(map(Path, noted.read_text().splitlines())) if noted.exists() else []

    @property
    def work_commits(self):
        return self.project.git("log", "--format=%H", self.branch, "--", "work.txt").split()

    def committed(self, name):
        """Return the file's text at the branch's tip, or None."""
        if self.project.git("ls-tree", "--name-only", self.branch, "--", f":(literal){name}"):
            return self.project.git("show", f"{self.branch}:{name}")
        return None

    def ever_committed(self, text):
        """Whether a commit on the branch, or on main, added a line that starts so."""
        return f"\n+{text}" in self.project.git("log", "-p", "main", self.branch, "--")

    def is_kept(self, name, text):
        """Whether work that did not land is on a ref, or still in the mode's own worktree."""
        kept = [self.project.git("show", f"{ref}:{name}", check=False) for ref in self.project.kept]
        if self.branches != "main":  # any other folder is reset for the next job
            left = [folder / name for folder in self.folders]
            kept += [path.read_text().rstrip("\n") for path in left if path.exists()]
        return text in kept


class Plan(Trial):
    name = "plan"

    def prepare(self):
        self.project.plan("- [ ] Do the work\n")


class Lanes(Trial):
    name = "lanes"
    arguments = ("--jobs", "2")
    agent = 'case "$TUI_LOOP_TASK" in *beside*) echo beside > beside.md ;; *) work ;; esac'

    def prepare(self):
        self.project.plan("- [ ] [P] Do the work\n- [ ] [P] Run beside it\n")


class Audit(Trial):
    name = "audit"
    arguments = ("audit",)
    knows_its_commit = False  # an untracked BUGS.md still lists the bug, until a session looks
    agent = f"""
        case $TUI_LOOP_ROLE in
        find) if [ -f work.txt ]; then {say(bugs=[])}
              else {say(bugs=[finding("The work is missing", "code.txt", 1)])}; fi ;;
        verify) if [ -f work.txt ]; then {say(real=False, reason="It is there.")}
                else {say(real=True, reason="It is not there.")}; fi ;;
        review) {say(approved=True, problems=[])} ;;
        fix) work ;;
        esac
    """


class Workflow(Trial):
    name = "workflow"

    def prepare(self):
        only = phase(
            "do", llm("it"), validation="test -f work.txt", commit=True, max_iterations=self.tries
        )
        write_workflow(self.project, only)

    def command(self):
        if any(self.project.root.glob(".git/tui-loop/workflows/*/manifest.json")):
            return ("workflow", "resume")
        return ("workflow", "run", "flow", "Do the work")


class Supervise(Trial):
    name = "supervise"
    branches = "tui-loop/*"
    agent = f"""
        if [ $TUI_LOOP_ROLE = executor ]; then work; {say(**report())}
        elif git cat-file -e HEAD:./work.txt 2>/dev/null
        then {say(**decision("done", final_report="It is done."))}
        else {say(**decision("continue", next_instruction="Do it: WORDS"))} |
            sed "s/WORDS/$(cat "$OUT/sessions" | git hash-object --stdin)/"
        fi
    """

    def command(self):
        flags = ("--approval", "auto", "--finish", "keep", "--max-cycles", str(self.tries))
        has_begun = any(self.project.root.glob(".git/tui-loop/runs/*/task.json"))
        return ("supervise", "--resume" if has_begun else "Do the work", *flags)


class Investigate(Trial):
    name = "investigate"
    arguments = ("investigate", "missing", "--repro", "test -f work.txt")
    branches = "investigate-*"
    agent = f"""
        case $TUI_LOOP_TASK in
        Fix*) work ;;
        Clean*) ;;
        *) {say(cause="Nothing writes it.")} > .investigation/findings.json ;;
        esac
    """


class CrashRepair(Trial):
    """The person has agreed to the repair, so no terminal is needed."""

    name = "crash-repair"

    def prepare(self):
        project = self.project
        write_wrapped(project, "main.py", b'open("work.txt")\n')
        assert use_app(project).returncode == 1
        (crash,) = captured.load(project.root)
        captured.mark(project.root, crash.id, repairing=True)
        project.plan(f"## Bugs\n\n- [ ] Fix crash {crash.id}\n")


MODES = (Plan, Lanes, Audit, Workflow, Supervise, Investigate, CrashRepair)


def in_modes(*modes):
    return pytest.mark.parametrize("mode", modes, ids=lambda mode: mode.name)


every_mode = in_modes(*MODES)
# Lanes, an investigation and a crash's repair all run the plan's loop over tasks.
every_loop = in_modes(Plan, Audit, Workflow, Supervise)


def in_hook(script):
    """Return a commit hook that acts only on the commit of the work."""
    return f"git diff --cached --name-only | grep -qx work.txt || exit 0\n{script}"


def outside(project, name):
    """Return the quoted path of a file outside the project, for a hook or a check."""
    return shlex.quote(str(project.outside / name))
