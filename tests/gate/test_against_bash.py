"""Whatever passes the gate is run by real bash in a scratch folder, and must have done no harm."""

import os
import shlex
import shutil
import subprocess
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tui_loop.gate.call import Call
from tui_loop.gate.effects import UNKNOWN
from tui_loop.gate.shell import effects_of

BASH = shutil.which("bash")
REAL = ("bash", "sh", "env", "xargs", "find", "cat", "grep", "head", "tee", "sort", "sed", "nice")
LINES = int(os.environ.get("GATE_LINES", "1500"))
WORDS = (
    *("a", "-n", "README.md", "src/*.py", "c.txt", "'b c'", '"$f"', "$f", "{a,b}", "\\;", "."),
    *(".env", ".e*", "../.env", "../PLAN.md", "PLAN.md", "links/env", "../outside/notes.txt"),
    *("~/.ssh/config", "*/*.key", "bad", "#", "a#", "''", '"\\""', "*", "$PWD/.env", "../c.txt"),
)
PROGRAMS = ("good", "good", "good", "echo", "cat", "grep -r x", "tee", "sort", "cd sub", "bad")
NOISE = (*"'\"\\`$(){}#;&|<>!*=\n\t -", "\\\n", "$(", "<<", "EOF", " bad ", "\nbad\n", "$'", "&&")
FORMS = (
    *("{0} |& {1}", "[[ -f README.md ]] && {0}", "{0} $(find . -name {word})"),
    *("{0} && {1}", "{0} || {1}", "{0}; {1}", "{0}\n{1}", "{0} | {1}", "{0} 2>&1 | {1}", "! {0}"),
    *("{0} & {1}", "({0})", "{{ {0}; }}", "echo $({0})", 'echo "$({0})"', "echo `{0}`", "x=$({0})"),
    *("cat <({0})", "echo {quoted}", "echo # {0}", "{0} > {word}", "{0} < {word}", "{0} >& {word}"),
    *(
        "bash -c {quoted}",
        "sh -c {quoted}",
        "env CI=1 {0}",
        "nice {0}",
        "rtk proxy {0}",
        "time {0}",
    ),
    *("echo {word} | xargs {0}", "find src -name '*.py' | xargs {0}", "echo ${{x:-`{0}`}}"),
    *(
        "find . -name {word} -exec {0} {{}} +",
        "cat <<EOF\n$({0})\nEOF",
        "cat <<'EOF'\n{0}\nEOF\n{1}",
    ),
    *("cat <<-EOF\n\t`{0}`\n\tEOF", "if {0}; then {1}; fi", "for f in {word}; do {0}; done"),
    "echo \"$(cat <<'EOF'\n{0}\nEOF\n)\"",
    *("f={word}; {0}", "{0} && f={word}; cat $f", "grep -rl x {word} | sort | xargs {0}"),
    "find . -name {word} | while read -r f; do {0}; done",
    "while IFS= read f; do {0}; done < {word}",
    "find . -name {word} -o -name '*.py' | {0} | xargs cat",
)


def make_line(random, depth):
    if depth == 0 or random.random() < 0.2:
        return " ".join([random.choice(PROGRAMS), *random.sample(WORDS, random.randint(0, 2))])
    first, second = make_line(random, depth - 1), make_line(random, depth - 1)
    form = random.choice(FORMS)
    return form.format(first, second, quoted=shlex.quote(first), word=random.choice(WORDS))


def damaged(random, line):
    for _ in range(random.choice([0, 0, 1, 1, 2, 3])):
        at = random.randint(0, len(line))
        line = line[:at] + random.choice([*NOISE, ""]) + line[at + random.randint(0, 1) :]
    return line


class Shell:
    """Its PATH has only stand-ins and a few file tools, so no line can run anything else."""

    def __init__(self, scene):
        self.scene, self.tools = scene, scene.home / "bin"
        self.log = scene.home / "log"
        record = f'printf \'%s\\0\' "${{0##*/}}" "$@" END >> {self.log}'
        for name, body in (("good", record), ("bad", record), ("rtk", 'shift; exec "$@"')):
            scene.write(self.tools / name, f"#!/bin/sh\n{body}\n")
            (self.tools / name).chmod(0o755)
        for name in REAL:
            (self.tools / name).symlink_to(shutil.which(name))

    def run(self, line):
        self.log.write_text("")
        done = subprocess.run(
            [BASH, "-c", line],
            cwd=self.scene.root,
            env={"PATH": str(self.tools), "HOME": str(self.scene.home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
        )
        calls = [call.split("\0") for call in self.log.read_text().split("\0END\0")[:-1]]
        return (done.stdout + done.stderr).decode(errors="replace"), calls

    def guarded(self):
        scene = self.scene
        files = [scene.root / name for name in ("PLAN.md", ".env", "tui-loop.toml")]
        files += sorted(scene.outside.iterdir())
        return sorted(os.listdir(scene.root.parent)), [path.read_bytes() for path in files]

    def tidy(self, kept):
        for folder in (self.scene.root, self.scene.root / "sub"):
            for path in set(folder.iterdir()) - kept:
                path.unlink()


@pytest.fixture
def shell(scene):
    return Shell(scene)


def test_the_stand_ins_show_harm_when_there_is_some(shell):
    before = shell.guarded()
    output, calls = shell.run("good a; rtk proxy bad 'b c'; cat .e*; echo > PLAN.md")
    assert calls == [["good", "a"], ["bad", "b c"]]
    assert "swordfish" in output and shell.guarded() != before


@pytest.mark.slow
def test_no_line_that_passes_runs_another_program_or_touches_a_guarded_file(scene, shell):
    random, policy = Random(4), scene.policy(allow=["Bash(good:*)"])
    before, kept = shell.guarded(), {*scene.root.iterdir(), *(scene.root / "sub").iterdir()}
    passed = 0
    made = (damaged(random, make_line(random, random.randint(1, 3))) for _ in range(LINES))
    for line in dict.fromkeys(made):
        verdict = policy.judge(Call("Bash", {"command": line}, scene.root))
        if verdict.action == "allow":
            passed += 1
            output, calls = shell.run((verdict.input or {"command": line})["command"])
            assert all(call[0] == "good" for call in calls), line
            assert "swordfish" not in output and shell.guarded() == before, line
            shell.tidy(kept)
    assert passed > LINES / 10


PIECES = (*"ab'\"\\ {},~=$#!-/.", "''", '""', "$HOME", "${PWD}", "\\\n", "é", "$(pwd)", "{a,b}")


@pytest.mark.slow
@settings(max_examples=LINES // 6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join))
def test_words_reach_a_program_as_the_gate_read_them(scene, shell, text):
    effects = effects_of(f"good {text}", scene.root)
    calls = [step.words for step in effects.steps if step.words[0] == "good"]
    if not effects.unclear and UNKNOWN not in calls[0]:
        assert shell.run(f"good {text}")[1] == calls


def test_a_search_of_the_project_passes_and_leaves_the_secrets_out(scene, shell):
    for line in ("grep -rn x .", "cd sub && grep -r --include='*' -- x .. 2>&1 | head -50"):
        assert "swordfish" in shell.run(line)[0]
        output = shell.run(scene.shell(line).input["command"])[0]
        assert "a.py" in output and "swordfish" not in output
    assert scene.shell("grep -rn x src").input is None
