import json
import tomllib

import pytest

from tui_loop.checks.propose import propose
from tui_loop.config.model import Config

CI = ".github/workflows/ci.yml"


def workflow(*steps, on="[push]", **job):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return f"on: {on}\njobs:\n  main: {json.dumps({'steps': steps, **job})}\n"


def scripts(**bodies):
    return json.dumps({"scripts": {k.replace("_", ":"): body for k, body in bodies.items()}})


TOX = """
[project]
[tool.tox.env_run_base]
dependency_groups = ["tests"]
commands = [["pytest", "-v"]]
[tool.tox.env.typing]
commands = [["mypy"]]
"""
CASES = {
    "CI's checks, without its installs and its deploy": (
        {
            "package.json": scripts(lint="eslint .", test="jest", deploy="gh-pages"),
            CI: workflow("npm ci && npm test", "npm run lint", "npm run deploy", "npm publish"),
        },
        ["npm run lint", "npm test"],
    ),
    "a harmless name that publishes": (
        {"package.json": scripts(check="eslint . && npm publish", test="jest", posttest="codecov")},
        ["jest"],
    ),
    "a target that needs a deploy": ({"Makefile": "test: up\n\tpytest\nup:\n\tscp a b:"}, []),
    "the tests once": (
        {
            "package.json": scripts(test="vitest run", test_ci="vitest run --coverage"),
            "Makefile": "test:\n\tnpm test\n",
            CI: workflow("npm run test:ci", "make test"),
        },
        ["npm run test:ci"],
    ),
    "the tests of each toolchain": (
        {"go.mod": "", "web/package.json": scripts(test="jest"), CI: workflow(
            "go test -race ./...", {"run": "npm test", "working-directory": "web"}
        )},
        ["go test -race ./...", "cd web && npm test"],
    ),
    "scripts that verify, and none that fixes or watches": (
        {"yarn.lock": "", "package.json": scripts(
            format="prettier --write .", format_check="prettier --check .", lint="eslint --fix .",
            typecheck="tsc", test="jest --watchAll",
        )},
        ["yarn run typecheck", "yarn run format:check", "jest"],
    ),
    "one script that runs the others": (
        {"package.json": scripts(test="run-s 'test:*'", test_lint="eslint .", test_unit="ava")},
        ["npm test"],
    ),
    "just": (
        {"justfile": "x := 'a'\nlint:\n  cargo clippy\ntest *args: lint\n  cargo test {{args}}\n"},
        ["just lint", "just test"],
    ),
    "mise": (
        {"mise.toml": '[tasks]\nlint = "go vet"\n[tasks.release]\nrun = "go test"',
         "mise-tasks/test/_default": "#!/bin/sh\ngo test ./..."},
        ["mise run lint", "mise run test"],
    ),
    "pre-commit": ({".pre-commit-config.yaml": "repos: []"}, ["pre-commit run --all-files"]),
    "tox for one Python": (
        {"tox.ini": "[testenv]\ncommands = pytest {posargs}", CI: workflow("tox")}, ["tox -e py"]
    ),
    "tox that only starts pytest": (
        {"uv.lock": "", "pyproject.toml": TOX, CI: workflow("uv run tox", "uv run tox -e typing")},
        ["uv run tox -e typing", "uv run --group=tests pytest"],
    ),
    "the build that CI's tests need": (
        {"package.json": scripts(build="tsc -b", test="jest"),
         CI: workflow("npm run build", "npm test")},
        ["npm run build", "npm test"],
    ),
    "steps that are not for this machine": (
        {CI: workflow(
            "cargo test --target ${{ matrix.target }}",
            {"run": "cargo clippy", "continue-on-error": True},
            {"run": "cargo check", "continue-on-error": "True"},
            {"run": "cargo test", "if": False},
            {"run": "cargo fmt --check", "if": "runner.os == 'Windows'"},
            {"run": "go vet \\\n ./... | tee log", "env": {"GOFLAGS": "-a -v", "K": "${{ k }}"}},
        )},
        ["GOFLAGS='-a -v' go vet ./..."],
    ),
    "a workflow for tags": ({CI: workflow("cargo test", on="{push: {tags: [v*]}}")}, []),
    "Maven": (
        {"pom.xml": "", CI: workflow("mvn verify deploy", "mvn -DskipTests package")},
        ["mvn -B verify"],
    ),
    ".NET": (
        {"A.sln": "", CI: workflow("dotnet build", "dotnet test --no-build", "dotnet publish")},
        ["dotnet test"],
    ),
    "GitLab": ({".gitlab-ci.yml": "unit:\n  script: [cargo test --all]"}, ["cargo test --all"]),
}  # fmt: skip


@pytest.mark.parametrize(("files", "checks"), CASES.values(), ids=CASES)
def test_the_checks_that_are_proposed(project, files, checks):
    for name, text in files.items():
        project.write(name, text)
    assert [check.line for check in propose(project.root, Config()).checks] == checks


def test_a_package_uses_its_workspaces_manager(project):
    project.write("package.json", '{"packageManager": "pnpm@9.0.0"}')
    project.write("pnpm-workspace.yaml", "packages: ['apps/*']")
    site = project.write("apps/site/package.json", scripts(test="vitest run")).parent
    proposed = propose(site, Config())
    assert [check.line for check in proposed.checks] == ["pnpm test"]
    assert proposed.setup == "pnpm install --no-frozen-lockfile"


@pytest.mark.slow
def test_init_writes_the_settings_and_says_what_it_left_out(project):
    project.write("package.json", scripts(test='jest -t "a"'))
    project.write(CI, workflow("hadolint Dockerfile", 'npm test -- -t "x\\y"'))
    project.write(".github/workflows/broken.yml", "jobs: [")
    project.write("mise.toml", "[tasks")
    out = project.run("init").out
    assert "mise.toml could not be read" in out
    assert "hadolint is not installed" in out and "broken.yml could not be read" in out
    assert tomllib.loads(project.read("tui-loop.toml")) == {
        "checks": ['npm test -- -t "x\\y"'],
        "setup": "npm install",
        "keep_going": True,
        "commit_subject": "{subject}",
        "audit_scope": "plan",
    }
