import pytest

from tui_loop.config.load import load
from tui_loop.errors import BadInput


@pytest.fixture
def root(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return project.root


def test_flags_then_project_then_user_then_mcloop(project, root):
    project.write(project.home / ".mcloop/config.json", '{"model": "m", "batch": false, "x": 1}')
    project.write("mcloop.json", '{"checks": ["old"], "run": "./app"}')
    user = 'model = "u"\nmax_retries = 5\nbuild = "b"\n[permissions]\ndeny = ["Bash(rm:*)"]'
    project.write(project.home / ".config/tui-loop/config.toml", user)
    ours = 'max_retries = 4\nchecks = ["new"]\n[permissions]\ndeny = ["WebFetch"]'
    project.write("tui-loop.toml", ours + '\n[timeouts]\nidle = "1h30m"\ncheck = 90')
    config = load(root, {"build": "flag"})
    assert (config.model, config.batch, config.max_retries) == ("u", False, 4)
    assert (config.checks, config.run, config.build) == (["new"], "./app", "flag")
    assert config.permissions.deny == ["Bash(rm:*)", "WebFetch"]
    assert (config.timeouts.idle, config.timeouts.check, config.timeouts.session) == (
        5400,
        90,
        3600,
    )


def test_another_cli_does_not_inherit_the_first_ones_models(project, root):
    project.write("tui-loop.toml", 'cli = "claude"\nmodel = "sonnet"\nfallback_model = "opus"')
    assert load(root, {"cli": "codex"}).model is None
    assert load(root, {"cli": "claude"}).model == "sonnet"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("max_retrys = 2", "'max_retrys'. Did you mean 'max_retries'"),
        ("[timeouts]\nidel = 2", "'timeouts.idel'. Did you mean 'idle'"),
        ('[timeouts]\nmodel = "x"', "belongs at the top"),
        ('max_retries = "3"', "'max_retries' must be a whole number"),
        ("max_retries = 0", "'max_retries' must be at least 1"),
        ('checks = "pytest"', "'checks' must be a list"),
        ('[timeouts]\nidle = "soon"', "'timeouts.idle'"),
        ("[timeouts]\nidle = true", "'timeouts.idle'"),
        ('billing = "apy"', "Did you mean 'api'"),
        ('[agents.mine]\noutput = "text"', "'agents.mine' needs the key 'command'"),
        ('[plan]\nmarkers = { "-" = "opn" }', "'plan.markers.-'"),
        ('checks = ["ruff\u00a0check"]', "'checks' holds the invisible"),
        ('build = "make\\u0000"', "'build' holds the invisible"),
        ("model = ", "not valid TOML"),
        pytest.param("max_retries = " + "9" * 5000, "has too many digits", id="huge number"),
    ],
)
def test_a_fault_names_the_file_and_the_key(project, root, text, said):
    project.write("tui-loop.toml", text)
    with pytest.raises(BadInput) as raised:
        load(root)
    assert "tui-loop.toml" in str(raised.value) and said in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows(project, root, encoding):
    project.write("tui-loop.toml", 'run = "café"\r\n'.encode(encoding))
    assert load(root).run == "café"


@pytest.mark.parametrize("name", ["tui-loop.toml", "mcloop.json"])
def test_a_config_that_is_not_utf8_is_refused_with_its_line(project, name):
    project.plan("- [ ] a\n")
    project.write(name, '\nrun = "café"\n'.encode("cp1252"))
    said = project.run(code=2).err
    assert f"{name}, line 2: the byte 0xE9 is not UTF-8. Save the file as UTF-8" in said


def test_a_broken_mcloop_file_does_not_silently_drop_the_checks(project, root):
    project.write("mcloop.json", '{"checks": ["pytest"],}')
    with pytest.raises(BadInput, match=r"mcloop\.json:\d+:\d+: this is not valid JSON"):
        load(root)
