PYTHON ?= python3
PIP := $(if $(shell command -v uv),uv pip install --python .venv/bin/python,\
	.venv/bin/python -m pip install --disable-pip-version-check) --quiet -c constraints.txt
PYTEST_OPTIONS := -q -n 3 --dist worksteal
PYTEST := scripts/isolated pytest $(PYTEST_OPTIONS)
RESOLVE := .venv/bin/uv pip compile pyproject.toml --all-extras --only-binary :all: \
	--quiet --no-header --no-annotate
PYTHONS := 3.11.0 3.11.5 3.12.0 3.13.0 3.14.0
PLATFORMS := x86_64-manylinux_2_28 aarch64-manylinux_2_28 x86_64-apple-darwin aarch64-apple-darwin

.PHONY: demo quick coverage test lint pytest unprivileged bench install pins check-pins generated

demo: .venv/.local
	@PATH="$(CURDIR)/.venv/bin:$$PATH" scripts/demo

test: lint pytest unprivileged

# Three at once on two cores, as many tests spend their time waiting for a process.
pytest: install
	$(PYTEST)

# A sandbox works differently for root, so root runs the safety tests as an ordinary user too.
# In one process, since `make -j2` runs this beside the others.
unprivileged: install
ifeq ($(shell uname) $(shell id -u),Linux 0)
	.venv/bin/python scripts/unprivileged.py scripts/isolated pytest -q -p no:cacheprovider tests/safety
endif

quick: .venv/.all
	scripts/isolated pytest -q tests/definition tests/test_settings.py \
		$(addprefix tests/engine/test_,always.py flow.py loop.py odd_values.py)

# Each process writes a data file of its own. A process that a test kills writes none.
coverage: install
	.venv/bin/coverage erase
	scripts/isolated coverage run -m pytest $(PYTEST_OPTIONS) $(ONLY)
	.venv/bin/coverage combine --quiet
	.venv/bin/coverage report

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

# Pins every dependency, for all Pythons and platforms, and keeps each pin that still fits.
# To raise one: make pins UPGRADE=NAME
pins: | .venv/bin/uv
	$(RESOLVE) --universal --python-version $(firstword $(PYTHONS)) \
		$(addprefix --upgrade-package ,$(UPGRADE)) --output-file constraints.txt
	@$(MAKE) --no-print-directory check-pins

# Fails if, on any of these Pythons and platforms, a package has no wheel or no pin.
check-pins: | .venv/bin/uv
	@for python in $(PYTHONS); do for platform in $(PLATFORMS); do \
		echo "Python $$python on $$platform"; \
		$(RESOLVE) -c constraints.txt --python-version $$python --python-platform $$platform \
			--output-file .venv/resolved.txt || exit; \
		if cut -d ' ' -f 1 constraints.txt | grep -vxFf /dev/stdin .venv/resolved.txt; then \
			echo "These have no pin. Run: make pins"; exit 1; fi; \
	done; done

# The compiler for the TypeScript sample. Without Node, its test is skipped.
tests/node/node_modules: tests/node/package.json
	@if command -v npm >/dev/null; then \
		npm install --prefix tests/node --no-package-lock --no-audit --no-fund && touch $@; fi

.venv/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tallyrun needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/bin/uv: | .venv/bin/python
	$(PIP) uv

.venv/.local: pyproject.toml constraints.txt | .venv/bin/python
	@echo "Installing tallyrun into .venv"
	@$(PIP) -e '.[local,documents]'
	@touch $@

.venv/.all: pyproject.toml constraints.txt | .venv/bin/python
	$(PIP) -e '.[all,dev]'
	@touch $@ .venv/.local

# What the benchmarks compare with stays out of our own environment.
.cache/baselines/.done: bench/baselines/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@
