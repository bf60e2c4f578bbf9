"""`pnpm -r` stops at the first failing package, so an old failure could hide a new one."""

import json
import subprocess

import pytest

from tests.support.runners import run_check
from tests.support.toolchains import NODE_PACKAGES, use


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


@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_each_lane_imports_its_own_packages_of_a_workspace(project, manager):
    use(project, "node")
    project.env["PATH"] += f":{NODE_PACKAGES}/.bin"
    project.env |= {"npm_config_offline": "true", "npm_config_audit": "false"}
    version = "workspace:*" if manager == "pnpm" else "*"
    root = {"name": "root", "dependencies": {"core": version}}
    if manager == "pnpm":
        project.write("pnpm-workspace.yaml", "packages: [core]\n")
    else:
        root["workspaces"] = ["core"]
    project.write("package.json", json.dumps(root))
    project.write("core/package.json", json.dumps({"name": "core", "version": "1.0.0"}))
    project.write(".gitignore", "node_modules\n")
    subprocess.run([manager, "install"], cwd=project.root, env=project.env, check=True)
    project.plan("- [ ] [P] One\n- [ ] [P] Two\n")
    agent = """
        echo '' > core/part$TUI_LOOP_TASK_LABEL.js
        node -e "require('core/part$TUI_LOOP_TASK_LABEL')"
    """
    project.agent(agent, jobs=2, max_retries=1, checks=["test -e node_modules/core/package.json"])
    project.commit()
    project.run()
    assert project.has("core/part1.js") and project.has("core/part2.js") and not project.dirty
