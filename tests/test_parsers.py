"""Whatever a parser is given, it returns a result or raises a clear error."""

import json
import os
from contextlib import suppress
from random import Random

import pytest

from tests.support.parsers import PARSERS, results
from tui_loop.checks.previous_tests.blocks import Source

ROUNDS = int(os.environ.get("PARSER_ROUNDS", "60"))
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"#$&'()*,-.:;<=>[\\]`{|}~\x1b\x85\xff"),
    *(each.encode() for each in ("²", "\u2028", "\ufeff", "\\ud800", "\\u0000", "\\UFFFFFFFF")),
    *(b"9" * 30, b"9" * 5000, b"1e999", b"[" * 1200, b"$(" * 1200, b"<a>" * 1200, b"a" * 300),
]
VALUES = [None, True, -1, 1.5, 1e308, float("inf"), float("nan"), 10**30, "", "\0", "\ud800", "a"]
VALUES += [[], [None], [[]], ["a"], {}, {"a": {}}]


def with_other_bytes(data, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randint(0, len(data))
        end = start + chance.choice([0, 0, 1, 4, 20, len(data)])
        source = chance.randint(0, len(data))
        again = data[start - 1 : start] * 5000  # makes a number too long for int(), among others
        piece = chance.choice([b"", again, data[source : source + 30], *chance.sample(PIECES, 3)])
        data = data[:start] + piece + data[end:]
    return data


def with_another_value(value, chance):
    if not value or not isinstance(value, dict | list) or chance.random() < 0.15:
        return chance.choice(VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = with_another_value(value[key], chance)
    return value


def changed(parser, chance):
    """Return the sample with a few changes. JSON often stays valid, so that it gets further."""
    if not parser.file.endswith((".json", ".jsonl")) or chance.random() < 0.4:
        return with_other_bytes(parser.sample.encode(), chance)
    parts = parser.sample.splitlines() if parser.file.endswith(".jsonl") else [parser.sample]
    place = chance.randrange(len(parts))
    parts[place] = json.dumps(with_another_value(json.loads(parts[place]), chance))
    return "\n".join(parts).encode()


@pytest.mark.parametrize("name", PARSERS)
def test_any_input_gives_a_result_or_a_clear_error(name, tmp_path, monkeypatch):
    for variable in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    parser, chance = PARSERS[name], Random(name)
    path = tmp_path / "project" / parser.file
    path.parent.mkdir(parents=True)
    path.write_bytes(parser.sample.encode())
    assert parser.read(path), "the sample itself is read"
    for _ in range(ROUNDS):
        path.write_bytes(changed(parser, chance))  # a failing input stays in this file
        with suppress(parser.refusal):
            parser.read(path)


GITLAB = """
.manual: {when: manual}
.lint: &lint {script: [ruff check .]}
.types: &types [mypy]
lint: {<<: *lint}
again: {extends: lint}
unit: {script: [*types, !reference [.lint, script], !reference [.types], pytest]}
live: {extends: [.lint, .manual], script: [pytest --live]}
"""


@pytest.mark.parametrize(
    ("name", "text", "read"),
    [
        ("gitlab", GITLAB, ([*["ruff check ."] * 2, "mypy", "ruff check .", "pytest"], [])),
        ("pom", "<skipTests>TRUE</skipTests>", ["it gains `<skipTests>TRUE`"]),
        ("tox", "[testenv]\rcommands = pytest\r", {"py": ([], ["pytest"])}),
        ("env", "A=a  b #c\nB= # none\nC=a#b \nD= ", {"A": "a  b", "B": "", "C": "a#b", "D": ""}),
    ],
)
def test_another_spelling_is_read_as_its_tool_reads_it(name, text, read, tmp_path):
    path = tmp_path / PARSERS[name].file
    path.write_bytes(text.encode())
    assert PARSERS[name].read(path) == read


@pytest.mark.parametrize(
    ("totals", "flaky"),
    [
        ("Failures: 1, Errors: 0, Skipped: 0, Flakes: 1", "passed"),
        ("Failures: 3, Errors: 0, Skipped: 0", "failed"),  # no reruns: two classes inherit it
    ],
)
def test_surefires_runs_of_one_test_in_several_files_are_one_result(totals, flaky, tmp_path):
    fails = '<testcase classname="Cart" name="fails"><failure/></testcase>'
    first = '<testcase classname="Cart" name="flaky"><failure/></testcase>'
    second = '<testcase classname="Cart" name="flaky"/>'
    folder = tmp_path / "target/surefire-reports"
    folder.mkdir(parents=True)
    (folder / "TEST-Cart$Full.xml").write_text(f"<testsuite>{fails}{first}</testsuite>")
    (folder / "TEST-Cart.xml").write_text(f"<testsuite>{fails}{second}</testsuite>")
    found = results("mvn test", f"[ERROR] Tests run: 2, {totals}\n")(tmp_path / "pom.xml")
    statuses = {name: test.status for name, test in found.tests.items()}
    assert statuses == {"Cart.fails": "failed", "Cart.flaky": flaky}


def test_trx_results_of_one_name_are_told_apart_by_their_class(tmp_path):
    (tmp_path / "a.trx").write_text("""<TestRun><Results>
      <UnitTestResult testId="2" testName="Sums (1.5)" outcome="Failed"/>
      <UnitTestResult testId="1" testName="Sums (1.5)" outcome="Passed"/>
      <UnitTestResult testId="3" testName="Shop.Tax.Sums(n: 2)" outcome="Passed"/>
    </Results><TestDefinitions>
      <UnitTest id="1"><TestMethod className="Shop.Cart" name="Sums"/></UnitTest>
      <UnitTest id="2"><TestMethod className="Shop.Bill, Shop" name="Sums"/></UnitTest>
      <UnitTest id="3"><TestMethod className="Shop.Tax" name="Sums"/></UnitTest>
    </TestDefinitions></TestRun>""")
    found = results("dotnet test")(tmp_path / "a.trx")
    assert {name: (test.name, test.status) for name, test in found.tests.items()} == {
        "Shop.Bill.Sums (1.5)": ("Sums", "failed"),
        "Shop.Cart.Sums (1.5)": ("Sums", "passed"),
        "Shop.Tax.Sums(n: 2)": ("Sums", "passed"),
    }


@pytest.mark.parametrize("mark", ["@Test ", "@Test // it rounds", "@Test (timeout = 1)"])
def test_a_mark_belongs_to_its_test_whatever_follows_on_its_line(mark):
    source = Source("CartTest.java", f"{mark}\nvoid sums() {{\n}}\n")
    assert [(test.name, test.start) for test in source.tests()] == [("sums", 0)]
