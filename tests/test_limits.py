"""Inputs at and past their limits, under caps on memory and processor time."""

import os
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
    done = capped([*COMMAND, "init"], cwd=project.root, env=project.env)
    said = " ".join((done.stdout + done.stderr).split())
    assert done.returncode == 0 and "aliases repeat too much" in said
    assert "deep.yml could not be read: it nests" in said and "package.json" in said
    assert "Makefile could not be read" in said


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


def test_the_manual_lists_every_limit():
    manual = (ROOT / "docs/reference/limits.md").read_text().lower()
    for limit in vars(limits).values():
        if isinstance(limit, limits.Limit):
            assert f"| {limit.kind} | {limit.in_words} |".lower() in manual
