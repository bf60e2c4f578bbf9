"""Make the samples of a release, by running it.

    python -m tests.frozen.freeze PATH/TO/bin/tui-loop tests/frozen/RELEASE

Run it on the release's own commit: `keys.json` is made from the types in this checkout.
"""

import json
import re
import shlex
import socket
import sys
import tempfile
from functools import partial
from pathlib import Path

import tomli_w

from tests.support import frozen
from tests.support.kills import wait_for_the_watchdog
from tests.support.modes import MODES, WORK
from tests.support.project import COMMAND, HONEST, SCRIPTED_AGENT, Project, exit_code, wait_for
from tests.support.verdicts import say

# git's own files, which `thaw` makes again, and what only the test's agent needs.
LEFT_OUT = re.compile(
    r"/\.git/(worktrees/[^/]+/)?(objects|refs|logs|hooks|info)/|/(index|packed-refs|description)$"
    r"|/(COMMIT_EDITMSG|ORIG_HEAD|AUTO_MERGE)$|/home/(bin/|\.gitconfig)|/outside/prompt|\.pyc$"
)
NO_PROCESS = "4999999"  # above every system's highest pid
LOOKING_BACK = ("status", "logs", "history")
MORE = {
    "audit": ["audit --dry-run --all"],
    "workflow": ["workflow status", "workflow list", "workflow show flow"],
    "supervise": ["supervise --resume --dry-run"],
    "investigate": ["investigate missing --dry-run"],
    "crash-repair": ["wrap --dry-run"],
    "lanes": ["--dry-run --jobs 2"],
}
OF_A_PROJECT = (
    *("--dry-run", "doctor", "init --dry-run", "init --telegram --dry-run"),
    *("appshot App shot.png --dry-run", "workflow init --dry-run", "sync --dry-run"),
    *("workflow run fix Mend --dry-run", "supervise Greet --dry-run"),
)


class Sample(Project):
    def _add_agent(self, name, agent, settings):
        frozen.add_agent_program(self)
        if name != "mine":
            self.tool("my-agent", f'exec {shlex.join(agent["command"])} "$@"')
        super()._add_agent(name, agent | {"command": ["my-agent"]}, settings)

    def as_text(self, commands, with_logs):
        printed = {line: self.run(*line.split(), "--json", code=None).out for line in commands}
        assert all(printed.values()), printed
        top = self.root.parent
        paths = [p for p in top.rglob("*") if p.is_file() and not LEFT_OUT.search(str(p))]
        paths = [path for path in paths if with_logs or path.parent.name != "logs"]
        paths.sort(key=lambda path: path.stat().st_mtime_ns)
        files = {str(path.relative_to(top)): path.read_text() for path in paths}
        history = self.git("fast-export", "--all") + "\n"
        data = {"history": history, "printed": printed, "files": files}
        text = tomli_w.dumps(data, multiline_strings=True)
        for real, neutral in {
            str(top): frozen.PLACE,
            frozen.worktrees_name(self): frozen.WORKTREES,
            str(SCRIPTED_AGENT.parents[2]): "/opt/tui-loop",
            str(Path(COMMAND[0]).parents[1]): "/opt/tui-loop",
        }.items():
            text = text.replace(real, neutral)
        return re.sub(r'(\\"pid\\": ?)\d+', rf"\g<1>{NO_PROCESS}", text)


def finished(mode, project):
    work = "if [ $TRY = 1 ]; then echo BAD; else echo whole; fi > work.txt"
    mode(project, work, tries=2).succeeds()
    return [*LOOKING_BACK, *MORE.get(mode.name, ())]


def cut_short(mode, how, project):
    hang = 'echo half > work.txt; touch "$OUT/began"; sleep 300; exit 1'
    process = mode(project, f"if [ $TRY = 1 ]; then {hang}; fi; {WORK}").start()
    wait_for((project.outside / "began").exists)
    getattr(process, how)()
    project.finish(process)
    wait_for_the_watchdog(project)
    return LOOKING_BACK


def answered(project):
    """A marker and a call that the person was asked about, a failed task, and marks in history."""
    project.plan("- [~] Tag it\n- [ ] Fail\n")
    tagging = [{"shell": "git tag v1 && echo v1 > tag.txt"}, {"text": "Tagged."}]
    failing = [{"write": "bad.txt", "content": "BAD"}]
    rules = [{"match": "Tag it", "steps": tagging}, {"match": "Fail", "steps": failing}]
    project.scripted_claude(rules, checks=["! test -f bad.txt"], max_retries=1)
    project.commit()
    child = project.at_terminal("--no-tui")
    for question, key in (("Open: run them", "o"), ("Always allow", "w")):
        child.expect(question)
        child.sendline(key)
    assert exit_code(child) == 1
    run = project.events("run_started")[0]["run"]
    project.run("history", "rename", run, "The first night")
    project.run("history", "pin", run)
    return [*LOOKING_BACK, f"logs --run {run}", f"history pin {run} --dry-run"]


def limited(project):
    """Stopped during a usage limit, with a review that got no answer and a file of the person's."""
    limit = {"status": "rejected", "resetsAt": 4_000_000_000}
    ended = {"type": "result", "session_id": "s1", "total_cost_usd": 0.25}
    agent = f"""
        {HONEST}
        if [ "$TUI_LOOP_TASK" = one ]; then {say(**ended, is_error=False)}; exit; fi
        {say(type="rate_limit_event", rate_limit_info=limit)}; {say(**ended, is_error=True)}; exit 1
    """
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}/v1/"
        project.plan("- [ ] one\n- [ ] two\n")
        project.agent(agent, output="claude", reviewer={"model": "m", "base_url": address})
        project.commit()
        project.write("mine.md", "private\n")
        project.env["OPENROUTER_API_KEY"] = "dummy-key"
        process = project.start("--reviewer")
        wait_for(lambda: any(e["state"] == "limited" for e in project.events("state_changed")))
        process.terminate()
        project.finish(process)
    return LOOKING_BACK


def unused(project):
    project.plan("## Stage 1: Start\n\n- [ ] Parent\n  - [ ] [USER] Look\n- [ ] Built\n- [?] Odd\n")
    built = say(built=[{"label": "2", "evidence": "app.py"}], unrecorded=[], flags=[])
    project.write("app.py", "print(1)\n")
    project.agent(built)
    project.commit()
    return OF_A_PROJECT


def main(command, folder):
    COMMAND[:] = [command]
    makers = {"answered": answered, "limited": limited, "unused": unused}
    for mode in MODES:
        makers[f"finished-{mode.name}"] = partial(finished, mode)
        makers[f"killed-{mode.name}"] = partial(cut_short, mode, "kill")
        if mode.name in ("plan", "audit", "workflow", "supervise"):  # the rest store as a plan does
            makers[f"stopped-{mode.name}"] = partial(cut_short, mode, "terminate")
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "keys.json").write_text(json.dumps(frozen.stored_keys(), indent=1) + "\n")
    for name, make in makers.items():
        with tempfile.TemporaryDirectory() as scratch:
            project = Sample(Path(scratch))
            try:
                text = project.as_text(make(project), with_logs=name == "answered")
                Path(folder, f"{name}.toml").write_text(text)
            finally:
                project.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
