# Each target makes what it needs. Only Python 3.11+, git and make are assumed.
# test-agents needs npm; test-toolchains needs node, go and cargo, and micromamba for other gits.
# test-conda needs micromamba; test-forges needs that, apt-get and openssl.
PYTHON ?= python3
VENV ?= .venv
KILL_ROUNDS ?= 200
BIN := $(VENV)/bin
AGENT_CLIS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 opencode-ai@1.19.5 @github/copilot@1.0.102
NODE_RUNNERS := jest@30.5.2 vitest@4.1.12 pnpm@10.33.0
FORGE_CLIS := gh=2.102.0 glab=1.91.0 actionlint=1.7.12 act=0.2.87
# Tests wait on their processes for much of the time, so two workers for each of two cores.
WORKERS ?= 4
PYTEST_FLAGS := -q -n $(WORKERS) --dist worksteal
# Each worker would compile the package and the tests anew.
unexport PYTHONDONTWRITEBYTECODE
# Python starts coverage in each process that has these. tests/support hands them to each run.
MEASURED := COVERAGE_PROCESS_START="$(CURDIR)/pyproject.toml" COVERAGE_FILE="$(CURDIR)/.coverage/data"
REPORT := COVERAGE_FILE=.coverage/data $(BIN)/coverage
QUICK_FLOOR := 82
OLDEST_GIT := 2.31.0
NEWEST_GIT := 2.56.0
# Each of these depends on how stray processes are found.
TESTS_OF_STRAYS := tests/process tests/observe/test_monitor.py \
	tests/attach/test_socket.py::test_a_process_of_the_run_is_refused_even_orphaned_and_with_no_environment \
	tests/engine/test_acp.py::test_an_interrupt_cancels_the_turn_and_leaves_no_process \
	$(addprefix tests/attach/test_detached.py::, \
		test_a_detached_run_is_followed_to_its_end_and_leaves_nothing_running \
		test_a_killed_run_is_shown_as_killed_and_its_socket_is_cleared_away) \
	$(addprefix tests/reliability/, \
		test_interrupts.py::test_a_signal_saves_the_state_and_ends_the_whole_tree \
		test_interrupts.py::test_a_kill_on_either_side_of_the_commit_costs_no_session \
		test_limits_and_hangs.py::test_a_hang_or_a_crash_fails_the_attempt \
		test_limits_and_hangs.py::test_a_lingering_cli_and_strays_that_hold_the_pty_delay_nothing) \
	"tests/scenarios/test_interrupts_in_every_mode.py::test_status_tells_a_live_run_from_a_killed_one_and_the_next_run_finishes[lanes]"

.PHONY: demo test test-scenarios test-toolchains test-agents test-like-macos test-lowest test-conda
.PHONY: test-forges coverage mutations lint bench bench-commands soak screenshot reference clean

demo: $(VENV)/.installed
	$(BIN)/tui-loop demo

# With COVERAGE=1, as in CI, it fails if the quick tests run too few of the package's lines.
test: $(VENV)/.installed-test
ifdef COVERAGE
	rm -rf .coverage && mkdir .coverage
	$(MEASURED) $(BIN)/pytest $(PYTEST_FLAGS) -m "not slow"
	$(REPORT) combine -q
	$(REPORT) report --format=total --fail-under=$(QUICK_FLOOR)
else
	$(BIN)/pytest $(PYTEST_FLAGS) -m "not slow"
endif

# Lists the lines that neither the quick nor the long tests run.
coverage: $(VENV)/.installed-test
	rm -rf .coverage && mkdir .coverage
	$(MEASURED) $(BIN)/pytest $(PYTEST_FLAGS)
	$(MEASURED) $(BIN)/pytest $(PYTEST_FLAGS) tests/scenarios
	$(REPORT) combine -q
	$(REPORT) report --show-missing

# Breaks each stage of the pipeline in a copy of the package, and requires that a test fails.
mutations: $(VENV)/.installed-test
	$(BIN)/python -m tests.support.mutations $(ONLY)

test-scenarios: $(VENV)/.installed-test
	$(BIN)/pytest $(PYTEST_FLAGS) -m slow
	$(BIN)/pytest $(PYTEST_FLAGS) tests/scenarios

test-toolchains: $(VENV)/.installed-test .toolchains/.installed \
		$(if $(shell command -v micromamba),.gits/.installed)
	$(BIN)/pytest $(PYTEST_FLAGS) tests/toolchains

test-agents: $(VENV)/.installed-test .agent-clis/.installed
	$(BIN)/python -m tests.support.offline $(BIN)/pytest $(PYTEST_FLAGS) tests/agents

test-forges: $(VENV)/.installed-test .forge-clis/.installed
	$(BIN)/python -m tests.support.offline $(BIN)/pytest $(PYTEST_FLAGS) tests/forges

# The tests of processes and interrupts, with the code that finds processes on macOS.
test-like-macos: $(VENV)/.installed-test
	PYTHONPATH="$(CURDIR)/tests/support/like_macos" $(BIN)/pytest $(PYTEST_FLAGS) $(TESTS_OF_STRAYS)

# Tests that use every library, each at the lowest version that pyproject.toml allows.
test-lowest: .lowest/.installed
	.lowest/bin/pytest -q -n 2 $$(sed 's/#.*//' tests/lowest.txt)

# conda-forge's Python is newer than most, and is built against an older C library.
test-conda: .conda/.installed
	.conda/venv/bin/tui-loop demo --no-tui </dev/null
	.conda/venv/bin/pytest -q -n 2 -m "not slow" tests/process tests/attach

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

reference: $(VENV)/.installed-test
	$(BIN)/python -m tests.support.reference

clean:
	rm -rf $(VENV) .bench .lowest .conda .gits .agent-clis .forge-clis .toolchains .coverage build *.egg-info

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
	.bench/bin/python -m pip install -q . pytest
	@touch $@

.lowest/.installed: pyproject.toml tests/support/lowest.py | .lowest/bin/python
	.lowest/bin/python tests/support/lowest.py test web > .lowest/versions.txt
	.lowest/bin/python -m pip install -q --no-compile -r .lowest/versions.txt -e .
	@touch $@

.conda/python/.installed: pyproject.toml
	rm -rf .conda
	micromamba create -q -y -p "$(CURDIR)/.conda/python" --override-channels -c conda-forge python
	@touch $@

.conda/.installed: .conda/python/.installed
	.conda/python/bin/python -m venv .conda/venv
	.conda/venv/bin/python -m pip install -q --no-compile -e '.[test]'
	@touch $@

.toolchains/.installed: Makefile
	npm install --prefix .toolchains --no-fund --no-audit --no-package-lock $(NODE_RUNNERS)
	@touch $@

.gits/.installed: Makefile
	micromamba create -q -y -p "$(CURDIR)/.gits/oldest" -c conda-forge git=$(OLDEST_GIT)
	micromamba create -q -y -p "$(CURDIR)/.gits/newest" -c conda-forge git=$(NEWEST_GIT)
	@touch $@

# The distribution's gh is only unpacked, and not installed on the machine.
.forge-clis/.installed: Makefile
	rm -rf .forge-clis
	mkdir .forge-clis
	cd .forge-clis && apt-get download -qq gh && dpkg -x gh_*.deb debian
	micromamba create -q -y -p "$(CURDIR)/.forge-clis/conda" --override-channels -c conda-forge $(FORGE_CLIS)
	@touch $@

.agent-clis/.installed: Makefile
	npm install --prefix .agent-clis --no-fund --no-audit --no-package-lock $(AGENT_CLIS)
	@touch $@
