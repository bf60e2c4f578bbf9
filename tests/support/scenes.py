"""One invented run, as events, for the pictures of the screen."""

from msgspec.structs import replace

from tests.support.snapshots import START, at, started
from tui_loop.protocol import events as ev
from tui_loop.protocol.activity import Activity, Usage, Window

_PLAN = """\
Stage 1: Catalogue
  1 Load products from the database
  2 Search by name and category
  3 Paginate the product list
Stage 2: Checkout
  4 Cart
    4.1 Add and remove items
    4.2 Keep the cart between visits
    4.3 Apply discount codes
  5 Payment
    5.1 Charge a card, once only
    5.2 Email a receipt
  6 [USER] Buy something on a phone
Stage 3: Launch
  7 Rate-limit the public API
  8 Write the deployment guide
"""
_DONE = ("1", "2", "3", "4.1")
FAILURE = """\
_________ test_expired_code_is_refused _________

    def test_expired_code_is_refused(cart):
>       with pytest.raises(CodeExpired):
E       Failed: DID NOT RAISE CodeExpired

tests/test_discounts.py:41: Failed
1 failed, 17 passed in 2.31s"""
DIFF = """\
--- a/.github/workflows/test.yml
+++ b/.github/workflows/test.yml
@@ -12,6 +12,7 @@ jobs:
       - uses: actions/checkout@v4
-      - run: pip install -e .
+      - run: pip install -e '.[test]'
+      - run: alembic upgrade head
       - run: pytest -q
"""
APPROVAL = (
    ev.Option("approve", "Approve", "y"),
    ev.Option("deny", "Deny", "n"),
    ev.Option("allow", "Allow for 24 hours", "a"),
)


def _items():
    above = {}
    for line in _PLAN.splitlines():
        depth = (len(line) - len(line.lstrip())) // 2
        label, title = line.strip().split(" ", 1) if depth else ("", line)
        above[depth] = label or title
        state = "done" if label in _DONE else "open"
        tags = ("USER",) if "[USER]" in title else ()
        yield ev.Item(above[depth], title, label, state, above.get(depth - 1, ""), not depth, tags)


ITEMS = {item.id: item for item in _items()}


def marked(label, state):
    return ev.ItemsChanged((replace(ITEMS[label], state=state),))


def say(item, text, depth=0):
    return ev.Output(item, Activity("say", text, depth=depth))


def call(item, tool, text, result="done", *, failed=False, depth=0):
    yield ev.Output(item, Activity("tool", text, tool, depth=depth))
    if result:
        yield ev.Output(item, Activity("result", result, tool, failed, depth))
        yield ev.Decided(item, tool, text, True, "rule", "")


def job(label):
    return ev.JobStarted(label, label, ITEMS[label].title, (label,))


def attempt(label, number=1):
    yield ev.AttemptStarted(label, number, 3, "claude", "sonnet")
    yield ev.StateChanged("working", label)
    log = f"/logs/000{number}-{label}-try{number}"
    yield ev.SessionStarted(
        label, label, "worker", "claude", "sonnet", number, f"{log}.log", f"{log}.prompt.md"
    )


def checked(label, number=1, failure=""):
    usage = Usage(9_000, 71_000, 4_000, 0.31)
    yield ev.SessionEnded(label, "worker", "claude", "sonnet", 80, usage)
    yield ev.StateChanged("checking", label)
    tests = f"pytest -q tests/test_{'cart' if label == '4.2' else 'discounts'}.py"
    for name, command, scope, seconds, output in (
        ("ruff check .", "ruff check .", "full", 0.2, "All checks passed!"),
        ("mypy shop", "mypy shop", "full", 3.8, "Success: no issues found in 31 source files"),
        ("pytest -q", tests, "targeted", 2.6, failure or "12 passed in 2.12s"),
    ):
        status = "failed" if output == failure else "passed"
        yield ev.CheckStarted(label, name, command, scope)
        yield ev.CheckEnded(label, name, command, scope, status, seconds, output)
    reason = f"The check `{tests}` exited with code 1" if failure else ""
    yield ev.AttemptEnded(label, number, not failure, 94, usage, reason, failure)


def opening():
    yield from (started(), ev.OnBranch("checkout"), ev.Board(tuple(ITEMS.values())))
    yield ev.Allowance("claude", (Window("5h", 0.42, START + 9000), Window("7d", 0.18)))
    yield job("4.2")
    yield from attempt("4.2")
    yield say("4.2", "The cart lives in memory. I will store it under the session's id.")
    yield from call("4.2", "Read", "shop/cart.py", "88 lines")
    yield from call("4.2", "Edit", "shop/cart.py +21 -6")
    yield from call("4.2", "Write", "tests/test_cart.py +48")
    yield from checked("4.2")
    commit = "3f9c2ab" + "0" * 33
    yield at(104, ev.JobEnded("4.2", "4.2", ITEMS["4.2"].title, "done", 101, 1, commit))
    yield ev.Committed("4.2", commit, ITEMS["4.2"].title, ("a", "b", "c"), True)
    yield marked("4.2", "done")


def first_attempt():
    yield from opening()
    yield job("4.3")
    yield from attempt("4.3")
    yield say("4.3", "First I need to know where totals are worked out.")
    yield from call("4.3", "Agent", "Find every use of Cart.total", "")
    yield from call("4.3", "Grep", r"\.total\( shop", "shop/orders.py:57 (4 lines)", depth=1)
    yield say("4.3", "Only `orders.py` and the cart page call it.", depth=1)
    yield from call("4.3", "Write", "shop/discounts.py +64")
    yield from call("4.3", "Edit", "shop/cart.py +9 -2")
    yield at(190, say("4.3", "Codes take a percentage or a fixed amount off the total."))
    yield from checked("4.3", failure=FAILURE)


def working():
    yield from first_attempt()
    yield from attempt("4.3", 2)
    yield say("4.3", "`expires_at` is compared with local time, so a code outlives its end.")
    yield from call("4.3", "Edit", "shop/discounts.py +3 -2")
    yield from call("4.3", "Bash", "pytest -q tests/test_discounts.py", "18 passed in 2.29s")


def asked(name, title, detail, syntax, why, kind="approval", options=APPROVAL, item="4.3"):
    timed = {"deadline": START + 800, "default": "deny"} if kind == "approval" else {}
    return ev.Asked(
        ev.Question(name, kind, title, options, detail, syntax, why, item, item, **timed)
    )


def approving():
    command = "alembic revision --autogenerate -m 'Add discount codes' && alembic upgrade head"
    yield from working()
    yield from call("4.3", "Bash", command, "")
    yield asked("1", "Allow this Bash call?", command, "bash", "no rule allows alembic")


def failed():
    yield from first_attempt()
    ref = "refs/tui-loop/failed/4-3"
    yield ev.WorkKept("4.3", ref, ("shop/cart.py", "shop/discounts.py"), {}, f"git show {ref}")
    reason = "The check `pytest -q` exited with code 1"
    yield ev.JobEnded("4.3", "4.3", ITEMS["4.3"].title, "failed", 212, 3, None, reason, FAILURE)
    yield marked("4.3", "failed")
    title = "Task 4.3 failed and is marked [!]."
    yield ev.Asked(ev.Question("f", ev.FAILURE, title, (), why=reason, item="4.3"))
