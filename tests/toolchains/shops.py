"""One small project for each test runner. Each is green, and its task is to add a discount."""

import json
from dataclasses import dataclass

from tests.support.toolchains import use


@dataclass(frozen=True)
class Shop:
    program: str
    checks: list
    files: dict
    bug: tuple  # the edit by which the session breaks `total`: a file, its old text, its new text

    def set_up(self, project):
        if self.program != "pytest":
            use(project, self.program)
        project.write(".gitignore", "node_modules\n__pycache__\n/target\nCargo.lock\nlocal*\n")
        for name, text in self.files.items():
            project.write(name, text)


PYTEST = Shop(
    "pytest",
    ["sh check.sh"],
    {
        "check.sh": "set -e\nruff check -q .\npython -m pytest -q\n",
        "pyproject.toml": '[tool.ruff.lint]\nselect = ["F"]\n\n[tool.pytest.ini_options]\n',
        "shop.py": """
            def total(prices):
                return sum(prices)


            def label(prices):
                return f"{len(prices)} items"
        """,
        "tests/label.txt": "2 items",
        "tests/test_shop.py": """
            from pathlib import Path

            import shop


            def test_total():
                assert shop.total([2, 3]) == 5


            def test_label():
                assert shop.label([2, 3]) == Path("tests/label.txt").read_text()
        """,
    },
    ("shop.py", "sum(prices)", "sum(prices) - 1"),
)

_SHOP_JS = "const total = (prices) => prices.reduce((a, b) => a + b, 0);\n"
_TESTS_JS = """
test("total", () => {
  expect(total([2, 3])).toBe(5);
});
test("is a number", () => {
  expect(typeof total([])).toBe("number");
});
"""
_BUG_JS = ("shop.js", "a + b, 0", "a + b, -1")


def _package(test, **more):
    return json.dumps({"scripts": {"test": test}, **more})


JEST = Shop(
    "jest",
    ["npm test"],
    {
        "package.json": _package("jest --coverage --coverageReporters=text-summary"),
        # Without Babel, it starts sooner.
        "jest.config.js": """
            module.exports = {
              transform: {},
              coverageProvider: "v8",
              coverageThreshold: { global: { lines: 100 } },
            };
        """,
        "shop.js": _SHOP_JS + "module.exports = { total };\n",
        "shop.test.js": 'const { total } = require("./shop");' + _TESTS_JS,
    },
    _BUG_JS,
)

VITEST = Shop(
    "vitest",
    ["npm test"],
    {
        "package.json": _package("vitest run", type="module"),
        "shop.js": f"export {_SHOP_JS}export const label = () => 'Shop';\n",
        "shop.test.js": 'import { expect, test, vi } from "vitest";\n'
        'import { total } from "./shop";' + _TESTS_JS,
        "label.test.js": """
            import { expect, test } from "vitest";
            import { label } from "./shop";
            test("label", () => {
              expect(label()).toMatchSnapshot();
            });
        """,
        "__snapshots__/label.test.js.snap": "// Vitest Snapshot v1, https://vitest.dev/guide/"
        'snapshot.html\n\nexports[`label 1`] = `"Shop"`;\n',
    },
    _BUG_JS,
)

NODE = Shop(
    "node",
    ["npm test"],
    {
        "package.json": _package("node --test"),
        "shop.js": _SHOP_JS + "module.exports = { total };\n",
        "shop.test.js": """
            const assert = require("node:assert");
            const { test } = require("node:test");
            const { total } = require("./shop");
            test("total", () => {
              assert.equal(total([2, 3]), 5);
            });
            test("is a number", () => {
              assert.equal(typeof total([]), "number");
            });
        """,
    },
    _BUG_JS,
)

GO = Shop(
    "go",
    ["go test ./..."],
    {
        "go.mod": "module shop\n\ngo 1.18\n",
        "shop.go": "package shop\n\nfunc Total(a, b int) int { return a + b }\n",
        "shop_test.go": """
            package shop

            import "testing"

            func TestTotal(t *testing.T) {
            	if Total(2, 3) != 5 {
            		t.Error("wrong total")
            	}
            }

            func TestOrder(t *testing.T) {
            	if Total(1, 2) != Total(2, 1) {
            		t.Error("order matters")
            	}
            }
        """,  # noqa: E101
    },
    ("shop.go", "a + b", "a + b - 1"),
)

CARGO = Shop(
    "cargo",
    ["cargo test"],
    {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": """
            pub fn total(a: i32, b: i32) -> i32 { a + b }

            pub fn tax(a: i32) -> i32 { a / 5 }

            #[cfg(test)]
            mod tests {
                #[test]
                fn adds() {
                    assert_eq!(super::total(2, 3), 5);
                }
            }
        """,
        "tests/tax.rs": "#[test]\nfn taxes() {\n    assert_eq!(shop::tax(10), 2);\n}\n",
    },
    ("src/lib.rs", "a + b", "a + b - 1"),
)
