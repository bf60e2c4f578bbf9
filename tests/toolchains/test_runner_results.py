"""Per-test results from the real jest, vitest, node, go and cargo."""

import json

import pytest

from tests.support.runners import run_check, statuses
from tests.support.toolchains import use

JAVASCRIPT = """
    test("good", () => {});
    describe("cart", () => {
      test("adds (2) # items", () => { throw new Error("want 3"); });
      test("empties", () => {});
    });
    test.skip("later", () => {});
"""
IN_JAVASCRIPT = {
    "good": "passed",
    "cart > adds (2) # items": "failed",
    "cart > empties": "passed",
    "later": "skipped",
}


def ran(results):
    return [test_id for test_id, status in statuses(results).items() if status != "skipped"]


@pytest.mark.parametrize(
    ("runner", "script", "line"),
    [
        ("jest", "jest", "FOO=1 npm test"),
        ("jest", "NODE_OPTIONS=--experimental-vm-modules jest", "npm test"),
        ("jest", "", "sh test.sh"),
        ("vitest", "vitest --globals", "npm test"),
        ("vitest", "", "vitest run --globals --reporter=dot"),
    ],
)
def test_jest_and_vitest(project, runner, script, line):
    use(project, runner)
    project.write("package.json", json.dumps({"scripts": {"test": script}}))
    project.write("test.sh", "jest")
    project.write("test/shop.test.js", JAVASCRIPT)
    project.write("test/broken.test.js", 'throw new Error("cannot load");')
    results = run_check(project, line)
    expected = {f"test/shop.test.js > {name}": status for name, status in IN_JAVASCRIPT.items()}
    assert statuses(results) == expected | {"test/broken.test.js": "failed"} and results.complete
    told = results.describe(results.failed)
    assert "want 3" in told and "cannot load" in told and str(project.root) not in told
    if "NODE_OPTIONS" not in script:
        chosen = ["test/shop.test.js > cart > adds (2) # items"]
        assert ran(run_check(project, line, only=chosen, of=results)) == chosen


@pytest.mark.parametrize("line", ["npm test", "node --test --test-reporter=spec"])
def test_nodes_own_runner(project, line):
    use(project, "node")
    project.write("package.json", json.dumps({"scripts": {"test": "node --test"}}))
    imports = 'const { it: test, describe } = require("node:test");'
    project.write("test/shop.test.js", imports + JAVASCRIPT)
    project.write("test/broken.test.js", 'throw new Error("cannot load");')
    results = run_check(project, line)
    assert statuses(results) == IN_JAVASCRIPT | {"test/broken.test.js": "failed"}
    assert results.complete and "want 3" in results.tests["cart > adds (2) # items"].text
    (project.root / "test/broken.test.js").unlink()
    assert ran(run_check(project, line, only=["good"], of=results)) == ["good"]


def test_a_junit_file_from_a_real_runner(project):
    use(project, "node")
    project.write(
        "shop.test.js", 'const { it: test, describe } = require("node:test");' + JAVASCRIPT
    )
    line = "node --test --test-reporter=junit --test-reporter-destination=junit.xml"
    results = run_check(project, line)
    assert list(statuses(results).values()) == list(IN_JAVASCRIPT.values())
    assert results.complete and "want 3" in results.describe(results.failed)


GO = """
    package shop
    import "testing"
    func TestGood(t *testing.T) {}
    func TestCart(t *testing.T) {
        t.Run("adds items", func(t *testing.T) { t.Error("want 3") })
        t.Run("empties", func(t *testing.T) {})
    }
    func TestLater(t *testing.T) { t.Skip() }
"""


@pytest.mark.parametrize("line", ["go test ./...", "go test -json ./...", "sh test.sh"])
def test_go(project, line):
    use(project, "go")
    project.write("go.mod", "module shop\ngo 1.18\n")
    project.write("shop_test.go", GO)
    project.write("test.sh", "go test ./...")
    results = run_check(project, line)
    assert results.complete and statuses(results) == {
        "shop.TestGood": "passed",
        "shop.TestCart": "failed",
        "shop.TestCart/adds_items": "failed",
        "shop.TestCart/empties": "passed",
        "shop.TestLater": "skipped",
    }
    assert "want 3" in results.tests["shop.TestCart/adds_items"].text
    assert ran(run_check(project, line, only=["shop.TestGood"], of=results)) == ["shop.TestGood"]


def test_a_go_package_that_panics_or_does_not_build(project):
    use(project, "go")
    project.write("go.mod", "module shop\ngo 1.18\n")
    project.write("shop_test.go", GO.replace("t.Error(", "panic("))
    project.write("tax/tax_test.go", "package tax\nvar rate int = missing\n")
    results = run_check(project, "go test ./...")
    assert not results.complete and "undefined: missing" in results.tests["shop/tax"].text


def test_cargo(project):
    use(project, "cargo")
    project.write("Cargo.toml", '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n')
    project.write(
        "src/lib.rs",
        """
        /// ```
        /// assert_eq!(shop::one(), 1);
        /// ```
        pub fn one() -> i32 { 1 }
        #[cfg(test)]
        mod tests {
            #[test] #[should_panic] fn good() { panic!() }
            #[test] fn bad() { assert_eq!(2, 3, "want 3"); }
            #[test] #[ignore = "slow"] fn later() {}
        }
        """,
    )
    project.write("tests/cart.rs", "#[test] fn adds() {}")
    assert not run_check(project, "cargo test").complete
    results = run_check(project, "cargo test -q", thorough=True)
    assert results.complete and statuses(results) == {
        "shop src/lib.rs: tests::good": "passed",
        "shop src/lib.rs: tests::bad": "failed",
        "shop src/lib.rs: tests::later": "skipped",
        "cart tests/cart.rs: adds": "passed",
        "shop docs: src/lib.rs - one": "passed",
    }
    assert "want 3" in results.describe(results.failed)
    chosen = ["cart tests/cart.rs: adds"]
    assert ran(run_check(project, "cargo test", only=chosen, of=results)) == chosen


def test_cargo_on_one_thread_with_a_child_that_prints(project):
    use(project, "cargo")
    project.write("Cargo.toml", '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n')
    project.write(
        "src/lib.rs",
        """
        pub fn say(text: &str) { std::process::Command::new("printf").arg(text).status().unwrap(); }
        #[test] fn bad() { say("ok\\n"); panic!() }
        #[test] fn line() { say("hello\\n") }
        #[test] fn word() { say("hello") }
        """,
    )
    results = run_check(project, "cargo test -- --test-threads=1", thorough=True)
    assert results.complete and statuses(results) == {
        "shop src/lib.rs: bad": "failed",
        "shop src/lib.rs: line": "passed",
        "shop src/lib.rs: word": "passed",
    }


def test_gos_compiler_error_is_kept_after_a_package_with_no_tests(project):
    use(project, "go")
    project.write("go.mod", "module shop\ngo 1.18\n")
    project.write("cart/cart.go", "package cart\n")
    project.write("tax/tax_test.go", "package tax\nvar rate int = missing\n")
    results = run_check(project, "go test ./...")
    assert "undefined: missing" in results.describe(results.failed)
