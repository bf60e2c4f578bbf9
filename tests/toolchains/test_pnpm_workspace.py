"""`pnpm -r` stops at the first failing package, so an old failure could hide a new one."""

import json

import pytest

from tests.support.runners import run_check
from tests.support.toolchains import use


def test_every_package_is_tested_or_the_run_is_incomplete(project):
    use(project, "vitest")
    project.env["npm_config_offline"] = "true"
    project.write("package.json", json.dumps({"scripts": {"test": "pnpm -r run test"}}))
    project.write("pnpm-workspace.yaml", "packages: [core, site]\n")
    for name, needs in (("core", {}), ("site", {"core": "workspace:*"})):
        scripts = {"test": "vitest run --globals"}
        manifest = {"name": name, "version": "1.0.0", "scripts": scripts, "dependencies": needs}
        project.write(f"{name}/package.json", json.dumps(manifest))
        project.write(f"{name}/a.test.js", 'test("adds", () => { throw new Error("no"); });')
    stopped = run_check(project, "pnpm test")
    assert stopped.failed == ["core/a.test.js > adds"] and not stopped.complete
    whole = run_check(project, "pnpm test", thorough=True)
    assert sorted(whole.failed) == ["core/a.test.js > adds", "site/a.test.js > adds"]
    assert whole.complete


@pytest.mark.parametrize("line", ["pnpm test", "pnpm -r run test", "pnpm run fail -r x"])
def test_going_on_does_not_turn_a_failure_into_a_pass(project, line):
    use(project, "vitest")
    project.env["npm_config_offline"] = "true"
    scripts = {"test": "pnpm -r run test", "fail": "false"}
    project.write("package.json", json.dumps({"scripts": scripts}))
    project.write("pnpm-workspace.yaml", "packages: [core]\n")
    scripts = {"test": "pnpm run fail", "fail": "false"}
    project.write("core/package.json", json.dumps({"name": "core", "scripts": scripts}))
    run_check(project, f"{line}; echo $? > code", thorough=True)
    assert project.read("code") == "1\n"
