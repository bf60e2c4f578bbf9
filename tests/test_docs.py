"""The manual and the code name the same commands, flags, settings, files and messages."""

import dataclasses
import re
import shlex
import tomllib
from functools import cache, reduce

import msgspec

from tests.support.manual import ROOT, Page, code_in, pages
from tests.support.reference import INTROS, generated, parsers
from tui_loop import __version__
from tui_loop.cli import main
from tui_loop.config import load
from tui_loop.config.base import Seconds
from tui_loop.config.model import Config
from tui_loop.config.screen import DEFAULT_KEYS
from tui_loop.engine.job.judgment import LaterVerdict
from tui_loop.engine.turn.report import SessionReport
from tui_loop.modes.workflow.parse import read_workflow
from tui_loop.plan.parse import parse

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
# Named on their own in the manual, and taken by pytest and turbo.
FLAGS_OF_OTHER_TOOLS = {"--security-opt", "--junitxml", "--continue"}
MOST_GUIDES = 13
MOST_WORDS = 24_000
MOST_WORDS_WRITTEN_FOR_THE_REFERENCE = 8_000


def flags():
    actions = (action for parser in parsers().values() for action in parser._actions)
    return {flag for action in actions for flag in action.option_strings if flag[:2] == "--"}


def command_lines(page):
    """Yield each line that starts tui-loop, without the shell's syntax around it."""
    lines = (line for block in page.blocks("sh") for line in block.splitlines())
    for text in (*page.spans, *lines):
        text = re.sub(r"^ssh .*?'(.*)'.*", r"\1", text)
        if found := re.search(r"(?:^|\| |&& )(tui-loop( .*)?)$", text):
            yield found[1].partition(" > ")[0]


def settings(kind=None, key=""):
    """Yield every key of the config. NAME stands for a name that the person chooses."""
    info = msgspec.inspect
    kind = kind or info.type_info(Config)
    if isinstance(kind, info.StructType):
        for field in kind.fields:
            yield from settings(field.type, f"{key}.{field.name}".lstrip("."))
    elif isinstance(kind, info.DictType) and isinstance(kind.value_type, info.StructType):
        yield from settings(kind.value_type, f"{key}.NAME")
    else:
        yield key


def documented_settings():
    """Yield each key in a table of settings, with its default as written there."""
    for row in (row for page in pages().values() for row in page.rows("Key")):
        for key in code_in(row["Key"]):
            yield key, row["Default"]


@cache
def source():
    """Return the product's code, with each string that continues on the next line joined."""
    text = "\n".join(path.read_text("utf-8") for path in ROOT.glob("tui_loop/**/*.py"))
    return re.sub(r'"\n\s*f?"', "", text)


def test_the_guides_stay_few_and_short():
    guides = list(ROOT.glob("docs/*.md"))
    words = sum(len(path.read_text("utf-8").split()) for path in (ROOT / "README.md", *guides))
    assert len(guides) <= MOST_GUIDES
    assert words <= MOST_WORDS


def test_little_of_the_reference_is_written_by_hand():
    names = {name for name in pages() if name.startswith("docs/reference/")} - generated().keys()
    texts = [*INTROS, *((ROOT / name).read_text("utf-8") for name in names)]
    assert sum(len(text.split()) for text in texts) <= MOST_WORDS_WRITTEN_FOR_THE_REFERENCE


def test_the_generated_reference_is_current():
    for name, text in generated().items():
        assert (ROOT / name).read_text("utf-8") == text, "Run `make reference`."


def test_every_command_is_explained_outside_the_generated_pages():
    written = [pages()[name] for name in pages().keys() - generated().keys()]
    lines = [f"{line} " for page in written for line in command_lines(page)]
    assert not [name for name in parsers() if not any(x.startswith(f"{name} ") for x in lines)]


def test_every_documented_command_line_is_accepted(capsys):
    refused = []
    for page in pages().values():
        for line in command_lines(page):
            if line in parsers() or "COMMAND" in line:  # it only names a command
                continue
            try:
                main.parse(shlex.split(line, comments=True)[1:])
            except SystemExit:
                refused.append((page.name, line, capsys.readouterr().err))
    assert not refused


def test_the_documented_flags_are_those_of_the_code():
    documented = set()
    for page in pages().values():
        ours = {"-", *(f"{name.split()[-1]} " for name in parsers())}
        texts = [span for span in page.spans if span.startswith(tuple(ours))]
        for text in (*texts, *command_lines(page)):
            documented.update(FLAG.findall(re.sub(r'".*?"', "", text)))
    assert documented - FLAGS_OF_OTHER_TOOLS == flags()


def test_each_setting_has_one_row():
    assert sorted(key for key, _ in documented_settings()) == sorted(settings())


def test_the_documented_defaults_are_those_of_the_code():
    for key, cell in documented_settings():
        if "NAME" in key:
            continue
        actual = reduce(getattr, key.split("."), Config())
        if not re.fullmatch(r"`[^`]+`", cell):
            assert actual in (None, "", [], {}), f"{key} has the default {actual!r}"
            continue
        written = tomllib.loads(f"value = {cell.strip('`')}")["value"]
        assert (Seconds.parse(written) if isinstance(actual, Seconds) else written) == actual, key


