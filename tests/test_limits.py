"""Inputs at and past their limits, under caps on memory and processor time."""

import ast
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.parsers import JUNIT, PARSERS
from tests.support.project import COMMAND, bare_environment
from tui_loop import limits
from tui_loop.documents import parse_json, parse_toml, parse_yaml

ROOT = Path(__file__).parents[1]
ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 9)
)

MAY_READ_WHOLE = (
    "demo/agent.py",  # it stands for an agent, and reads only the demo's own files
    "process/descendants.py",  # it reads the kernel's list of a process's children
)
WHOLE_STREAM = ("json.load", "tomllib.load", "sys.stdin.read", "sys.stdin.buffer.read")


def capped(command, **options):
    def caps():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        if sys.platform == "linux":  # macOS refuses this limit
            resource.setrlimit(resource.RLIMIT_DATA, (300 * limits.MB,) * 2)

    options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(command, preexec_fn=caps, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr
    return done


@pytest.mark.parametrize(
    ("name", "command", "limit"),
    [
        ("PLAN.md", "--dry-run", limits.PLAN),
        ("BUGS.md", "audit --dry-run", limits.PLAN),
        ("tui-loop.toml", "--dry-run", limits.SETTINGS),
        ("w.json", "workflow show w.json", limits.WORKFLOW),
        ("prd.json", "import prd.json --yes", limits.IMPORT),
        ("goal.md", "supervise goal.md", limits.REQUEST),
    ],
)
def test_a_huge_file_is_refused_by_its_size(project, name, command, limit):
    project.plan("- [ ] One\n")
    project.agent()
    project.commit()
    os.truncate(project.write(name, ""), 400 * limits.MB)  # it takes no room on the disk
    done = capped([*COMMAND, *command.split()], cwd=project.root, env=project.env)
    (project.root / name).unlink()
    assert done.returncode == 2 and f"{name} is over {limit.in_words}" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "said"),
    [("PLAN.md", "PLAN.md was damaged"), (".claude/settings.local.json", "settings.local.json")],
)
def test_a_file_that_a_session_made_huge_is_put_back_unread(project, name, said):
    project.plan("- [ ] One\n")
    project.write(".gitignore", ".claude\n")
    project.agent(f"mkdir .claude; dd if=/dev/null of={name} bs=1048576 seek=400; echo a > a.txt")
    project.commit()
    done = capped([*COMMAND, "--no-tui"], cwd=project.root, env=project.env)
    assert done.returncode == 0 and said in " ".join((done.stdout + done.stderr).split())
    assert project.has("a.txt") and "[x] One" in project.read("PLAN.md")


@pytest.mark.slow
@pytest.mark.parametrize(("tag", "megabytes"), [("", 400), ("[ALLOW:config] ", 3)])
def test_a_session_that_makes_the_config_huge_fails_only_its_task(project, tag, megabytes):
    project.plan(f"- [ ] {tag}One\n- [ ] Two\n")
    grow = f"dd if=/dev/null of=tui-loop.toml bs=1048576 seek={megabytes}"
    project.agent(f"[ $TUI_LOOP_TASK_LABEL = 2 ] || {grow}; echo a > $TUI_LOOP_TASK_LABEL.txt")
    project.commit()
    config = project.read("tui-loop.toml")
    done = capped([*COMMAND, "--no-tui", "--keep-going"], cwd=project.root, env=project.env)
    assert done.returncode == 1 and "tui-loop.toml" in done.stdout + done.stderr
    assert f"[!] {tag}One\n- [x] Two" in project.read("PLAN.md")
    assert project.has("2.txt") and project.read("tui-loop.toml") == config


def test_a_pipe_in_place_of_the_config_is_refused(project):
    project.plan("- [ ] One\n")
    os.mkfifo(project.root / "tui-loop.toml")
    assert "tui-loop.toml cannot be read: it is a pipe" in project.run("--dry-run", code=2).text


def test_a_pipe_on_the_command_line_is_read_as_a_goal_but_refused_as_a_plan(project):
    project.agent()
    project.commit()
    flood = "x" * (limits.REQUEST.size + 1)
    assert "is over 400 kB" in project.run("draft", "/dev/stdin", stdin=flood, code=2).text
    as_plan = project.run("--dry-run", "--file", "/dev/stdin", stdin="- [ ] One\n", code=2)
    assert "it is a pipe" in as_plan.text  # a plan is read many times, and a pipe only once


def test_a_pipe_that_a_session_leaves_does_not_hang_the_next_task(project):
    project.plan("- [ ] One\n- [ ] Two\n")
    project.write("tracked", "text")
    pipes = "rm -f tracked CLAUDE.md; mkfifo tracked CLAUDE.md"
    project.agent(f"{pipes}; echo a > $TUI_LOOP_TASK_LABEL.txt")
    project.commit()
    project.run()
    assert project.has("1.txt") and project.has("2.txt") and not project.has("tracked")


def test_a_file_of_tiny_values_is_refused_before_it_fills_the_memory(project):
    project.write("tasks.json", '{"tasks": [%s{}]}' % ("{}," * 5_000_000))
    done = capped([*COMMAND, "import", "tasks.json"], cwd=project.root, env=project.env)
    assert done.returncode == 2 and "too many values" in done.stderr


def test_a_flood_on_stdin_is_refused(project):
    project.agent()
    project.commit()
    # It has an end, since macOS caps no memory. On Linux, it is more than the run can hold.
    source = ["head", "-c", str(400 * limits.MB), "/dev/zero"]
    with subprocess.Popen(source, stdout=subprocess.PIPE) as flood:
        command = [*COMMAND, "draft", "-"]
        done = capped(command, cwd=project.root, env=project.env, stdin=flood.stdout)
    assert done.returncode == 2 and "stdin is over 400 kB" in done.stderr


