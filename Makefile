PYTHON ?= python3
FUZZ_SECONDS ?= 180
BIN := .venv/bin

.PHONY: demo test test-apps test-live test-promptfoo test-release fuzz generated lint bench setup

demo: setup
	$(BIN)/oloproof run --config examples/starter/oloproof.yaml

test: setup
	$(BIN)/pytest -n auto --dist worksteal -q

test-apps: setup .apps/python/installed .apps/node/installed .apps/postgres/bin/initdb .apps/s3/bin/weed
	$(BIN)/pytest -n 2 --dist worksteal -q tests/apps

# uv installs these hundred packages several times faster than pip. Importing them once compiles
# only the modules that the applications use.
.apps/python/installed: tests/apps/requirements.txt tests/apps/constraints.txt | .venv/installed
	$(BIN)/python -m pip install --quiet --upgrade --target .apps/uv \
		--constraint tests/apps/constraints.txt uv
	$(BIN)/python -m venv --clear --without-pip .apps/python
	.apps/uv/bin/uv pip install --quiet --python .apps/python/bin/python \
		--constraint tests/apps/constraints.txt --requirement tests/apps/requirements.txt
	PYTHONDONTWRITEBYTECODE= .apps/python/bin/python -c \
		"import langchain_chroma, langchain_openai, openai.resources, pydantic_ai.models.openai, \
		agents, anthropic.resources, boto3, google.genai, llama_index.llms.openai"
	touch $@

.apps/node/installed: tests/apps/package.json
	mkdir -p .apps/node
	cp tests/apps/package.json .apps/node/
	cd .apps/node && npm install --no-package-lock --ignore-scripts --no-audit --no-fund
	touch $@

# Without micromamba, the tests that need a database server or an S3 server are skipped.
.apps/postgres/bin/initdb:
	if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix "$(CURDIR)/.apps/postgres" --channel conda-forge \
			postgresql=18 pgvector; \
	fi

.apps/s3/bin/weed:
	if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix "$(CURDIR)/.apps/s3" --channel conda-forge seaweedfs; \
	fi

test-live: setup
	tests/live/prepare.sh .live
	$(BIN)/pytest -m live -q -rP tests/live

# promptfoo needs Node 22.22 or later.
test-promptfoo: setup .apps/promptfoo/node_modules
	PATH="$(CURDIR)/.apps/promptfoo/node_modules/.bin:$(CURDIR)/$(BIN):$$PATH" \
		$(BIN)/pytest -n 2 -m oracle -q tests/promptfoo

.apps/promptfoo/node_modules:
	npm install --prefix .apps/promptfoo --ignore-scripts --no-audit --no-fund promptfoo@0.126.0

test-release: setup
	tests/release/install.sh $(CHECKS)

fuzz: setup
	$(BIN)/python -m pip install --quiet atheris
	for reader in expression template verdict dataset jinja model_call promptfoo pack; do \
		$(BIN)/python tests/properties/fuzz.py $$reader -max_total_time=$(FUZZ_SECONDS) || exit; \
	done

generated: setup
	$(BIN)/python -m docs.generate
	$(BIN)/python tests/release/public.py

bench: setup .bench/installed .apps/python/installed
	@missed=0; for part in "run.py --peer .bench/bin/python" repository.py calls.py no_calls.py watch.py intervals.py team.py page.py gateway.py cluster.py scale.py; do \
		$(BIN)/python benchmarks/$$part || missed=1; \
	done; exit $$missed

.bench/installed: benchmarks/requirements.txt
	$(PYTHON) -m venv .bench
	.bench/bin/python -m pip install --quiet --requirement benchmarks/requirements.txt
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests start hundreds of processes, so compile once even under PYTHONDONTWRITEBYTECODE.
setup: .venv/installed
	@$(BIN)/python -m compileall -q oloproof

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev,serve,dask,cache]"
	touch $@
