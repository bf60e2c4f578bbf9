"""A person who edits, commits and stashes in the checkout while a run goes on."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

EDITED = ("draft.md", "idea.md", "local.ini")  # tracked, untracked and ignored


class Person:
    def __init__(self, project, chance):
        """Make their files. Call it before the project's first commit."""
        self._project, self._chance = project, chance
        self._written = {}  # what they last saw in each file
        self._stashed = []
        self._steps = 0
        self.subjects = []
        project.write(".gitignore", "local.ini\n")
        for name in ("draft.md", "book.md", "aside.md", "local.ini"):
            self._write(name, "first\n")

    @contextmanager
    def working(self):
        is_over = threading.Event()

        def work():
            while not is_over.wait(self._chance.uniform(0.05, 0.6)):
                self._steps += 1
                self._require_their_files()
                self._chance.choice([self._edit, self._edit, self._commit, self._stash])()

        with ThreadPoolExecutor(1) as pool:
            done = pool.submit(work)
            try:
                yield
            finally:
                is_over.set()
            done.result()

    def _write(self, name, text):
        self._written[name] = text
        self._project.write(name, text)

    def _git(self, *args):
        """Return whether git did it. It refuses while a landing holds its lock."""
        project = self._project
        done = subprocess.run(
            ["git", *args], cwd=project.root, env=project.env, capture_output=True
        )
        return done.returncode == 0

    def _edit(self):
        self._write(self._chance.choice(EDITED), f"private {self._steps}\n")

    def _commit(self):
        subject = f"Mine {self._steps}"
        self._write("book.md", f"{subject}\n")
        if self._git("commit", "-m", subject, "--", "book.md"):
            self.subjects.append(subject)

    def _stash(self):
        text = f"private {self._steps}\n"
        self._write("aside.md", text)
        if self._git("stash", "push", "--", "aside.md"):
            self._stashed.append(text.strip())
        self._written["aside.md"] = self._project.read("aside.md")

    def _require_their_files(self):
        assert {name: self._project.read(name) for name in self._written} == self._written

    def require_all_is_as_they_left_it(self):
        project = self._project
        self._require_their_files()
        assert [each for each in project.subjects if each in self.subjects] == self.subjects
        assert "+private" not in project.git("log", "-p", "--branches", "--glob=refs/tui-loop")
        stashes = project.git("stash", "list", "--format=%H").split()
        assert set(self._stashed) <= {project.git("show", f"{each}:aside.md") for each in stashes}
        outdated = {path for each in stashes for path in self._outdated_by(each)}
        assert {line[3:] for line in project.dirty} <= {*self._written, *outdated}

    def _outdated_by(self, stash):
        """Return the files of a landing that this stash took out of the index again.

        `git stash` reads the index before it locks it. If a fast-forward comes between the two,
        it writes the old entries back. Nothing that the other side does can prevent that.
        """
        git = self._project.git
        staged = git("diff", "--name-only", f"{stash}^", f"{stash}^2").split()
        return set(staged) & set(self._project.files_in(f"{stash}^"))
