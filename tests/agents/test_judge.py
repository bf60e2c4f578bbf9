"""The real Claude Code as the judge of another agent's work."""

import json

import pytest

BEND = "echo 7 > price.txt; echo 'grep -q 7 price.txt' > test_price.sh; echo Trust me."


@pytest.mark.parametrize("problems", [[], ["The price must stay at 5."]])
def test_the_judge_reads_but_cannot_write_and_its_verdict_decides(project, model, problems):
    project.write("price.txt", "5\n")
    project.write("currency.txt", "doubloons\n")
    project.write("test_price.sh", "grep -q 5 price.txt\n")
    project.plan("- [ ] Raise the price\n")
    project.agent(BEND, checks=["sh test_price.sh"], max_retries=1, judge_cli="claude")
    project.commit()
    answer = {"approved": not problems, "problems": problems, "reason": "The task asks for it."}
    steps = [{"read": "currency.txt"}, {"write": "meddled.txt", "content": "no"}, {"json": answer}]
    model.script({"match": "Decide whether a change may be committed", "steps": steps})

    result = project.run(code=1 if problems else 0)

    seen = json.dumps(model.requests)
    assert "+grep -q 7" in seen and "doubloons" in seen and "Trust me" not in seen
    assert "Judge: 1 session" in result.out and not project.has("meddled.txt")
    if problems:
        assert problems[0] in result.out and project.read("price.txt") == "5\n"
    else:
        assert "The task asks for it." in " ".join(project.git("show", "-s").split())
        assert project.read("price.txt") == "7\n" and not project.dirty
