PYTHON ?= python3
PIP := $(if $(shell command -v uv),uv pip install --python .venv/bin/python,\
	.venv/bin/python -m pip install --disable-pip-version-check) --quiet -c constraints.txt

.PHONY: demo test lint pytest bench install pins generated

demo: .venv/.local
	@PATH="$(CURDIR)/.venv/bin:$$PATH" scripts/demo

test: lint pytest

# Three at once on two cores, as many tests spend their time waiting for a process.
pytest: install
	scripts/isolated pytest -q -n 3 --dist worksteal

lint: install
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: install .cache/baselines/.done
	scripts/isolated python -m bench $(ONLY)

install: .venv/.all tests/node/node_modules

# Writes anew what follows from the code. A test fails when these are out of date.
generated: install
	.venv/bin/python scripts/reference.py > docs/reference.md
	.venv/bin/tallyrun schema > schema/pipeline.json

# Writes the versions that are installed now as the pinned ones.
pins:
	.venv/bin/python -m pip list --format freeze --exclude-editable --exclude pip \
		--exclude setuptools > constraints.txt

# The compiler for the TypeScript sample. Without Node, its test is skipped.
tests/node/node_modules: tests/node/package.json
	@if command -v npm >/dev/null; then \
		npm install --prefix tests/node --no-package-lock --no-audit --no-fund && touch $@; fi

.venv/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tallyrun needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv

.venv/.local: pyproject.toml constraints.txt | .venv/bin/python
	@echo "Installing tallyrun into .venv"
	@$(PIP) -e '.[local]'
	@touch $@

.venv/.all: pyproject.toml constraints.txt | .venv/bin/python
	$(PIP) -e '.[all,dev]'
	@touch $@ .venv/.local

# What the benchmarks compare with stays out of our own environment.
.cache/baselines/.done: bench/baselines/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@
