PYTHON ?= python3
VENV := .venv
READY := $(VENV)/.ready
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
export CDK_DISABLE_CLI_TELEMETRY := true
export PIP_DISABLE_PIP_VERSION_CHECK := 1
export UV_SYSTEM_CERTS := 1

# The CDK CLI looks for credentials even to synthesize. Only `make smoke` needs any.
OFFLINE := env $(addprefix -u ,$(filter AWS_%,$(.VARIABLES))) AWS_EC2_METADATA_DISABLED=true \
	AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null

.PHONY: synth test drill smoke lint format snapshots docs bench lock

synth: $(READY) ## Write the templates to cdk.out. Settings go in ARGS="-c seawall:NAME=VALUE".
	$(OFFLINE) $(VENV)/bin/cdk synth --quiet --no-notices $(ARGS)

# Without bytecode, each worker and each command that a test starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

test: $(READY) ## Run every test, drills included.
	$(OFFLINE) $(VENV)/bin/pytest --numprocesses 2 --dist worksteal $(ARGS)

drill: $(READY) ## Rehearse the outages and print their timelines.
	$(OFFLINE) $(VENV)/bin/pytest tests/drills --timeline $(ARGS)

smoke: $(READY) ## Break the deployed sandbox on purpose, and time its recovery.
	$(VENV)/bin/python -m smoke $(ARGS)

lint: $(READY)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

format: $(READY)
	$(VENV)/bin/ruff check --fix --select I
	$(VENV)/bin/ruff format

snapshots: $(READY) ## Accept the templates as they are now.
	$(VENV)/bin/pytest tests/stacks/test_snapshots.py --snapshot-update

docs: $(READY) ## Write the pages that come from the code.
	$(VENV)/bin/python -m docs.api.generate
	$(VENV)/bin/python -m docs.generators.audit_rules > docs/audit-rules.md
	$(VENV)/bin/python -m docs.generators.coverage > docs/coverage.md

bench: $(READY) ## Measure each feature beside its peers.
	$(VENV)/bin/pip install --quiet $(addprefix -r ,$(wildcard benchmarks/requirements-*.txt))
	$(OFFLINE) $(VENV)/bin/python -m benchmarks $(ARGS)

lock: $(READY) ## Pin what pyproject.toml asks for. Upgrade with ARGS=--upgrade.
	echo '-e .[all]' | $(VENV)/bin/uv pip compile - --group dev --universal --python-version 3.11 \
		--quiet --no-annotate --no-header --output-file requirements.txt $(ARGS)

$(READY): requirements.txt package-lock.json
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Seawall needs Python 3.11 or later. Name one with PYTHON=python3.13")'
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet $$(grep '^uv==' requirements.txt)
	$(VENV)/bin/uv pip install --quiet --python $(VENV) --compile-bytecode -r requirements.txt
	npm ci --silent --no-audit --no-fund
	ln -sf ../../node_modules/.bin/cdk $(VENV)/bin/cdk
	touch $@
