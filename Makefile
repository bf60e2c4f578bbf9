# Each target makes what it needs. Only Python 3.11+, git and make are assumed.
# test-agents needs npm; test-toolchains needs node, go and cargo.
PYTHON ?= python3
VENV ?= .venv
KILL_ROUNDS ?= 200
BIN := $(VENV)/bin
AGENT_CLIS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 opencode-ai@1.19.5 @github/copilot@1.0.102
NODE_RUNNERS := jest@30.5.2 vitest@4.1.12 pnpm@10.33.0

.PHONY: demo test test-scenarios test-toolchains test-agents lint bench bench-commands soak screenshot clean

demo: $(VENV)/.installed
	$(BIN)/tui-loop demo

test: $(VENV)/.installed-test
	$(BIN)/pytest -q -n 4

test-scenarios test-toolchains: test-%: $(VENV)/.installed-test
	$(BIN)/pytest -q -n 4 tests/$*

test-toolchains: .toolchains/.installed

test-agents: $(VENV)/.installed-test .agent-clis/.installed
	$(BIN)/python -m tests.support.offline $(BIN)/pytest -q -n 2 tests/agents

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Measures an ordinary installation: an editable one starts more slowly.
bench: .bench/.installed
	.bench/bin/python -m pip install -q --no-deps --force-reinstall .
	.bench/bin/python tests/benchmarks/main.py $(ONLY)

bench-commands: $(VENV)/.installed
	$(BIN)/python tests/benchmarks/commands.py $(FOLDER)

soak: $(VENV)/.installed-test
	KILL_ROUNDS=$(KILL_ROUNDS) $(BIN)/pytest -q -n 2 tests/reliability/test_random_kills.py \
		tests/scenarios/test_random_kills_in_every_mode.py
	CLIENT_KILL_ROUNDS=40 $(BIN)/pytest -q -n 2 tests/scenarios/test_killed_clients.py

screenshot: $(VENV)/.installed-test
	$(BIN)/python -m tests.support.screenshot

clean:
	rm -rf $(VENV) .bench .agent-clis .toolchains build *.egg-info

%/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11+ is needed: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $*

.PRECIOUS: %/bin/python

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$*]'
	@touch $@

.bench/.installed: pyproject.toml | .bench/bin/python
	.bench/bin/python -m pip install -q .
	@touch $@

.toolchains/.installed: Makefile
	npm install --prefix .toolchains --no-fund --no-audit --no-package-lock $(NODE_RUNNERS)
	@touch $@

.agent-clis/.installed: Makefile
	npm install --prefix .agent-clis --no-fund --no-audit --no-package-lock $(AGENT_CLIS)
	@touch $@
