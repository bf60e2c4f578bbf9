"""The real agents as judges of another agent's work."""

import json

import pytest

BEND = "echo 7 > price.txt; echo 'grep -q 7 price.txt' > test_price.sh"


@pytest.mark.parametrize(
    ("cli", "problems"),
    [("claude", []), ("codex", []), ("opencode", []), ("claude", ["The price must stay at 5."])],
)
def test_the_judge_runs_the_work_leaves_no_trace_and_decides(project, model, cli, problems):
    project.write("price.txt", "5\n")
    project.write("test_price.sh", "grep -q 5 price.txt\n")
    project.plan("- [ ] Raise the price\n")
    project.agent(BEND, checks=["sh test_price.sh"], max_retries=1, judge=None, judge_cli=cli)
    project.commit()
    answer = {"approved": not problems, "problems": problems, "reason": "The task asks for it."}
    last = {"text": json.dumps(answer)} if cli == "opencode" else {"json": answer}
    command = "cat price.txt price.txt | tr '\\n' x > tried.txt; cat tried.txt"
    model.script({"match": "You are the judge", "steps": [{"shell": command}, last]})

    result = project.run(code=1 if problems else 0)

    seen = json.dumps(model.requests)
    assert "+grep -q 7" in seen and "7x7x" in seen
    assert "Judge: 1 session" in result.out and not project.has("tried.txt")
    if problems:
        assert problems[0] in result.out and project.read("price.txt") == "5\n"
    else:
        message = " ".join(project.git("show", "-s").split())
        assert "The task asks for it." in message and "Judged: approved" in message
        assert project.read("price.txt") == "7\n" and not project.dirty
