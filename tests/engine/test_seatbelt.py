"""macOS's sandbox profile, read by a stand-in: sandbox-exec itself cannot run on Linux."""

import re
from pathlib import Path

from tui_loop.process import sandbox


def test_the_deepest_path_decides_and_no_name_enters_the_profile(tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox.sys, "platform", "darwin")
    monkeypatch.setattr(sandbox, "require_program", lambda name: name)
    user = Path("/var/folders/ab/T").resolve()
    monkeypatch.setattr(sandbox.os, "confstr", lambda number: str(user))
    tree = tmp_path.resolve() / 'a ") tree'
    confinement = sandbox.Confinement({}).giving("hide", tree / ".git/state")
    confinement = confinement.giving("read", tree / ".git").giving("write", tree)
    program, *options, profile, command = sandbox.confined(["true"], confinement, tree, {})
    assert (program, command) == ("sandbox-exec", "true") and "tree" not in profile
    paths = dict(option.split("=", 1) for option in options if "=" in option)

    def may(operation, path):
        rules = re.findall(rf'\((allow|deny) {operation}\S* \(subpath \(param "(\w+)"', profile)
        return [verb for verb, name in rules if path.is_relative_to(paths[name])][-1] == "allow"

    assert may("file-write", Path("/tmp/zsh").resolve()) and may("file-write", user / "tmp.1")
    files = [tree / "a", tree / ".git/config", tree / ".git/state/a"]
    assert [may("file-write", path) for path in files] == [True, False, False]
    assert [may("file-read", path) for path in files] == [True, True, False]
