# Each target does its own set-up, in .venv and .cache. It needs Python 3.11+ and nothing else,
# but for `live` and `workflows`, which need micromamba, and `browser`, which needs Chromium.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
SOURCES := $(shell find jsonguard -name '*.py') pyproject.toml setup.py

# The compiled package lives in .venv, never in the tree, so a stale build cannot hide an edit.
# PYTHONPATH=$(CURDIR) runs the tree itself, interpreted.
INSTALLED := .venv/installed

.PHONY: demo test test-interpreted lint frameworks browser live installs workflows bench accuracy runaways fuzz clean

demo: $(INSTALLED)
	@$(BIN)/python examples/replay.py

test: $(INSTALLED) .venv/group-test
	$(BIN)/pytest -q

test-interpreted: $(INSTALLED) .venv/group-test
	PYTHONPATH="$(CURDIR)" JSONGUARD_EXPECT=interpreted $(BIN)/pytest -q

lint: $(INSTALLED) .venv/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict jsonguard
	$(BIN)/lint-imports

live: $(INSTALLED) .venv/group-test .cache/llama .cache/smollm2-135m.gguf
	$(BIN)/pytest -q tests/live/test_llama.py

frameworks: $(INSTALLED) .venv/group-frameworks
	$(BIN)/pytest -q tests/frameworks/test_recipes.py

browser: $(INSTALLED) .venv/group-browser
	$(BIN)/pytest -q tests/browser/test_page_in_chromium.py

installs: .venv/group-installs
	$(BIN)/pytest -q tests/installs/test_installs.py -k "$(ONLY)"

workflows: .cache/actionlint
	.cache/actionlint/bin/actionlint

bench: $(INSTALLED) .venv/group-bench
	$(BIN)/pytest -q benchmarks --benchmark-quiet --benchmark-json=.benchmarks/run.json
	$(BIN)/python benchmarks/report.py .benchmarks/run.json

accuracy: $(INSTALLED) .venv/group-bench
	$(BIN)/python benchmarks/accuracy.py

runaways: $(INSTALLED)
	$(BIN)/python benchmarks/runaways.py

SECONDS_EACH ?= 300
fuzz: $(INSTALLED) .venv/group-fuzz
	for target in valid chunking wire text_calls reshaping seams; do \
		PYTHONPATH="$(CURDIR)" $(BIN)/python fuzz/run.py $$target -max_total_time=$(SECONDS_EACH) || exit; \
	done

clean:
	rm -rf .venv .cache .benchmarks build *.egg-info

.venv/ready:
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=25.1'
	@mkdir -p .benchmarks .cache && touch $@

$(INSTALLED): .venv/ready $(SOURCES)
	@echo "Installing jsonguard; compiling takes about a minute."
	@rm -rf build
	$(PIP) .
	@rm -rf build jsonguard.egg-info && touch $@

.venv/group-%: .venv/ready pyproject.toml
	$(PIP) --group $*
	@touch $@

.cache/llama:
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" -c conda-forge 'llama.cpp=*=cpu*'

.cache/actionlint:
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" -c conda-forge actionlint

.cache/smollm2-135m.gguf: | .venv/group-live
	$(BIN)/python tests/live/make_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct $@.part
	mv $@.part $@
