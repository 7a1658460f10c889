PYTHON ?= $(shell command -v python3.11 || command -v python3)
ARGS ?= check

NATIVE := $(shell find native -type f) hatch_build.py
UNIT_TESTS := model stats mitigations store importers analysis results history
# Guests need Linux, so the check of the types for Windows leaves their package out.
WITHOUT_GUESTS := --exclude /guests/ --follow-imports silent
# This is pytest's exit code if no test has the markers that were asked for.
NO_TESTS := 5

.PHONY: help run test test-unit test-smoke test-long lint bench dist clean

help:
	@echo "make run        Set everything up, and run patchcost check (or ARGS='...')."
	@echo "make test       Set everything up, and run the tests."
	@echo "make test-unit  Run the tests that need no outside tool, in under a minute."
	@echo "make test-smoke Run the guides, and one test each of guests, a sweep, Wine and kills."
	@echo "make test-long  Run all the other tests of emulated platforms, and of stress."
	@echo "make lint       Run ruff and mypy, check the layers, and build the C strictly."
	@echo "make bench      Measure the figures of docs/benchmarks.md, on an idle machine."
	@echo "make dist       Build the sdist, and a wheel for each platform, in dist/."
	@echo "make clean      Remove what the other targets made."

.venv/bin/python:
	$(PYTHON) -m venv .venv

# Installing compiles the native core.
.venv/installed: pyproject.toml $(NATIVE) | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable .
	@touch $@

.venv/dev-installed: pyproject.toml | .venv/installed
	.venv/bin/python -m pip install --quiet --editable '.[dev]'
	@touch $@

run: .venv/installed
	@.venv/bin/patchcost $(ARGS)

test: .venv/installed .venv/dev-installed
	.venv/bin/python -m pytest -n 2 -m 'not alone and not long'
	.venv/bin/python -m pytest -m 'alone and not long'

test-unit: .venv/installed .venv/dev-installed
	.venv/bin/python -m pytest -n 2 -m 'not alone and not long' $(addprefix tests/,$(UNIT_TESTS))

test-smoke: .venv/installed .venv/dev-installed
	.venv/bin/python -m pytest -n 2 -m 'long and smoke and not alone'
	.venv/bin/python -m pytest -m 'long and smoke and alone'

# A few of these tests take many minutes, so an idle worker takes over the other's queue.
test-long: .venv/installed .venv/dev-installed
	.venv/bin/python -m pytest -n 2 --dist worksteal -m 'long and not smoke and not alone'
	.venv/bin/python -m pytest -m 'long and not smoke and alone' || test $$? = $(NO_TESTS)

lint: .venv/installed .venv/dev-installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/mypy --platform win32 $(WITHOUT_GUESTS)
	.venv/bin/lint-imports
	PATCHCOST_WERROR=1 .venv/bin/python hatch_build.py

bench: .venv/installed .venv/dev-installed
	set -e; for script in benchmarks/bench_*.py; do .venv/bin/python $$script; done

dist: .venv/dev-installed
	rm -rf dist
	.venv/bin/python -m build --no-isolation --sdist
	.venv/bin/python hatch_build.py wheels dist

clean:
	rm -rf .venv dist src/patchcost/core/bin