def test_a_setting_that_prose_names_exists():
    known = set(settings())
    tables = {key.partition(".")[0] for key in known if "." in key}
    for page in pages().values():
        for span in page.spans:
            found = re.match(r"([a-z]+)\.(?!md\b|py\b)[a-z_.]+(?= =|$)", span)
            if found and found[1] in tables and page.name != "docs/moving.md":  # it has McLoop's
                assert found[0] in known, f"{page.name}: {span}"


def test_the_documented_keys_of_the_screen_are_those_of_the_code():
    rows = pages()["docs/reference/keys.md"].rows("Press")
    rows = [row for row in rows if "Action" in row]  # the other tables are for other screens
    pairs = (zip(code_in(row["Name"]), code_in(row["Press"]), strict=True) for row in rows)
    assert {name: key for each in pairs for name, key in each} == DEFAULT_KEYS


def test_the_reference_names_each_field_of_a_report_and_of_a_verdict():
    rows = pages()["docs/reference/sessions.md"].rows("Field")
    documented = {name for row in rows for name in code_in(row["Field"])}
    of_a_report = {field.name for field in dataclasses.fields(SessionReport) if field.compare}
    assert documented == of_a_report | set(LaterVerdict.__struct_fields__)


def test_every_example_config_loads(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    load.user_file().parent.mkdir()
    blocks = [block for page in pages().values() for block in page.blocks("toml")]
    assert blocks
    for block in blocks:
        is_personal = block.startswith("# ~/.config")
        load.user_file().write_text(block if is_personal else "")
        (tmp_path / load.PROJECT_FILE).write_text("" if is_personal else block)
        assert load.load(tmp_path) != Config(), block


def test_every_example_plan_has_tasks_and_no_warning():
    blocks = [block for page in pages().values() for block in page.blocks("markdown")]
    plans = [parse(block) for block in blocks if "- [ ]" in block]
    assert plans and all(plan.tasks for plan in plans)
    assert not [warning for plan in plans for warning in plan.warnings]


def test_the_example_workflow_loads_without_a_warning(tmp_path):
    (block,) = pages()["docs/workflows.md"].blocks("json")
    (tmp_path / "repair.json").write_text(block)
    assert not read_workflow(tmp_path / "repair.json").warnings


def test_the_messages_that_the_guide_quotes_are_in_the_code():
    rows = pages()["docs/stopped.md"].rows("The message has")
    quoted = [words for row in rows for words in code_in(row["The message has"])]
    assert quoted and not [words for words in quoted if words not in source()]


def test_every_link_has_its_file_and_heading():
    broken = []
    for page in (*pages().values(), Page(ROOT / "CHANGELOG.md")):
        for link in page.links:
            name, _, anchor = link.partition("#")
            path = (page.path.parent / name).resolve() if name else page.path
            target = pages().get(str(path.relative_to(ROOT)))
            if not path.exists() or (anchor and not (target and anchor in target.anchors)):
                broken.append((page.name, link))
    assert not broken


def test_every_page_is_in_the_index_of_its_folder():
    indexes = {"reference": "docs/reference/README.md", "contributing": "CONTRIBUTING.md"}
    for name, page in pages().items():
        index = pages()[indexes.get(page.path.parent.name, "README.md")]
        linked = {(index.path.parent / link.partition("#")[0]).resolve() for link in index.links}
        assert page is index or page.path in linked, name


def test_the_changelog_starts_with_this_version():
    releases = re.findall(r"^## (\d.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)
    assert releases[0] == __version__


def test_the_pages_that_the_code_cites_exist():
    cited = set(re.findall(r"(?<![`\w/])docs/[a-z/-]+\.md", source()))
    assert cited and not cited - pages().keys()


def test_the_files_and_make_targets_that_the_manual_cites_exist():
    targets = re.search(r"\.PHONY:(.*?)\n\n", (ROOT / "Makefile").read_text(), re.DOTALL)[1].split()
    for page in pages().values():
        for span in page.spans:
            if re.fullmatch(r"\w+(/\w+)+\.py", span):
                places = (ROOT, ROOT / "tui_loop", ROOT / "tests")
                assert any((place / span).exists() for place in places), f"{page.name}: {span}"
            elif found := re.match(r"make ([a-z][a-z-]+)", span):
                assert found[1] in targets, f"{page.name}: {span}"


def test_the_names_that_the_contributors_pages_cite_are_in_the_code():
    files = (
        "CONTRIBUTING.md",
        "docs/contributing/architecture.md",
        "docs/contributing/extending.md",
    )
    spans = [span for name in files for span in pages()[name].spans if span != "CHANGELOG.md"]
    names = [span for span in spans if re.fullmatch(r"[\w.]+(\(.*\))?", span) and span[0] != "."]
    cited = {word for name in names for word in name.partition("(")[0].split(".")}
    words = set(re.findall(r"\w+", source()))
    types = {word for word in cited if re.fullmatch(r"([A-Z][a-z]+)+", word)} - {"None"}
    defined = set(re.findall(r"^(?:class )?(\w+)(?:[(:]| = )", source(), re.MULTILINE))
    assert not cited - words and not types - defined
