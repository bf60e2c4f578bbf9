"""Git commands are spelled only in tui_loop/repo. Other code calls a function with a plain name."""

import ast
from pathlib import Path

import pytest

import tui_loop

PACKAGE = Path(tui_loop.__file__).parent
# The gate reads the commands that agents run, and starts none.
EXEMPT = ("repo", "gate")


def spells_git(node):
    if isinstance(node, ast.List | ast.Tuple):  # a command line for another way to start a program
        words = [ast.unparse(word) for word in node.elts]
        return any(word.endswith("git.program") for word in words) or (
            isinstance(node, ast.List) and words[:1] == ["'git'"]
        )
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.args):
        return False
    has_words = isinstance(node.args[0], ast.Constant | ast.Starred)
    receiver = ast.unparse(node.func.value)
    may_be_git = receiver.endswith("git") or (has_words and not receiver.endswith("tools"))
    return node.func.attr in ("run", "raw", "out", "paths") and may_be_git


def commands_in(source):
    return [node for node in ast.walk(ast.parse(source)) if spells_git(node)]


@pytest.mark.slow
def test_no_other_package_spells_a_git_command():
    found = [
        f"{path.relative_to(PACKAGE)}:{node.lineno}: {ast.unparse(node)}"
        for path in sorted(PACKAGE.rglob("*.py"))
        if path.relative_to(PACKAGE).parts[0] not in EXEMPT
        for node in commands_in(path.read_text())
    ]
    assert not found, "Move these into tui_loop/repo:\n" + "\n".join(found)


@pytest.mark.parametrize(
    "line",
    [
        "space.git.run(word)",
        "main.out('rev-parse', 'HEAD')",
        "main.raw(*words)",
        "subprocess.run(['git', 'status'])",
        "[note, run.git.program, '-C']",
    ],
)
def test_each_way_to_spell_one_is_noticed(line):
    assert len(commands_in(line)) == 1
