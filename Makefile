# The first Python on the path for which every dependency has wheels.
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))
FOUND = $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c '$(SUPPORTED)' 2>/dev/null && echo $$name && break; done)
PYTHON ?= $(or $(FOUND),$(error found no Python from 3.11 to 3.14; install one, or give PYTHON=PATH))
BIN := .venv/bin
LOCKED := --quiet --disable-pip-version-check --constraint requirements.lock
OXLINT_VERSION := 1.97.0

.PHONY: run test lint baseline peers lock clean

# The demo. On your own file: make run VIDEO=clip.mp4 BOX=x,y,w,h
# The shell reads VIDEO and BOX from the environment, so that any file name is safe.
override VIDEO := $(value VIDEO)
export VIDEO BOX
run: .venv/.installed
	@$(BIN)/flocktrack models install || echo "Going on without the weights: auto is classic."
	@$(BIN)/flocktrack demo $${BOX:+--box="$$BOX"} $${VIDEO:+-- "$$VIDEO"}

# WEIGHTS=DIR takes the weights from a folder, and downloads nothing.
test: .venv/.installed-dev
	@scripts/install-test-servers
	@$(BIN)/flocktrack models install $${WEIGHTS:+--from "$$WEIGHTS"} || echo "The tests that need the weights will skip."
	$(BIN)/python -c "from flocktrack_toolkit.cli.compiling import warm_up; warm_up()"
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes oxlint@$(OXLINT_VERSION) --deny-warnings service

# OpenCV's trackers come in a package that also provides cv2, so benchmarks get their own environment.
peers:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install $(LOCKED) --editable '.[redis,train]' psutil matplotlib
	.venv-peers/bin/pip uninstall --quiet --yes opencv-python-headless
	.venv-peers/bin/pip install $(LOCKED) --force-reinstall --no-deps 'opencv-contrib-python-headless==5.1.*'

baseline: .venv/.installed-dev
	$(BIN)/python -m tests.toolkit.baseline

lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate \
		--quiet --output-file requirements.lock

clean:
	rm -rf .venv .venv-peers .venv-adapters flocktrack-demo

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing flocktrack into .venv, which takes about a minute."
	@$(BIN)/pip install $(LOCKED) --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install $(LOCKED) --editable '.[dev]'
	@touch $@ .venv/.installed
