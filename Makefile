PYTHON ?= python3
PORT ?= 8000
UV ?= uv
BENCH ?= case_list curating intake pacs burned_in viewer quick_grading judging accuracy intervals sampling results release peer peer_commands load scale
STRESS ?= kills full_disk limits api_fuzzing
ROOM_TESTS ?= room* disputes quick_grading viewer boxes marks leaving stale_room reformats workstation baseline draft_queue whole_job

BIN := .venv/bin
STAMPS := .venv/stamps
# Python compiles what it comes to import, which is a small part of what is installed.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
# One more than CI has cores: the browser tests spend much of their time waiting.
PARALLEL := --numprocesses 3 --dist worksteal
COMPILE := $(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

# The tests start many processes, and each would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo test firefox lint bench stress screenshots lock chromium
# Two pips must not write to one environment at once.
.NOTPARALLEL:

help:
	@echo "make demo   Start the site with a synthetic project (PORT=$(PORT))"
	@echo "make test   Run the tests, and the core ones again on PostgreSQL (ARGS go to pytest)"
	@echo "make firefox Run the reading room's tests in the Firefox on PATH (ARGS go to pytest)"
	@echo "make lint   Check style, types, layers, migrations and the API's schema"
	@echo "make bench  Measure speed and memory against their targets (BENCH='$(BENCH)')"
	@echo "make stress Kill, fill and fuzz a site on loopback, and run the lengthy tests (STRESS='$(STRESS)')"
	@echo "make screenshots  Retake the pictures in docs/images from the demo"
	@echo "make lock   Update requirements/ from pyproject.toml (needs uv)"

demo: $(STAMPS)/runtime $(STAMPS)/project
	@exec $(BIN)/workup up --demo --port $(PORT)

test: $(STAMPS)/dev $(STAMPS)/project chromium
	$(BIN)/python -m pytest $(PARALLEL) $(ARGS)
	$(BIN)/python -m tests.on_postgresql $(PARALLEL) $(ARGS)

firefox: $(STAMPS)/dev $(STAMPS)/project $(STAMPS)/firefox-driver
	WORKUP_TEST_BROWSER=firefox PYTHONPATH=$(abspath .venv/firefox-driver) \
	  $(BIN)/python -m pytest $(ROOM_TESTS:%=tests/browser/test_%.py) $(ARGS)

lint: $(STAMPS)/dev $(STAMPS)/project
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	WORKUP_HOME="$$(mktemp -d)" && export WORKUP_HOME && trap 'rm -rf "$$WORKUP_HOME"' EXIT && \
	  $(BIN)/workup makemigrations --check --dry-run && \
	  $(BIN)/workup spectacular --validate --fail-on-warn --file "$$WORKUP_HOME/schema.yaml"

bench: $(STAMPS)/dev $(STAMPS)/project chromium
	@missed=0; for name in $(BENCH); do $(BIN)/python -m bench.$$name $(ARGS) || missed=1; done; exit $$missed

stress: $(STAMPS)/dev $(STAMPS)/project
	@failed=0; for name in $(STRESS); do $(BIN)/python -m bench.$$name || failed=1; done; \
	  export WORKUP_TEST_EVERY_CASE=1; WORKUP_TEST_FUZZ_ROUNDS=500 $(MAKE) test ARGS=tests/test_fuzzing.py || failed=1; \
	  $(BIN)/python -m pytest $(PARALLEL) -m lengthy || failed=1; \
	  $(BIN)/python -m tests.on_postgresql $(PARALLEL) || failed=1; exit $$failed

screenshots: $(STAMPS)/dev $(STAMPS)/project chromium
	$(BIN)/python -m bench.screenshots

lock:
	$(COMPILE) pyproject.toml --output-file requirements/runtime.txt
	$(COMPILE) pyproject.toml --extra server --constraint requirements/runtime.txt --output-file requirements/server.txt
	$(COMPILE) pyproject.toml --extra server --group dev --constraint requirements/server.txt --output-file requirements/dev.txt
	echo potato-annotation==2.12.1 | $(COMPILE) - --output-file bench/potato.txt

# Playwright downloads nothing if it has its browser already.
chromium: $(STAMPS)/dev
	@{ command -v chromium-headless-shell || command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null || \
	  $(BIN)/python -m playwright install chromium || \
	  { echo "The browser tests need Chromium, and none could be downloaded. Put one on PATH." >&2; exit 1; }

# Later Playwrights begin with emulation.setMediaFeaturesOverride, a command that Firefox 157 does not have.
$(STAMPS)/firefox-driver: $(STAMPS)/venv
	$(INSTALL) --upgrade --target .venv/firefox-driver playwright==1.64.1
	@touch $@

$(STAMPS)/venv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || \
	  { echo "Workup needs Python 3.11 or newer, and $(PYTHON) is older or missing." \
	    "Name another, as in: make demo PYTHON=python3.12" >&2; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@mkdir -p $(STAMPS) && touch $@

$(STAMPS)/runtime $(STAMPS)/dev: $(STAMPS)/%: requirements/%.txt $(STAMPS)/venv
	$(INSTALL) --no-deps --requirement $<
	@touch $@

$(STAMPS)/project: pyproject.toml $(STAMPS)/venv
	$(INSTALL) --no-deps --editable .
	@touch $@
