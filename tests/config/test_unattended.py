from tui_loop.config.load import load


def test_unattended_turns_on_what_is_not_set_outright(project, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project.home))

    def switches(**flags):
        config = load(project.root, flags)
        return config.keep_going, config.accept_failures

    assert switches() == (False, False)
    assert switches(unattended=True) == (True, True)
    project.write("tui-loop.toml", "accept_failures = false")
    assert switches(unattended=True) == (True, False)
    assert switches(unattended=True, accept_failures=True) == (True, True)
