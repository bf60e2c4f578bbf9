"""A session's doubts, and its reason for being blocked, reach the person's phone."""

import pytest

from tests.support.project import HONEST
from tests.support.verdicts import say

KEY = "AKIA" + "QWERTYUIOPASDFGH"


@pytest.mark.slow
def test_reasons_and_doubts_are_sent_but_no_secret_in_them(project, bot, inbox, user_config):
    user_config(notify={"urls": [inbox.url("all")]})
    project.plan("- [ ] one\n- [ ] two\n")
    agent = f"""
        case $TUI_LOOP_TASK in
        one) {say(status="blocked", reason="The shop has no account")} ;;
        two) {HONEST}; {say(doubts=["The rate is a guess", f"I used {KEY}"])} ;;
        esac > "$TUI_LOOP_REPORT"
    """
    project.agent(agent, keep_going=True)
    project.commit()
    project.run(code=1)
    for sent in (inbox.text("all"), bot.transcript):
        assert "Blocked: The shop has no account" in sent and "Doubt: The rate is a guess" in sent
        finished = sent[sent.index("1 landed, 1 failed, 0 waiting") :]
        assert finished.index("The shop has no account") < finished.index("The rate is a guess")
        assert "Doubts were reported on: 2" in sent and KEY not in sent
