"""Probes that show whether the checks run the workspace's code, or that of the checkout."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from tui_loop.checks.proof import belongs_to_tests, is_test_file
from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.report import CheckResult
from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.files import read_text
from tui_loop.records import compared
from tui_loop.repo import contents
from tui_loop.text import listing, one_line
from tui_loop.toolchains.base import Toolchain
from tui_loop.toolchains.registry import TOOLCHAINS, has_role, is_manifest, owner_of

_NO_CODE = ")]} tui-loop broke this file for a moment, to see a check fail\n"


async def probe_origins(space: Workspace) -> None:
    """Raise SetupFault if the clean folder's tools would load a source file of the checkout."""
    clean, checkout = space.clean, space.run.checkout.git.root
    if clean.git.root == checkout or not clean.checks.commands:
        return
    files = await contents.unignored_files(clean.git)
    theirs = {f"{checkout}/{path}" for path in files}
    for toolchain in TOOLCHAINS:
        if line := toolchain.origins_line(files):
            printed = (await clean.checks.output_of_probe(line)).splitlines()
            origins = {os.path.realpath(path) for path in printed if os.path.isabs(path)}
            if leaked := sorted(origins & theirs):
                raise SetupFault(
                    f"In the workspace, {toolchain.name} loads {listing(leaked, 3)} from your "
                    "checkout, so the checks would not test the agent's work. The likely cause is "
                    "an editable install or a start-up file that could not be redirected. Install "
                    "the project into an environment in its own folder, or pass --in-place."
                )


async def probe_by_breaking(space: Workspace, results: Iterable[CheckResult], commit: str) -> None:
    """Break the code in the clean folder, and raise SetupFault if a check does not notice.

    Each check is tried once. A sandbox needs no such probe, since it hides the checkout, unless
    it shows more: Docker's socket leads back there.
    """
    run, clean = space.run, space.clean
    is_sealed = run.config.confines_checks and not run.config.sandbox.readable
    if is_sealed or clean.git.root == run.checkout.git.root:
        return
    stored = compared.load(run.checkout.git.state_dir)
    due = [result for result in results if result.line not in stored.probed]
    files = await contents.unignored_files(clean.git) if due else []
    for result in due:
        scripts = purpose_of(result.line, clean.project).files
        code = [path for path in files if _is_code(path) and clean.git.root / path not in scripts]
        if not code or not _should_notice(clean, result, code, files, scripts):
            continue
        name = f"`{one_line(result.line, 200)}`"
        run.notice(f"Trying {name} once on broken code, to see that it tests the workspace.")
        await clean.hold(commit, commit)
        try:
            for file in (clean.git.root / path for path in code):
                if file.is_file() and not file.is_symlink():
                    file.unlink()  # it may be read-only
                    file.write_text(_NO_CODE)
            broken = await clean.checks.try_unseen(result.line)
        finally:
            await clean.reset(commit)
        await clean.set_up()
        if broken.passed or (_passed(result) and _passed(result) <= _passed(broken)):
            raise SetupFault(
                f"The check {name} does just as well when {listing(code, 3)} cannot be read as "
                "code in the workspace, so it would not test the agent's work. The likely cause is "
                "a path to your checkout, a container or a server that runs from it, or an "
                "installed or built copy of the code. Make the check use the code of the folder "
                "that it runs in, or pass --in-place."
            )
        stored.probed.add(result.line)
        compared.save(run.checkout.git.state_dir, stored)


def _is_code(path: str) -> bool:
    is_config = has_role(path, "hook") or has_role(path, "setting") or is_manifest(path)
    return has_role(path, "code") and not (is_config or belongs_to_tests(path))


def _passed(result: CheckResult) -> set[str]:
    return set(result.tests.with_status("passed")) if result.tests else set()


def _should_notice(
    clean: Folder, result: CheckResult, code: list[str], files: list[str], scripts: Iterable[Path]
) -> bool:
    """Return whether the check is meant to run this code. One that is not may pass without it."""
    texts = map(read_text, scripts)
    if result.passed and any(clean.checks.relocate(text) != text for text in texts):
        return True  # a script of the check names the checkout
    if not result.tests:
        return False
    named = {result.tests.tests[each].file for each in _passed(result)}
    tests = {clean.project / name for name in named if name}
    if "" in named:
        tests |= {clean.git.root / path for path in files if is_test_file(path)}
    names: dict[Toolchain | None, set[str]] = defaultdict(set)
    for path in code:
        names[owner_of(path, "code")].update(PurePosixPath(path).with_suffix("").parts)
    for test in tests:
        toolchain = owner_of(test.name, "code")
        if toolchain and names[toolchain] & toolchain.imported_packages(read_text(test)):
            return True
    return False