@pytest.mark.slow
def test_init_names_the_files_that_nest_or_repeat_and_goes_on(project):
    project.write(".github/workflows/deep.yml", "a: " + "[" * 5000 + "]" * 5000)
    project.write(".github/workflows/wide.yml", f"{ALIASES}jobs:\n  t:\n    strategy: *a8\n")
    project.write("package.json", '{"a":' * 5000 + "1" + "}" * 5000)
    project.write("Makefile", "#" * (limits.MANIFEST.size + 1))
    project.commit()
    huge = ("pyproject.toml", "tox.ini", "requirements.txt", "Gemfile", "Package.swift")
    for name in huge:
        os.truncate(project.write(name, ""), 400 * limits.MB)
    done = capped([*COMMAND, "init"], cwd=project.root, env=project.env)
    for name in huge:
        (project.root / name).unlink()
    said = " ".join((done.stdout + done.stderr).split())
    assert done.returncode == 0 and "aliases repeat too much" in said
    assert "deep.yml could not be read: it nests" in said and "package.json" in said
    for name in ("Makefile", *huge):
        assert f"{name} could not be read" in said


@pytest.mark.slow
@pytest.mark.parametrize("command", [("doctor",), ("--dry-run",), ()])
def test_no_command_guesses_the_checks_without_naming_a_file_past_its_limit(project, command):
    names = ("package.json", ".github/workflows/ci.yml")
    for name in names:
        project.write(name, "{}" + " " * limits.MANIFEST.size)
    project.tool("npm", "exit 0")
    project.plan("- [ ] One\n")
    project.agent(checks=None)
    project.commit()
    said = " ".join(project.run(*command).text.split())
    assert all(f"{name} could not be read" in said for name in names)
    assert "is over 2 MB" in said and "may be wrong" in said


@pytest.mark.parametrize(
    ("parse", "nested"),
    [
        (parse_json, lambda depth: "[" * depth + "]" * depth),
        (parse_yaml, lambda depth: "- " * depth + "a"),
        (parse_toml, lambda depth: ".".join("a" * depth) + " = 1"),
    ],
)
def test_nesting_is_read_up_to_the_limit(parse, nested):
    assert parse(nested(limits.DEEPEST))
    for depth in (limits.DEEPEST + 1, 100_000):
        with pytest.raises(ValueError, match="nests too deeply"):
            parse(nested(depth))


def test_a_huge_test_report_gives_no_results_and_other_xml_is_ignored(tmp_path):
    (tmp_path / "junit.xml").write_text(JUNIT)
    other = tmp_path / "other.xml"
    for root, is_read in (("coverage", True), ("testsuite", False)):
        other.write_text(f"<{root}>{' ' * 100_000}")
        os.truncate(other, 300 * limits.MB)
        assert bool(PARSERS["junit"].read(other)) == is_read
    other.unlink()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "beads",
        "elements of unrelated XML",
        "levels in a shell line",
        "stray brackets in a shell line",
        "spaces in tox.ini",
        "renamed tests",
        "results that share a name",
        "tests in a file that gains one",
    ],
)
def test_a_large_input_costs_little(name, tmp_path):
    command = [sys.executable, "-m", "tests.support.large_inputs", name, tmp_path]
    assert capped(command, cwd=ROOT, env=bare_environment(tmp_path)).returncode == 0


def unbounded_reads(source):
    """Yield each line that reads all of a file, a pipe or stdin with no limit."""
    for node in ast.walk(ast.parse(source)):
        if is_call_of(node, "read_bytes", "read_text", "readlines"):
            yield node.lineno
        if isinstance(node, ast.Call) and ast.unparse(node.func) in WHOLE_STREAM:
            yield node.lineno
        if "open" in stream_read_by(node):
            yield node.lineno
        if isinstance(node, ast.With):
            opened = (each for each in node.items if "open" in ast.unparse(each.context_expr))
            names = [ast.unparse(each.optional_vars) for each in opened if each.optional_vars]
            yield from (call.lineno for call in ast.walk(node) if stream_read_by(call) in names)


def stream_read_by(node):
    """Return the `x` of `x.read()`, or "" for any other node."""
    return ast.unparse(node.func.value) if is_call_of(node, "read") and not node.args else ""


def is_call_of(node, *methods):
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") in methods


def test_no_file_is_read_whole_without_a_limit():
    found = []
    for path in sorted((ROOT / "tui_loop").rglob("*.py")):
        name, text = path.relative_to(ROOT / "tui_loop").as_posix(), path.read_text("utf-8")
        if name not in MAY_READ_WHOLE and re.search(r"\.(read|load)\w*\(", text):
            found += [f"{name}:{line}" for line in unbounded_reads(text)]
    assert not found, "Use read_file, read_bytes or read_text from tui_loop/files.py"


@pytest.mark.parametrize(
    "source",
    [
        "path.read_bytes()",
        "open(path).read()",
        "json.load(file)",
        "sys.stdin.buffer.read()",
        "with open_file(path) as file: file.read()",
    ],
)
def test_the_search_finds_each_way_to_read_without_a_limit(source):
    assert list(unbounded_reads(source)) == [1]


def test_the_manual_lists_every_limit():
    manual = (ROOT / "docs/reference/limits.md").read_text().lower()
    for limit in vars(limits).values():
        if isinstance(limit, limits.Limit):
            assert f"| {limit.kind} | {limit.in_words} |".lower() in manual
