from hypothesis import given
from hypothesis import strategies as st

from tests.support.bot_api import quoted, units
from tui_loop.protocol.events import Answer, Option, Question
from tui_loop.ui.telegram.wording import Wording


def text(most):
    return st.builds(str.__mul__, st.text("a🎉<*\n", max_size=4), st.integers(0, most)).map(
        "x{}".format
    )


@given(title=text(200), why=text(200), detail=text(5000), words=text(2000))
def test_every_message_fits_and_the_detail_is_whole(title, why, detail, words):
    option = Option("a", words, "a", words, words)
    question = Question(
        "0" * 12, "user", title, (option,), detail, why=why, deadline=1, default="a"
    )
    wording = Wording("🎉" * 32, question)
    asked = wording.open("0" * 8, [option])
    closed = [wording.closed(Answer("a", words, by), words) for by in ("telegram", "timeout")]
    for message in (*wording.parts, asked, *closed, wording.prompt(option)):
        assert units(message["text"]) <= 4096
    shown = (
        wording.file[1].decode() if wording.file else "".join(map(quoted, wording.parts or [asked]))
    )
    assert shown.endswith(detail)
