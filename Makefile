PYTHON ?= python3
# gensim has wheels for Python 3.11 to 3.13 only. If PYTHON is another, uv finds or downloads one of those.
SUITABLE_PYTHON = $(shell $(PYTHON) -c \
	'import sys; print(sys.executable if (3, 11) <= sys.version_info < (3, 14) else ">=3.11,<3.14")')

BIN := .venv/bin
TOOLS := .venv/tools
LOG := .venv/setup.log
PACKAGES := --constraint constraints.txt --editable '.[dev]'
fail = { echo "$(1) (details: $(LOG))." >&2; exit 1; }

.PHONY: setup run quick test lint bench figures constraints

setup: .venv/compiled

run: setup
	@exec $(BIN)/locpromo up --demo

quick: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m quick tests/apps tests/web tests/docs

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/djlint templates
	$(BIN)/mypy
	$(BIN)/lint-imports

# pynetim is built from source, with a C++20 compiler. ARGS is as for `python -m benchmarks --help`.
bench: setup
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable '.[dev,bench]'
	@$(BIN)/python -m benchmarks $(ARGS)

# ARGS may name evaluations to take in first: see docs/figures/README.md.
figures: .venv/installed
	@$(BIN)/python -m benchmarks.figures $(ARGS)

# Keeps the versions that are pinned already. Delete the file first to move to the newest.
constraints: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--quiet --no-header --no-annotate --output-file constraints.txt

.venv/compiled: .venv/installed
	@echo "Compiling the models' code, once..." >&2
	@# uv leaves bytecode to the first import, which may not be allowed to keep it.
	@$(BIN)/python -m compileall -qq -j 0 apps locpromo .venv/lib >/dev/null 2>&1 || true
	@$(BIN)/locpromo compile
	@touch $@

# uv is many times as fast, but only pip knows of a mirror or a certificate that is set in pip.conf.
.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing locpromo and its libraries in .venv..." >&2
	@{ $(BIN)/uv pip install --python $(BIN)/python pip $(PACKAGES) \
		|| PIP_RETRIES=1 PYTHONPATH=$(TOOLS) $(BIN)/python -m pip install $(PACKAGES); } >$(LOG) 2>&1 \
		|| if grep -Eq 'matching platform tag|for the current platform|Failed to build' $(LOG); \
			then $(call fail,A Python library has no ready build for $$(uname -sm) and could not be built here); \
			else $(call fail,Could not download and install the Python libraries: check the connection and try again); fi
	@touch $@

$(BIN)/uv: | $(TOOLS)/bin/uv
	@test -x $(BIN)/python || $(TOOLS)/bin/uv venv --allow-existing --python '$(SUITABLE_PYTHON)' .venv >$(LOG) 2>&1 \
		|| $(call fail,locpromo needs Python 3.11 to 3.13 and could neither find nor download one: install it and try again)
	@test -x $@ || ln -sf ../tools/bin/uv $@

# Debian's Python comes with neither pip nor ensurepip, but any user may download Debian's wheel of pip.
$(TOOLS)/bin/uv:
	@mkdir -p $(TOOLS)
	@{ if $(PYTHON) -m pip --version; then pip="$(PYTHON) -m pip"; \
		elif $(PYTHON) -m venv $(TOOLS)/seed; then pip="$(TOOLS)/seed/bin/python -m pip"; \
		else (cd $(TOOLS) && apt-get download python3-pip-whl && dpkg -x python3-pip-whl*.deb debian) \
			&& pip="$(PYTHON) $$(echo $(TOOLS)/debian/usr/share/python-wheels/pip-*.whl)/pip"; \
		fi; } >$(LOG) 2>&1 || $(call fail,Set-up needs $(PYTHON) with pip or venv: install one of them and try again); \
	$$pip install --upgrade --target $(TOOLS) pip uv >>$(LOG) 2>&1 \
		|| $(call fail,Could not download the installer: check the connection and try again)
