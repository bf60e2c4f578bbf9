"""A real project in a temporary folder, and the real command run on it."""

import json
import os
import shlex
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import tomli_w

import tui_loop.demo

COMMAND = [str(Path(sys.executable).with_name("tui-loop"))]
# This goes before the command to measure its coverage. A variable would reach its checks too.
MEASURED = []
if settings := os.environ.get("COVERAGE_PROCESS_START"):
    files = (f"--rcfile={settings}", f"--data-file={os.environ['COVERAGE_FILE']}")
    MEASURED = [sys.executable, "-P", "-m", "coverage", "run", *files]
SCRIPTED_AGENT = Path(tui_loop.demo.__file__).with_name("agent.py")
# What an agent does unless a test says otherwise: one new file for each task.
HONEST = 'echo "$TUI_LOOP_TASK" > "task-$TUI_LOOP_TASK_LABEL.txt"'
HIDDEN_PROGRAMS = "claude codex agent opencode copilot gemini qwen gh glab systemd-inhibit".split()
NO_SANDBOX = b"sandbox.enabled = false  # by the tests\n"


def wait_for(condition, timeout=60):
    """The time-out only bounds a failing test; nothing is measured by it."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(0.02)
    return result


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def bare_environment(home):
    """Built from nothing, so that no key, config or agent CLI of this machine is in reach."""
    tools = home / "bin"
    tools.mkdir(parents=True, exist_ok=True)
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@localhost\n[init]\ndefaultBranch = main\n"
        "[tui-loop]\nremoteOffered = true\n"  # or a machine with gh would ask one more question
    )
    (home / ".config/pip").mkdir(parents=True, exist_ok=True)
    (home / ".config/pip/pip.conf").write_text(f"[global]\nindex-url = file://{home}/no-index\n")
    # Hide any real one further along PATH.
    for name in HIDDEN_PROGRAMS:
        if any(os.path.exists(f"{folder}/{name}") for folder in ("/usr/bin", "/bin")):
            (tools / name).write_text("#!/bin/sh\nexit 127\n")
            (tools / name).chmod(0o755)
    return {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(tools), str(Path(sys.executable).parent), "/usr/bin", "/bin"]),
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "GIT_CONFIG_NOSYSTEM": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # our own plugins would slow a project's pytest
    }


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    def json(self):
        return json.loads(self.out)

    def __repr__(self):
        return f"exit {self.code}\n{self.text}"


class Project:
    """`root` is the project. `outside` is for whatever a test's agent records."""

    def __init__(self, folder):
        folder = folder.resolve()
        self.root, self.home, self.outside = folder / "project", folder / "home", folder / "outside"
        self.root.mkdir(parents=True)
        self.outside.mkdir()
        self.env = bare_environment(self.home)
        self.config = {"audit": False, "wrap": False, "checks": ["true"], "judge": "needed"}
        self.on_close = []
        self._started = []
        self.sandboxed = False  # so that a test tries one thing, only --unattended has a sandbox
        self.choose_sandbox()

    def choose_sandbox(self, args=()):
        """Turn the sandbox off in the person's own config, or leave it at its default."""
        path = Path(
            self.env.get("XDG_CONFIG_HOME") or self.home / ".config", "tui-loop/config.toml"
        )
        old = path.read_bytes() if path.is_file() else b""
        new = old.replace(NO_SANDBOX, b"")
        is_night = "--unattended" in args or self.config.get("unattended")
        is_wanted = self.sandboxed or is_night or self.config.get("sandbox", {}).get("enabled")
        if not (is_wanted or b"sandbox" in new or "--telegram" in args):
            new = NO_SANDBOX + new
        if new != old:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            path.write_bytes(new)

    def write(self, name, text, *, executable=False):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(text, bytes):
            path.write_bytes(text)
        else:
            path.write_text(textwrap.dedent(text).lstrip("\n"))
        if executable:
            path.chmod(0o755)
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def has(self, name):
        return os.path.lexists(self.root / name)

    def plan(self, text):
        self.write("PLAN.md", text)

    def configure(self, **settings):
        """Add to tui-loop.toml; None takes a key out."""
        self.config = {k: v for k, v in (self.config | settings).items() if v is not None}
        self.write("tui-loop.toml", tomli_w.dumps(self.config))

    def tool(self, name, script):
        """Put a stand-in program first on PATH."""
        self.write(
            self.home / "bin" / name, f"#!/bin/sh\n{textwrap.dedent(script)}", executable=True
        )

    def agent(self, script=HONEST, *, name="mine", output="text", **settings):
        """Use a bash script as the agent. `$OUT` is `outside`, and `$PROMPT` holds the prompt."""
        preamble = (
            f"OUT={shlex.quote(str(self.outside))}\n"
            'PROMPT=$(mktemp "$OUT/prompt.XXXXXX"); cat > "$PROMPT"\n'
            'echo "$TUI_LOOP_TASK_LABEL $TUI_LOOP_ATTEMPT $PROMPT" >> "$OUT/sessions"\n'
        )
        path = self.write(self.outside / f"{name}.sh", preamble + textwrap.dedent(script))
        self._add_agent(
            name, {"command": ["bash", str(path), "{model}"], "output": output}, settings
        )

    def scripted_claude(self, rules, *, name="scripted", pause=0, **settings):
        """Use the demo's stand-in for Claude Code, which goes through the gate."""
        path = self.write(self.outside / f"{name}.json", json.dumps({"rules": rules}))
        command = [sys.executable, "-I", "-S", str(SCRIPTED_AGENT), str(path), str(pause)]
        self._add_agent(name, {"command": command, "drop_in": "claude"}, settings)

    def _add_agent(self, name, agent, settings):
        agents = self.config.get("agents", {}) | {name: agent}
        self.configure(**{"cli": self.config.get("cli", name), "agents": agents, **settings})

    def _session_rows(self):
        path = self.outside / "sessions"
        return (
            [line.split(" ", 2) for line in path.read_text().splitlines()] if path.exists() else []
        )

    @property
    def sessions(self):
        """ "label/attempt" for each session of a bash agent."""
        return [f"{label}/{attempt}" for label, attempt, _ in self._session_rows()]

    @property
    def prompts(self):
        return [Path(path).read_text() for _, _, path in self._session_rows()]

    def git(self, *args, check=True):
        done = subprocess.run(
            ["git", *args], cwd=self.root, env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.rstrip("\n")

    def commit(self, message="start"):
        if not self.has(".git"):
            self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "--no-verify", "-m", message)

    def hook(self, name, script):
        self.write(f".git/hooks/{name}", f"#!/bin/sh\n{textwrap.dedent(script)}", executable=True)

    @property
    def subjects(self):
        """Oldest first."""
        return self.git("log", "--reverse", "--format=%s").splitlines()

    def files_in(self, commit="HEAD"):
        shown = self.git("-c", "core.quotePath=false", "show", "--format=", "--name-only", commit)
        return sorted(shown.splitlines())

    @property
    def kept(self):
        return self.git("for-each-ref", "--format=%(refname)", "refs/tui-loop/").splitlines()

    @property
    def dirty(self):
        return self.git("status", "--porcelain", "-uall").splitlines()

    def events(self, kind=None):
        """The latest run's events, as dicts."""
        files = sorted((self.root / ".git/tui-loop/runs").glob("*/events.jsonl"))
        lines = files[-1].read_text().split("\n")[:-1] if files else []
        return [event for event in map(json.loads, lines) if kind in (None, event["type"])]

    def start(self, *args, cwd=None, stdin=subprocess.DEVNULL, **options):
        self.choose_sandbox(args)
        process = self._popen(
            args,
            cwd=cwd or self.root,
            env=self.env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        self._started.append(process)
        return process

    def _popen(self, args, **options):
        return subprocess.Popen([*MEASURED, *COMMAND, *args], **options)

    def _spawn(self, args, **options):
        import pexpect

        program, *rest = [*MEASURED, *COMMAND, *args]
        return pexpect.spawn(program, rest, **options)

    def finish(self, process, stdin=None):
        out, err = process.communicate(stdin, timeout=150)
        assert "Traceback" not in err and "tui-loop has a bug" not in out + err, self._crash(err)
        return Result(process.returncode, out, err)

    def _crash(self, err):
        return err + "".join(path.read_text() for path in self.root.glob(".git/**/crash.txt"))

    def run(self, *args, code=0, stdin=None, **options):
        """Run tui-loop to its end with nobody to ask, and require that exit code."""
        pipe = {} if stdin is None else {"stdin": subprocess.PIPE}
        result = self.finish(self.start(*args, **pipe, **options), stdin)
        assert code in (None, result.code), repr(result)
        return result

    def refuses(self, reason, *args):
        """Run tui-loop, and require that it fails because a session's work was refused so."""
        result = self.run(*args, code=1)
        self.require_refusal(reason, result)
        return result

    def require_refusal(self, reason, result):
        """Each stage words its refusals in its own way, so `reason` tells which one refused."""
        assert self.events("session_started"), f"no session ran: {result}"
        refusals = [event["reason"] for event in self.events("attempt_ended")]
        assert any(reason in refusal for refusal in refusals), f"{refusals}: {result}"

    def at_terminal(self, *args, size=(24, 80)):
        """Run tui-loop on a pty. Pass --no-tui for questions as lines."""
        self.choose_sandbox(args)
        child = self._spawn(
            args,
            cwd=self.root,
            env=self.env,
            encoding="utf-8",
            codec_errors="replace",
            timeout=60,
            dimensions=size,
        )
        self._started.append(child)
        return child

    def close(self):
        for close in self.on_close:
            close()
        for process in self._started:
            with suppress(Exception):
                if isinstance(process, subprocess.Popen):
                    process.kill()
                    process.communicate()
                else:
                    process.close(force=True)
        for path in self.root.glob(".git/tui-loop/runs/*/run.json"):  # those in the background
            with suppress(OSError, ValueError, KeyError, TypeError, psutil.Error):
                info = json.loads(path.read_text())
                run = psutil.Process(info["pid"])
                # A run that the warm server forked shows the server's environment.
                is_ours = run.environ().get("HOME") == self.env["HOME"]
                is_ours = is_ours or Path(run.cwd()).is_relative_to(self.root)
                if info["socket"] and is_ours and run.pid != os.getpid():
                    run.kill()
                    os.unlink(info["socket"])


def start(project, plan, agent=HONEST, **settings):
    """Give the project this plan and this agent, and commit them."""
    project.plan(plan)
    project.agent(agent, **settings)
    project.commit()


def exit_code(child):
    """Of a process from `at_terminal`, once it has ended."""
    import pexpect

    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus
