# Each target does its own set-up, in .venv and .cache. It needs Python 3.11+ and nothing else,
# but for `frameworks`, `live` and `workflows`, which need micromamba, and `browser`, for Chromium.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
SOURCES := $(shell find jsonguard -name '*.py') pyproject.toml setup.py

# The compiled package lives in .venv, never in the tree, so a stale build cannot hide an edit.
# PYTHONPATH=$(CURDIR) runs the tree itself, interpreted.
INSTALLED := $(VENV)/installed
DEPENDENCIES := $(VENV)/dependencies

.PHONY: demo test test-interpreted test-lowest lint types frameworks browser live installs workflows bench bench-proxy accuracy runaways fuzz clean

# Compiling takes minutes, so on a fresh clone the demo runs from the tree.
ifeq ($(wildcard $(INSTALLED)),)
demo: $(VENV)/group-demo
	@PYTHONPATH="$(CURDIR)" $(BIN)/python examples/replay.py
else
demo: $(INSTALLED)
	@$(BIN)/python examples/replay.py
endif

test: $(INSTALLED) $(VENV)/group-test
	$(BIN)/pytest -q -n auto --dist loadfile --maxprocesses 4

test-interpreted: $(DEPENDENCIES) $(VENV)/group-test
	PYTHONPATH="$(CURDIR)" JSONGUARD_EXPECT=interpreted $(BIN)/pytest -q -n auto --dist loadfile --maxprocesses 4

test-lowest: .cache/lowest.txt
	PIP_CONSTRAINT="$(CURDIR)/$<" $(MAKE) test-interpreted VENV=.cache/venv-lowest

lint: $(DEPENDENCIES) $(VENV)/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict jsonguard
	@# Its stub hides this file from the run above.
	$(BIN)/mypy --strict --follow-imports=silent jsonguard/parser.py
	$(BIN)/lint-imports

types: $(DEPENDENCIES) $(VENV)/group-types
	PYTHONPATH="$(CURDIR)" $(BIN)/pytest -q tests/types/test_types.py

live: $(INSTALLED) $(VENV)/group-test .cache/llama .cache/smollm2-135m.gguf
	$(BIN)/pytest -q tests/live/test_*.py

frameworks: $(INSTALLED) $(VENV)/group-frameworks .cache/node/node_modules/openai
	$(BIN)/pytest -q tests/frameworks/test_*.py

browser: $(INSTALLED) $(VENV)/group-browser
	$(BIN)/pytest -q tests/browser/test_page_in_chromium.py

installs: $(VENV)/group-installs
	$(BIN)/pytest -q tests/installs/test_installs.py -k "$(ONLY)"

workflows: .cache/actionlint
	.cache/actionlint/bin/actionlint

bench: $(INSTALLED) $(VENV)/group-bench
	$(BIN)/pytest -q benchmarks --benchmark-quiet --benchmark-json=.benchmarks/run.json
	$(BIN)/python benchmarks/report.py .benchmarks/run.json

bench-proxy: $(INSTALLED) $(VENV)/group-bench
	$(BIN)/python benchmarks/arrivals.py
	$(BIN)/python benchmarks/proxy_load.py

accuracy: $(INSTALLED) $(VENV)/group-bench
	$(BIN)/python benchmarks/accuracy.py

runaways: $(INSTALLED)
	$(BIN)/python benchmarks/runaways.py

SECONDS_EACH ?= 300
fuzz: $(DEPENDENCIES) $(VENV)/group-fuzz
	for target in valid chunking wire text_calls reshaping seams relay; do \
		PYTHONPATH="$(CURDIR)" $(BIN)/python fuzz/run.py $$target -max_total_time=$(SECONDS_EACH) || exit; \
	done

clean:
	rm -rf .venv .cache .benchmarks build *.egg-info

$(VENV)/ready:
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'pip>=25.1'
	@mkdir -p .benchmarks .cache && touch $@

$(INSTALLED): $(VENV)/ready $(SOURCES)
	@echo "Installing jsonguard; compiling takes a few minutes."
	@rm -rf build
	$(PIP) .
	@rm -rf build jsonguard.egg-info && touch $@ $(DEPENDENCIES)

# This installs the package uncompiled, to get its dependencies and its command.
$(DEPENDENCIES): $(VENV)/ready pyproject.toml
	JSONGUARD_COMPILE=no $(PIP) .
	@rm -rf build jsonguard.egg-info $(INSTALLED) && touch $@

$(VENV)/group-%: $(VENV)/ready pyproject.toml
	$(PIP) --group $*
	@touch $@

# Pins each dependency, and those of the extras, to the lowest version that we declare.
.cache/lowest.txt: pyproject.toml
	@mkdir -p .cache
	$(PYTHON) tests/support/lowest_versions.py > $@

.cache/llama:
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" -c conda-forge 'llama.cpp=*=cpu*'

.cache/python3.14:
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" -c conda-forge 'python=3.14.*=*cp314'

.cache/node/bin/node:
	micromamba create --quiet --yes --prefix "$(CURDIR)/.cache/node" -c conda-forge 'nodejs=22'

.cache/node/node_modules/openai: | .cache/node/bin/node
	PATH="$(CURDIR)/.cache/node/bin:$$PATH" npm install --prefix .cache/node --no-save \
		--no-package-lock --no-audit --no-fund --no-update-notifier --loglevel=error openai

.cache/actionlint:
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" -c conda-forge actionlint

.cache/smollm2-135m.gguf: | $(VENV)/group-live
	$(BIN)/python tests/live/make_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct $@.part
	mv $@.part $@
