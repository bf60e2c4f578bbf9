"""Work that rests on a change to node_modules or .venv, which no commit will have."""

import pytest

from tests.support.verdicts import cast, roles

SITE = ".venv/lib/python3.11/site-packages"
PIP = (
    f"mkdir -p {SITE}/yaml {SITE}/PyYAML-6.dist-info; echo > {SITE}/yaml/__init__.py; "
    f"echo yaml/__init__.py,, > {SITE}/PyYAML-6.dist-info/RECORD; echo import yaml > app.py"
)
NPM = (
    "mkdir -p node_modules/@a/b; echo > node_modules/@a/b/index.js; "
    """echo "import b from '@a/b/c'" > app.js"""
)


def start(project, work, **settings):
    project.write(".gitignore", "node_modules\n.venv\n")
    for name in ("node_modules/pad/index.js", "node_modules/pad/package.json", f"{SITE}/six.py"):
        project.write(name, "")
    project.plan("- [ ] [P] Do it\n- [ ] [P] Do more\n" if settings else "- [ ] Do it\n")
    worker = f'{work}; touch "work-$TUI_LOOP_TASK_LABEL.txt"'
    cast(project, {"max_retries": 1, **settings}, worker=worker, judge="echo No verdict.")
    project.commit()


@pytest.mark.parametrize(
    ("work", "told"),
    [
        ("echo x >> node_modules/pad/index.js", "edit of node_modules/pad/index.js is not undone"),
        (f"echo x >> {SITE}/six.py", "installed code was edited"),
        (f"echo x > {SITE}/helper.py", "helper.py"),
        (PIP, "PyYAML was installed and is imported, but is in no manifest"),
        (NPM, "@a/b was installed"),
    ],
)
def test_the_judge_is_called(project, work, told):
    start(project, work)
    assert told in " ".join(project.run(code=1).out.split()) and "judge" in roles(project)
    assert project.subjects == ["start"]


def test_what_a_failed_task_left_there_is_named_and_cannot_be_imported(project):
    first = f"{PIP}; echo x >> node_modules/pad/index.js; exit 1"
    start(project, f"case $TUI_LOOP_TASK_LABEL in 1) {first};; *) echo import yaml > b.py; esac")
    project.plan("- [ ] Do it\n- [ ] [P] Do more\n")
    said = " ".join(project.run("--keep-going", code=1).out.split())
    assert "pad/index.js is not undone" in said and "installed code was edited" not in said
    assert "PyYAML was installed" in said and not project.has("b.py")


def test_a_lanes_edit_through_its_link_is_seen(project):
    start(project, "echo x >> node_modules/pad/index.js", jobs=2)
    assert "installed code was edited" in " ".join(project.run(code=1).out.split())
    assert not project.git("ls-files", "work-*")


@pytest.mark.parametrize(
    "work",
    [
        f"{PIP}; echo 'pyyaml>=6' > requirements.txt",
        f"""{NPM}; echo '{{"dependencies": {{"@a/b": "1"}}}}' > package.json""",
        PIP.replace("PyYAML", "pytest"),
        "touch node_modules/pad/*",
        "mkdir node_modules/.cache; touch node_modules/.cache/a.json",
    ],
)
def test_an_install_or_a_cache_calls_no_judge(project, work):
    start(project, work)
    project.run()
    assert roles(project) == ["worker"]
