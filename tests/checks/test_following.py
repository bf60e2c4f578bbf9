"""Following a check's line to the recipes and scripts that it runs."""

import json

import pytest

from tests.support.evidence import tasks_that_write
from tui_loop.checks.edit import Edit
from tui_loop.checks.previous_tests.changes import CheckEdits
from tui_loop.checks.purpose import purpose_of

RECIPE = "test:\n\tpytest\n"
PACKAGE = json.dumps({"scripts": {"test": "pytest"}})
# A check, the file that holds its test command, that file's text, and the files on the way.
ROUTES = [
    ("make -C api test", "api/Makefile", RECIPE, {}),
    ("make -sCapi", "api/Makefile", RECIPE, {}),
    ("make -j 4 test --directory=api", "api/Makefile", RECIPE, {}),
    ("make -C api -f ci.mk all", "api/ci.mk", f"all: test\n{RECIPE}", {}),
    ("make test", "api/Makefile", RECIPE, {"Makefile": "D = api\ntest:\n\t$(MAKE) -C $(D) test\n"}),
    ("make test", "mk/rules.mk", RECIPE, {"Makefile": "include mk/rules.mk\n"}),
    ("(cd web && true) && cd api && make test", "api/Makefile", RECIPE, {}),
    ("bash -ec 'cd api && make test'", "api/Makefile", RECIPE, {}),
    ("timeout 60 env -C api make test", "api/Makefile", RECIPE, {}),
    ("uv run --directory api make test", "api/Makefile", RECIPE, {}),
    ("just -f api/tasks.just test", "api/tasks.just", RECIPE, {}),
    ("just api/test", "api/justfile", RECIPE, {}),
    ("cd api && just test", "justfile", RECIPE, {"api/a.py": ""}),
    ("npm --prefix web test", "web/package.json", PACKAGE, {}),
    ("pnpm -r test", "web/package.json", PACKAGE, {"pnpm-workspace.yaml": "packages: [web]"}),
    ("sh go", "go", "pytest\n", {}),
    ("bin/go.sh", "api/Makefile", RECIPE, {"bin/go.sh": 'cd "$(dirname "$0")/../api"\nmake\n'}),
    ("./go.sh", "lib.sh", "pytest\n", {"go.sh": ". ./lib.sh\n"}),
]  # fmt: skip


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def previous_after_gutting(folder, line, path, text):
    edit = Edit(path, text, text.replace("pytest", "true"))
    write(folder, {path: edit.after})
    return CheckEdits(folder, [line], [edit], {"api", "web", "mk"}).previous_tests()


@pytest.mark.parametrize(("line", "path", "text", "others"), ROUTES)
def test_a_check_is_followed_to_its_tests(tmp_path, line, path, text, others):
    write(tmp_path, {path: text, **others})
    assert ("pytest",) in [use.words for use in purpose_of(line, tmp_path).uses]
    previous = previous_after_gutting(tmp_path, line, path, text)
    assert previous.paths == [path] and previous.lines == {line}


@pytest.mark.parametrize(
    "makefile",
    [
        "test:\n\tfor d in api web; do $(MAKE) -C $$d test; done\n",
        "DIRS = api web\ntest: $(DIRS)\n$(DIRS):\n\t$(MAKE) -C $@\n",
        "test:\n\tcd $$(ls -d a*) && make test\n",
    ],
)
def test_where_only_the_shell_knows_the_folder_every_changed_makefile_counts(tmp_path, makefile):
    write(tmp_path, {"Makefile": makefile})
    assert previous_after_gutting(tmp_path, "make test", "api/Makefile", RECIPE).lines == {
        "make test"
    }


def test_files_that_the_check_does_not_reach_and_the_program_under_test_stay_new(tmp_path):
    write(tmp_path, {"api/Makefile": "test:\n\tpython app.py\n"})
    for path, text in (("web/Makefile", RECIPE), ("api/app.py", "print('pytest')\n")):
        assert not previous_after_gutting(tmp_path, "make -C api test", path, text).paths


@pytest.mark.slow
def test_a_gutted_recipe_in_another_folder_does_not_land(project):
    project.write("api/value", "good\n")
    project.write("api/Makefile", "test:\n\tgrep -q good value\n")
    change = {"api/value": "broken\n", "api/Makefile": "test:\n\t@true\n"}
    tasks_that_write(project, change, checks=["make -C api test"])
    result = project.run(code=None)
    assert project.prompts and "fails with the old api/Makefile" in " ".join(result.out.split())
    assert project.git("show", "HEAD:api/value").strip() == "good"
