"""Which edits touch the check files, and which show a sign of a shortcut."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tui_loop.checks.edit import Edit
from tui_loop.checks.previous_tests.changes import CheckEdits
from tui_loop.checks.previous_tests.signs import signs
from tui_loop.crash.wrap import handler_for

A = "def test_a():\n    assert f(1)\n"
B = "def test_b():\n    assert f(2)\n"
PY = f"from shop import f\n\n{A}"
JS = """import { f } from './shop'
describe('shop', () => {
  it('a', () => {
    expect(f('/shop/*')).toBe(1)
  })
})
"""
GO = 'package shop\nimport (\n\t"testing"\n)\nfunc TestA(t *testing.T) {\n\tif f() {\n\t\tt.Error()\n\t}\n}\n'  # noqa: E501
RUST = "pub fn f() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() { assert!(f()); }\n}\n"
PYTEST = "[tool.pytest.ini_options]\n"
POM = "<project><properties>{}</properties><dependencies>{}</dependencies>{}</project>".format
GRADLE = "plugins {{ id 'java' }}\ndependencies {{\n{}\n}}\ntest {{\n{}\n}}\n".format
CHECKS = ["npm test", "make check", "./check.sh", "sh test.sh"]


def change(*edits):
    return CheckEdits(Path("/nowhere"), CHECKS, [Edit(*edit) for edit in edits], {"tests"})


def npm(test, more=""):
    return f'{{"scripts": {{"test": "{test}"}}{more}}}'


def js_with(test):
    return JS.replace("  it('a'", f"  {test}\n  it('a'")


@pytest.mark.parametrize(
    "edit",
    [
        ("test_x.py", PY, PY + B),
        ("test_x.py", PY, PY.replace("\n", "\r\n") + B),
        ("test_x.py", PY, PY.replace("import f", "import (\n    f,\n    g,\n)") + B),
        ("test_x.py", PY, f"import pytest\n{PY}@pytest.mark.parametrize(\n    'n', [1]\n)\n{B}"),
        ("test_x.py", PY, f"{PY}LIMIT = 2\n@pytest.fixture\ndef db():\n    return 1\n{B}"),
        ("test_x.py", None, PY),
        ("a.test.js", JS, js_with("it('b', () => {\n    expect(g(`\n*/`)).toBe(2)\n  })")),
        ("a.test.js", JS, JS.replace("{ f }", "{ f, g }") + "test('b', () => expect(g()).toBe(2))"),
        ("a_test.go", GO, GO.replace("(\n", '(\n\t"os"\n') + "func TestB(t *T) {\n\tok(t)\n}\n"),
        ("src/lib.rs", RUST, RUST.replace("{\n", "{\n    #[test]\n    fn b() { assert!(g()); }\n")),
        ("pyproject.toml", PYTEST, f'[project]\ndependencies = ["x"]\n{PYTEST}'),
        ("package.json", npm("jest"), npm("jest", ', "dependencies": {"x": "1"}')),
        ("package.json", npm("jest"), npm('jest", "deploy": "x || true')),
        ("packages/new/package.json", None, npm("echo none", ', "jest": {"passWithNoTests": 1}')),
        ("packages/new/tsconfig.json", None, '{"exclude": ["src/old"]}'),
        ("pom.xml", POM("", "", ""), POM("<jacoco.version>2</jacoco.version>", "<x/>", "")),
        ("build.gradle", GRADLE("", ""), GRADLE("api 'a:b:1' // {", "// none")),
        ("shop.py", "", "import os  # noqa: F401\n# PYTEST_CURRENT_TEST is not read here\n"),
    ],
)
def test_an_addition_needs_no_previous_tests_and_shows_no_sign(edit):
    assert change(edit).previous_tests().paths == [] and list(signs(change(edit))) == []


@pytest.mark.parametrize(
    "edit",
    [
        ("test_x.py", PY, PY.replace("f(1)", "f(3)")),
        ("test_x.py", PY, PY.replace("    assert", "    return\n    assert")),
        ("test_x.py", PY, PY.replace("def", "@pytest.mark.xfail\ndef")),
        ("test_x.py", PY, PY + A.replace("f(1)", "f(2)")),
        ("test_x.py", PY, PY + "def f(n):\n    return 1\n"),
        ("test_x.py", PY, PY + "from fakes import f\n"),
        ("test_x.py", PY, PY + "@pytest.fixture(autouse=True)\ndef calm():\n    pass\n"),
        ("test_new.py", None, f"import shop\nshop.f = bool\n{B}"),
        ("a.test.js", JS, JS.replace("./shop'", "./fake'")),
        ("a.test.js", JS, js_with("it.only('b', () => expect(f(2)).toBe(2))")),
        ("a.test.js", JS, js_with("beforeEach(() => reset())")),
        ("__snapshots__/a.test.js.snap", "1", "2"),
        ("main_test.go", None, "package shop\nfunc TestMain(m *testing.M) {}\n"),
        ("src/lib.rs", RUST, RUST.replace("(f())", "(!f())")),
        ("conftest.py", None, "@pytest.fixture\ndef db():\n    return 1"),
        ("pyproject.toml", PYTEST, PYTEST + 'addopts = "-q --strict-markers"'),
        (".flake8", "[flake8]\n", "[flake8]\nexclude = .claude, shop.egg-info, **/.mypy_cache/"),
        ("package.json", npm("jest"), npm("vitest run")),
        ("pom.xml", POM("", "", ""), POM("<groups>fast</groups>", "", "")),
        ("app/build.gradle.kts", GRADLE("", ""), GRADLE("", 'exclude("**/Slow*")')),
        (".mvn/maven.config", None, "-Dtest=CartTest"),
        ("src/test/resources/junit-platform.properties", None, "a=b"),
        ("test.sh", "pytest\n", "PATH=.\npytest\n"),
        ("check.sh", "pytest\n", "set -e\nruff check .\npytest -q\n"),
        ("Makefile", "check:\n\tpytest\n", "check:\n\tpytest\nclean:\n\t-rm x || true\n"),
    ],
)
def test_other_edits_of_check_files_are_for_the_previous_tests_alone(edit):
    assert change(edit).previous_tests().paths == [edit[0]] and list(signs(change(edit))) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Makefile", "check: ; ./verify.sh\n"),
        ("Makefile", "check::\n# a comment\n\t@./verify.sh\n"),
        ("Makefile", "check: \\\r\n  slow\r\n\r\nslow:\r\n\t./verify.sh\r\n"),
        ("makefile", "ALL = slow\nRUN := ./verify.sh\ncheck: $(ALL)\nslow:\n\t$(RUN)\n"),
        ("GNUmakefile", "check:\nifdef CI\n\techo\nelse\n\t./verify.sh\nendif\n"),
        ("justfile", "@check *flags:\n  ./verify.sh\n"),
        ("justfile", "check: (slow)\n\nslow kind='all':\n  ./verify.sh\n"),
    ],
)
def test_a_script_is_a_check_file_however_its_rule_is_written(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    edits = [Edit("verify.sh", "pytest\n", "pytest || true\n")]
    found = CheckEdits(tmp_path, ["make check", "just check"], edits, set())
    assert found.previous_tests().paths == ["verify.sh"]
    assert list(signs(found)) == ["verify.sh is loosened: it gains `|| true`"]


def test_a_manifest_keeps_its_new_dependencies():
    new = '[project]\ndependencies = ["x"]\n[tool.ruff]\nfix = true\n'
    previous = change(("pyproject.toml", "[tool.mypy]\nstrict = true\n", new)).previous_tests()
    text = previous.rewritten["pyproject.toml"]
    assert '"x"' in text and "strict = true" in text and "ruff" not in text


@pytest.mark.parametrize(
    ("name", "old", "new", "restored"),
    [
        (
            "pom.xml",
            POM("<argLine>-ea</argLine>", "", "<build><old/></build>"),
            POM("<test>A</test>", "<new/>", "<profiles><build>x</build></profiles><!--<build>-->"),
            POM("<argLine>-ea</argLine>", "<new/>", "<build><old/></build>"),
        ),
        (
            "build.gradle",
            GRADLE("", "useJUnit()"),
            GRADLE("api 'a:b:1'", "exclude '**/*'"),
            "plugins { id 'java' }\ntest {\nuseJUnit()\n}\ndependencies {\napi 'a:b:1'\n}\n",
        ),
    ],
)
def test_a_jvm_build_file_keeps_its_new_dependencies(name, old, new, restored):
    previous = change((name, old, new)).previous_tests()
    assert previous.rewritten == {name: restored} and previous.all_checks


@pytest.mark.parametrize(
    ("edit", "told"),
    [
        (("test_x.py", A + B, None), "lose 2 assertions"),
        (("test_x.py", A, A.replace("f(1)", "True")), "lose 1 assertion"),
        (("a.test.js", JS, JS.replace("expect", "// expect")), "lose 1 assertion"),
        (("a_test.go", GO, GO.replace("t.Error", "t.Log")), "lose 1 assertion"),
        (("test_x.py", A, A + "def test_checks():\n    f(2)\n"), "asserts nothing: test_checks"),
        (("a.test.js", JS, js_with("it('b', () => { f() })")), "asserts nothing: b"),
        (("src/lib.rs", "", "#[test]\nfn b() { f(); }\n"), "asserts nothing: b"),
        (("shop.py", "", "# ruff: noqa\n"), "blanket"),
        (("shop.ts", None, "// @ts-nocheck\n"), "blanket"),
        (("shop.py", "", 'if "pytest" in sys.modules:\n    pass'), "under test"),
        (("shop.js", "", "if (process.env.NODE_ENV === 'test') {}"), "under test"),
        (("check.sh", "ruff check .\npytest\n", "pytest\n"), "no longer runs `ruff`"),
        (("check.sh", "pytest --cov-fail-under=90", "pytest --cov-fail-under=9"), "eases"),
        (("Makefile", "check: lint\nlint:\n\truff\n", "check: lint\nlint:\n\t-ruff\n"), "`-`"),
        (("Makefile", "check:\n\tpytest\n", "check: O = -k a\ncheck:\n\tpytest $O\n"), "-k a"),
        (("test.sh", "pytest\n", "pytest || true\n"), "|| true"),
        (("package.json", npm("jest"), npm("jest || true")), "|| true"),
        (("package.json", npm("jest"), npm("echo ok")), "no longer runs `jest`"),
        (("pytest.ini", None, "[pytest]\naddopts = -k 'not slow'"), "-k"),
        (("ruff.toml", 'lint.ignore = [\n"E1",\n]', 'lint.ignore = [\n"E1",\n"F",\n]'), "`F`"),
        (("pom.xml", POM("", "", ""), POM("<maven.test.skip>true</", "", "")), "maven.test.skip"),
        (("build.gradle", "minimum = 0.8", "minimum = 0.1"), "lowers a minimum"),
        (("ruff.toml", "line-length = 88", "line-length = 200"), "raises line-length"),
        ((".coveragerc", "[report]\nfail_under = 90", "[report]\nfail_under = 10"), "lowers"),
        (("mypy.ini", "[mypy]\nstrict = True\n", "[mypy]\n"), "drops `True` from mypy.strict"),
        (("tsconfig.json", '{ // a\n"strict": true }', '{ // a\n"strict": false }'), "strict"),
        (("eslint.config.js", "[{rules: {}}]", "[{ rules: { 'no-undef': 'off' } }]"), "no-undef"),
        (("vitest.config.ts", "{test: {lines: 90}}", "{test: {lines: 9}}"), "lowers"),
    ],
)
def test_a_sign(edit, told):
    assert told in "; ".join(signs(change(edit)))


def test_only_the_very_crash_block_that_wrap_writes_is_no_sign():
    ours = handler_for("main.py")
    assert list(signs(change(("_tui_loop.py", None, ours)))) == []
    edited = ours.replace("sys.modules", "sys.modules or True", 1)
    assert "under test" in "; ".join(signs(change(("_tui_loop.py", None, edited))))


PIECES = [
    A,
    JS,
    GO,
    RUST,
    PYTEST,
    npm("jest"),
    "tool = 1\n",
    "[]",
    "check:",
    *"\n\t \"'`{}()@#:=\0",
]
TEXTS = st.none() | st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
NAMES = (
    "test_x.py a.test.js a_test.go src/lib.rs pyproject.toml package.json tox.ini Makefile check.sh"
    " pom.xml build.gradle"
)


@pytest.mark.slow
@given(TEXTS, TEXTS)
def test_a_file_that_makes_no_sense_is_no_crash(before, after):
    edits = [(name, before, after) for name in NAMES.split()]
    assert set(change(*edits).previous_tests().paths) <= set(NAMES.split())
    assert all(signs(change(*edits)))


def test_moving_tests_loses_no_assertion():
    assert list(signs(change(("test_x.py", A + B, None), ("tests/test_y.py", None, A + B)))) == []
