"""No secret is in what a command prints, and no kept work with one leaves the machine."""

import asyncio
import json
import re

import pytest

from tests.support.project import HONEST, exit_code, start
from tui_loop import secret_filter
from tui_loop.engine.folders.live_output import LiveOutput

VALUE = 'dummy_Zq81"x*Lm4_Tt09wPe7'  # Markdown and JSON each spell it in their own way
PARTS = ("Zq81", "Tt09wPe7")
DOUBTING = f"""
{HONEST}
value=${{PAY_TOKEN:-$(sed -n "s/^PAY_KEY='\\(.*\\)'/\\1/p" .env)}}
echo "I read $value"
python -c 'import json, sys; print(json.dumps({{"status": "done", "doubts": [sys.argv[1]]}}))' \\
    "Is $value right?" > "$TUI_LOOP_REPORT"
"""


@pytest.fixture
def project(project):
    project.write(".gitignore", ".env\n")
    project.write(".env", f"PAY_KEY='{VALUE}'\n")
    return project


def shows_it(text):
    return any(part in text for part in PARTS)


def require_clean_looks_back(project):
    run = project.run("status", "--json").json()["run"]["id"]
    for words in (["status"], ["report"], ["history", "open", run], ["attach"]):
        said = project.run(*words, code=None).text
        assert "redacted" in said and not shows_it(said), words
        result = project.run(*words, "--json", code=None)
        assert "redacted" in result.out and not shows_it(result.text), words
        assert all(json.loads(line) for line in result.out.splitlines())


@pytest.mark.parametrize("flag", ["--verbose", "--json"])
def test_no_output_has_a_value_that_a_session_said(project, flag):
    start(project, "- [ ] Pay", DOUBTING)

    result = project.run(flag)

    assert "Is <redacted> right?" in result.out and "I read <redacted>" in result.out
    assert not shows_it(result.text)
    if flag == "--json":
        assert all(json.loads(line) for line in result.out.splitlines())
        require_clean_looks_back(project)
        assert not shows_it(project.run("logs", "1").text)


def test_the_report_hides_a_variable_that_only_the_run_had(project):
    (project.root / ".env").unlink()
    project.env["PAY_TOKEN"] = VALUE
    start(project, "- [ ] Pay", DOUBTING, env={"keep": ["PAY_TOKEN"]})
    project.run()
    del project.env["PAY_TOKEN"]

    for words in (["status"], ["report"], ["report", "--json"]):
        said = project.run(*words).text
        assert "redacted" in said and not shows_it(said)


def test_a_value_that_became_a_secret_after_the_run_is_hidden_too(project):
    (project.root / ".env").unlink()
    start(project, "- [ ] Pay", f"PAY_TOKEN='{VALUE}'\n{DOUBTING}")
    assert shows_it(project.run().text)
    project.write(".env", f"PAY_KEY='{VALUE}'\n")

    require_clean_looks_back(project)


def test_a_long_line_is_filtered_before_it_is_cut(project):
    lines = 'for n in 277 477; do printf "%0${n}d" 0; cat .env; done'
    start(project, "- [ ] Pay", checks=[f"test ! -f task-1.txt || {{ {lines}; false; }}"])

    assert not shows_it(project.run(code=1).text + project.run("report").text)


def test_a_value_of_several_lines_is_hidden_line_by_line(project):
    project.write(".env", 'SIGNING_KEY="first0Zq81aaaa\nsecond0Tt09wPe7"\n')
    start(project, "- [ ] Pay", f"cat .env; {HONEST}")

    assert not shows_it(project.run("--verbose").text)


@pytest.mark.parametrize("value", [VALUE, "a Zq81 phrase of Tt09wPe7", "ghp_Zq81" + "a" * 32])
def test_a_checks_output_is_never_sent_in_the_middle_of_a_value(value):
    sent = []

    async def print_slowly():
        live = LiveOutput(lambda text: sent.append(secret_filter.mask(text)))
        for chunk in (f"key: {value[:12]}", f"{value[12:]}\n..."):
            live.on_output(chunk.encode())
            await asyncio.sleep(0.4)
        live.close()

    secret_filter.learn([], {} if value.startswith("ghp") else {"PAY_KEY": value})
    try:
        asyncio.run(print_slowly())
    finally:
        secret_filter.learn([], {})
    assert "".join(sent) == "key: <redacted>\n..."


def test_the_person_at_the_terminal_sees_all_that_they_approve(project):
    line = f"./pay --key '{VALUE}'"
    project.plan("- [ ] Pay")
    project.scripted_claude([{"steps": [{"tool": "Bash", "input": {"command": line}}]}])
    project.commit()

    child = project.at_terminal("--no-tui", size=(24, 200))
    child.expect("Approve")
    assert line in child.before
    for words in (["status"], ["status", "--json"], ["report"]):
        said = project.run(*words).text
        assert not shows_it(said)
    assert "./pay --key '<redacted>'" in project.run("status").text
    project.run("stop")
    exit_code(child)


def test_kept_work_with_a_secret_is_named_and_never_pushed(project):
    project.write("settings.txt", "plain\n")
    leaking = f'[ -e "$OUT/leaked" ] || cat .env >> settings.txt; {HONEST}'
    agent = f'if [ "$TUI_LOOP_TASK_LABEL" = 1 ]; then {leaking}; else {HONEST}; fi'
    start(project, "- [ ] Pay\n- [ ] Ship", agent, push=True, keep_going=True)
    remote = str(project.home / "remote")
    project.git("init", "-q", "--bare", remote)
    project.git("remote", "add", "origin", remote)

    said = project.refuses("settings.txt has what looks like a secret").text

    warning = "The kept work holds what no commit may: settings.txt has what looks like a secret"
    assert warning in said.partition("Summary")[2] and warning in project.run("report").out
    assert all(VALUE in project.git("show", ref) for ref in project.kept)
    (project.outside / "leaked").touch()
    project.refuses("settings.txt has what looks like a secret", "redo", "1", "--from-kept")
    assert "has not refused" in project.run("accept", "1", code=2).text
    assert project.git("ls-remote", "origin").split()[1::2] == ["HEAD", "refs/heads/main"]
    sent = project.git("-C", remote, "cat-file", "--batch-all-objects", "--batch-check")
    blobs = [row.split()[0] for row in sent.splitlines() if " blob " in row]
    assert "Ship" in project.git("-C", remote, "show", "main:task-2.txt")
    assert not shows_it(project.git("-C", remote, "show", *blobs))


def test_the_report_names_a_file_that_a_landed_task_lacks(project):
    start(project, "- [ ] Pay", f"cp .env copy.txt; {HONEST}")
    project.run()
    text = project.run("report").out
    assert "Left out: copy.txt looks like" in text and "needs a look" not in text


def test_the_judge_and_the_person_are_told_why_a_file_is_left_out(project):
    agent = f'[ "$TUI_LOOP_ROLE" = judge ] || {{ cp .env copy.txt; {HONEST}; }}'
    verdict = json.dumps({"approved": False, "problems": ["It is wrong"], "reason": "No"})
    refusing = f"[ \"$TUI_LOOP_ROLE\" != judge ] || echo '{verdict}'"
    start(project, "- [ ] Pay", f"{agent}\n{refusing}", judge="always")

    live_log = project.run(code=1).text.partition("Summary")[0]

    prompt = next(each for each in project.prompts if "You are the judge" in each)
    assert "- copy.txt: it looks like it holds a secret" in prompt
    assert re.search(r"copy.txt looks like .* \(the value of \w+\), so it was moved", live_log)
    assert "Left out: copy.txt looks like" in project.run("report").out
