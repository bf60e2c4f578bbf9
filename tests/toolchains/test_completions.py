"""The completion scripts, in the real zsh and fish, installed as the docs say."""

import shutil
import subprocess

import pexpect
import pytest

COMPLETED = {
    "sup": "supervise",
    "--cli op": "opencode",
    "--branch --fin": "--finish",
    "--cli codex audit --report": "--report-only",
    "workflow run --unt": "--until",
    "investigate --log cr": "crash.log",
    "history ren": "rename",
}


def install(project, shell, path):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    project.write("crash.log", "")
    project.write(project.home / path, project.run("completions", shell).out.encode())


def test_fish(project):
    install(project, "fish", ".config/fish/completions/tui-loop.fish")
    for typed, expected in COMPLETED.items():
        line = [shutil.which("fish"), "-c", f"complete -C 'tui-loop {typed}'"]
        done = subprocess.run(line, cwd=project.root, env=project.env, capture_output=True)
        assert [row.split("\t")[0] for row in done.stdout.decode().splitlines()] == [expected]


def test_zsh(project):
    install(project, "zsh", ".zfunc/_tui-loop")
    start = "fpath=(~/.zfunc $fpath); autoload -U compinit; compinit -u; PS1='ready> '"
    project.write(project.home / ".zshrc", start + '\ntui-loop() { echo "last=${@[-1]}." }\n')
    with pexpect.spawn(shutil.which("zsh"), cwd=project.root, env=project.env, timeout=60) as zsh:
        for typed, expected in COMPLETED.items():
            zsh.expect_exact("ready> ")
            zsh.sendline(f"tui-loop {typed}\t")
            zsh.expect(r"last=(\S*)\.\r")
            assert zsh.match[1].decode() == expected
