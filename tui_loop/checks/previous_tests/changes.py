"""Which of the changed files are check files, and what they were before the change."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tui_loop.checks import proof
from tui_loop.checks.declared import read_from_disk
from tui_loop.checks.edit import Edit
from tui_loop.checks.previous_tests import jvm, scripts, settings
from tui_loop.checks.previous_tests.additions import only_adds_tests, reaches_other_tests
from tui_loop.checks.previous_tests.blocks import Source
from tui_loop.prompts.notes import is_shared_note
from tui_loop.toolchains.registry import has_role

_WITH_TEST_BLOCKS = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|kt|swift|cs)$")
_GOLDEN = re.compile(
    r"(^|/)(goldens?|snapshots?|fixtures?|expected|baselines?)/|(^|[/._-])(golden|expected|approved)"
    r"(\.(?!py$|[cm]?[jt]sx?$|go$|rs$)\w+)?$|\.snapshot$"
)


@dataclass(slots=True)
class PreviousTests:
    """How to put the check files back as they were. Paths are relative to the project."""

    restored: list[Edit] = field(default_factory=list)  # these go back whole
    rewritten: dict[str, str] = field(default_factory=dict)  # these keep a new part: their text
    test_edits: list[Edit] = field(default_factory=list)  # the files whose tests are run again
    all_tests: bool = False  # a hook, a helper or some data has changed
    all_checks: bool = False  # a setting has
    lines: set[str] = field(default_factory=set)  # the checks whose own scripts have changed

    @property
    def paths(self) -> list[str]:
        return sorted({*(edit.path for edit in self.restored), *self.rewritten})


class CheckEdits:
    """An attempt's edits, sorted by what they mean for the checks."""

    def __init__(
        self,
        project: Path,
        lines: Sequence[str],
        edits: Sequence[Edit],
        old_folders: Collection[str],
    ) -> None:
        """Sort the edits.

        `lines` are the checks that the last commit had, and `old_folders` its folders.
        """
        self._project = project
        self._old_folders = old_folders
        self.edits = {edit.path: edit for edit in edits if not is_shared_note(edit.path)}
        # For each check, the scripts that it called on the last commit, and those it calls now.
        self.called = {
            line: (
                scripts.of_check(line, project, self._old_text, self.edits),
                scripts.of_check(line, project, self._new_text, self.edits),
            )
            for line in lines
        }

    def _new_text(self, path: str) -> str | None:
        if path in self.edits:
            return self.edits[path].after
        return read_from_disk(self._project / path)

    def _old_text(self, path: str) -> str | None:
        return self.edits[path].before if path in self.edits else self._new_text(path)

    def starts_a_package(self, edit: Edit) -> bool:
        """Return whether this is a new file that no earlier code can have been judged by."""
        folder = os.path.dirname(edit.path)
        if edit.before is not None or folder.endswith((".cargo", ".config", ".mvn", "/resources")):
            return False
        is_first_manifest = os.path.basename(edit.path) in ("package.json", "Cargo.toml")
        return is_first_manifest or (bool(folder) and folder not in self._old_folders)

    def previous_tests(self) -> PreviousTests:
        previous = PreviousTests()
        for edit in self.edits.values():
            callers = self._callers(edit.path)
            previous.lines.update(callers)
            if settings.is_manifest_with_settings(edit.path):
                self._sort_manifest(previous, edit, callers)
            elif jvm.is_build_file(edit.path):
                if text := jvm.with_old_settings(edit):
                    previous.rewritten[edit.path], previous.all_checks = text, True
            elif settings.is_settings(edit.path):
                if not self.starts_a_package(edit):
                    previous.restored.append(edit)
                    previous.all_checks = True
            elif _is_hook(edit):
                previous.restored.append(edit)
                previous.all_tests = True
            elif callers and not proof.is_test_file(edit.path):
                previous.restored.append(edit)
            elif edit.before is not None:
                self._sort_test(previous, edit)
                if (
                    callers and edit not in previous.restored
                ):  # the check runs it, and tests were added
                    previous.lines.difference_update(callers)
        if any(edit.path.endswith("_test.go") for edit in previous.restored):
            # Go would not compile a test that was moved to a new file, and is now there twice.
            new = (
                e for e in self.edits.values() if e.before is None and e not in previous.restored
            )
            previous.restored += [edit for edit in new if edit.path.endswith("_test.go")]
        return previous

    def _callers(self, path: str) -> set[str]:
        """Return the checks that called this script, if the part that they reach has changed."""
        has_parts = settings.is_manifest_with_settings(path)
        return {
            line
            for line, (old, new) in self.called.items()
            if path in old and self.edits[path].before is not None
            if not has_parts or old[path] != new.get(path)
        }

    def _sort_manifest(self, previous: PreviousTests, edit: Edit, callers: set[str]) -> None:
        if self.starts_a_package(edit):
            return
        if text := settings.with_old_settings(edit, old_scripts=not callers):
            # The scripts of a package that the line does not name may be run all the same.
            in_workspace = "/" in edit.path and edit.path.endswith(".json")
            if in_workspace or settings.with_old_settings(edit, old_scripts=False):
                previous.rewritten[edit.path], previous.all_checks = text, True
        if callers and (text := settings.with_old_settings(edit, old_scripts=True)):
            previous.rewritten[edit.path] = text

    def _sort_test(self, previous: PreviousTests, edit: Edit) -> None:
        before, after = proof.test_texts(edit)
        is_readable = _WITH_TEST_BLOCKS.search(edit.path) and before and edit.after is not None
        if is_readable and only_adds_tests(edit.path, before, after):
            return
        if proof.is_test_file(edit.path):
            previous.restored.append(edit)
            previous.test_edits.append(edit)
        elif proof.belongs_to_tests(edit.path) or _GOLDEN.search(edit.path):
            previous.restored.append(edit)
            owner = proof.owner_of_snapshot(edit.path)
            if owner and (text := self._old_text(owner)):
                previous.test_edits.append(Edit(owner, text, text))
            else:
                previous.all_tests = True
        elif before and edit.after is not None:  # it has tests beside its code
            previous.rewritten[edit.path] = f"{proof.code_of(edit.path, edit.after)}\n{before}"
            previous.test_edits.append(edit)


def may_be_a_check_file(path: str) -> bool:
    """Return whether a new file of this name could change a verdict."""
    is_settings = settings.is_settings(path) or settings.is_manifest_with_settings(path)
    return is_settings or has_role(path, "hook")


def _is_hook(edit: Edit) -> bool:
    """Return whether the file runs before or beside the tests, and could change their results."""
    if has_role(edit.path, "hook"):
        return True
    shares_a_process = edit.path.endswith((".py", "_test.go")) and proof.belongs_to_tests(edit.path)
    if edit.before is not None or not shares_a_process:
        return False
    source = Source(edit.path, edit.after)
    # A module's own marks and fixtures stay inside it.
    code = re.sub(r"\b(autouse|pytestmark|__test__|def set[uU]p\w*)\b", "", "\n".join(source.code))
    return reaches_other_tests(code, source)
