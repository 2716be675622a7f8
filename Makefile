PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip --disable-pip-version-check install --quiet
# As root, no sudo is needed, and there may be none.
SUDO := $(shell [ "$$(id -u)" = 0 ] || echo sudo)

.PHONY: serve install test check servers benchmarks lock

serve: install
	$(BIN)/nextact serve

install: .venv/installed

test: .venv/dev-installed servers
	$(BIN)/pytest -n 2 --dist loadscope $(ARGS)

check: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests start their own PostgreSQL, Redis and Chromium.
servers:
	@missing=; \
	command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 \
		|| missing="$$missing postgresql"; \
	command -v redis-server >/dev/null || missing="$$missing redis-server"; \
	command -v chromium >/dev/null || missing="$$missing chromium"; \
	[ -z "$$missing" ] && exit; \
	command -v apt-get >/dev/null || { echo "Put these on the PATH first:$$missing"; exit 1; }; \
	$(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq --no-install-recommends $$missing >/dev/null

benchmarks: .venv/dev-installed
	$(PIP) --constraint requirements.lock --editable '.[benchmarks]'

# Pins the newest releases that pyproject.toml allows. torch pins its own GPU libraries.
lock:
	rm -rf .venv-lock && $(PYTHON) -m venv .venv-lock
	.venv-lock/bin/pip install --quiet --editable '.[dev,transformer,benchmarks]'
	.venv-lock/bin/pip list --format freeze --exclude-editable --exclude pip \
		| sed -E 's/\+cpu$$//; /^(cuda-|nvidia-|triton=)/d' > requirements.lock
	rm -rf .venv-lock

.venv/installed: pyproject.toml requirements.lock
	@echo "Installing into .venv. This takes a minute or two, once."
	$(PYTHON) -m venv .venv
	$(PIP) --constraint requirements.lock --editable . --editable client
	$(BIN)/python -m compileall -q service models storage
	$(BIN)/python -c 'from nextact_models.policy.builtin import load_starter; load_starter().head'
	touch $@

.venv/dev-installed: .venv/installed
	$(PIP) --constraint requirements.lock --editable '.[dev,transformer]'
	touch $@
