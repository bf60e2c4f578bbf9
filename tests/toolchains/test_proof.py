"""The evidence of a commit, with the real jest, vitest, node, go and cargo.

Each plan fixes a bug with a test, then adds a test that needs no change, then adds a module with
its test, and at last changes code with no test.
"""

import json

import pytest

from tests.support.evidence import evidence, runs, tasks_that_write
from tests.support.toolchains import use


def require_the_four_labels(project):
    project.run()
    assert evidence(project) == ["proven", "tested", "proven", "checked"]
    assert len(runs(project, "old code")) == 3 and not runs(project, "clean")


@pytest.mark.parametrize(
    ("runner", "script"), [("jest", "jest"), ("vitest", "vitest run"), ("node", "node --test")]
)
def test_javascript(project, runner, script):
    use(project, runner)

    def module(name, body):
        return f"{'exports.' if runner == 'jest' else 'export const '}{name} = (a, b) => {body};\n"

    def tests(name, **cases):
        head = f'import {{ test }} from "{"node:test" if runner == "node" else "vitest"}";\n'
        head += f'import assert from "node:assert";\nimport {{ {name} }} from "./{name}.js";\n'
        if runner == "jest":
            head = f'const assert = require("assert");\nconst {{ {name} }} = require("./{name}");\n'
        lines = (f'test("{key}", () => {{ assert.ok({text}); }});\n' for key, text in cases.items())
        return head + "".join(lines)

    kind = "commonjs" if runner == "jest" else "module"
    project.write("package.json", json.dumps({"type": kind, "scripts": {"test": script}}))
    project.write(".gitignore", "node_modules\n")
    project.write("add.js", module("add", "a - b"))
    zero, total = {"zero": "add(1, 0) === 1"}, {"total": "add(1, 2) === 3"}
    project.write("add.test.js", tests("add", **zero))
    tasks_that_write(
        project,
        {"add.js": module("add", "a + b"), "add.test.js": tests("add", **zero, **total)},
        {"add.js": module("add", "b + a"),
         "add.test.js": tests("add", **zero, **total, more="add(2, 2) === 4")},
        {"mul.js": module("mul", "a * b"), "mul.test.js": tests("mul", product="mul(2, 3) === 6")},
        {"add.js": module("add", "a + b")},
        checks=["npm test"],
    )  # fmt: skip
    require_the_four_labels(project)


@pytest.mark.parametrize(
    ("runner", "script", "mark"),
    [("jest", "jest", "failing"), ("vitest", "vitest run --globals", "fails")],
)
def test_a_javascript_test_that_is_expected_to_fail_earns_nothing(project, runner, script, mark):
    use(project, runner)
    project.write("package.json", json.dumps({"scripts": {"test": script}}))
    project.write(".gitignore", "node_modules\n")
    project.write("old.test.js", 'test("old", () => { expect(1).toBe(1); });\n')
    test = f'test.{mark}("is two", () => {{ expect(require("./two.js")).toBe(2); }});\n'
    change = {"two.js": "module.exports = 3;\n", "two.test.js": test}
    tasks_that_write(project, change, checks=["npm test"])
    project.run()
    assert evidence(project) == ["checked"]


def test_go(project):
    use(project, "go")

    def code(name, body):
        return f"package calc\n\nfunc {name}(a, b int) int {{ return {body} }}\n"

    def tests(**cases):
        each = "\nfunc Test{}(t *testing.T) {{\n\tif {} {{\n\t\tt.Fatal()\n\t}}\n}}\n"
        return 'package calc\n\nimport "testing"\n' + "".join(
            each.format(*c) for c in cases.items()
        )

    zero, total = {"Zero": "Add(1, 0) != 1"}, {"Total": "Add(1, 2) != 3"}
    project.write("go.mod", "module calc\n\ngo 1.18\n")
    project.write("add.go", code("Add", "a - b"))
    project.write("add_test.go", tests(**zero))
    tasks_that_write(
        project,
        {"add.go": code("Add", "a + b"), "add_test.go": tests(**zero, **total)},
        {
            "add.go": code("Add", "b + a"),
            "add_test.go": tests(**zero, **total, More="Add(2, 2) != 4"),
        },
        {"mul.go": code("Mul", "a * b"), "mul_test.go": tests(Product="Mul(2, 3) != 6")},
        {"add.go": code("Add", "a + b")},
        checks=["go vet ./...", "go test ./..."],
    )
    require_the_four_labels(project)


@pytest.mark.parametrize("inline", [True, False], ids=["beside the code", "in tests/"])
def test_cargo(project, inline):
    use(project, "cargo")

    def files(file, name, body, head="", **cases):
        code = f"{head}pub fn {name}(a: i32, b: i32) -> i32 {{\n    {body}\n}}\n"
        tests = "".join(f"    #[test]\n    fn {k}() {{\n        assert!({v});\n    }}\n" for k, v in cases.items())  # noqa: E501 # fmt: skip
        if inline:
            return {f"src/{file}.rs": f"{code}\n#[cfg(test)]\nmod tests {{\n    use super::*;\n{tests}}}\n"}  # noqa: E501 # fmt: skip
        path = name if file == "lib" else f"{file}::{name}"
        return {f"src/{file}.rs": code, f"tests/{name}.rs": f"use calc::{path};\n{tests}"}

    cases = {"zero": "add(1, 0) == 1", "total": "add(1, 2) == 3", "more": "add(2, 2) == 4"}
    project.write("Cargo.toml", '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n')
    project.write(".gitignore", "/target\nCargo.lock\n")
    for name, text in files("lib", "add", "a - b", zero=cases["zero"]).items():
        project.write(name, text)
    head = "pub mod times;\n"
    tasks_that_write(
        project,
        files("lib", "add", "a + b", zero=cases["zero"], total=cases["total"]),
        files("lib", "add", "b + a", **cases),
        files("lib", "add", "b + a", head, **cases)
        | files("times", "mul", "a * b", product="mul(2, 3) == 6"),
        files("lib", "add", "a + b", head, **cases),
        checks=["cargo test --offline"],
    )
    require_the_four_labels(project)
