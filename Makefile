# Every target sets up what it needs in .venv. Rust and Python 3.11 or later must be installed.

PYTHON ?= python3
VENV := $(CURDIR)/.venv
BIN := $(VENV)/bin
OLDEST := $(VENV)/oldest
OLDEST_TESTS := $(addprefix tests/data/sources/test_,inputs.py streams.py generated_arrays.py) \
	$(addprefix tests/estimators/test_,estimator_answers.py *sklearn*.py) \
	tests/data/columns/test_columns.py tests/backends/blackbox/test_oracle_inputs.py
WORKLOADS ?= benches/data
FUZZ_SECONDS ?= 600
# Cargo has no time limit of its own, and macOS has no `timeout`.
WITHIN_TEN_MINUTES := $(BIN)/python -c \
	'import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:], timeout=600))'
export VIRTUAL_ENV := $(VENV)
export PYO3_PYTHON := $(BIN)/python

.PHONY: build demo test test-oldest test-platforms lint docs check-packages bench fuzz

# Dependency groups need pip 25.1.
$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet "pip>=25.1" "maturin>=1.9.4,<2"
	touch $@

$(VENV)/.group-%: $(VENV)/.base
	$(BIN)/pip install --quiet --group $*
	touch $@

build: $(VENV)/.base
	$(BIN)/maturin develop --release --quiet

demo: build
	$(BIN)/python examples/unicode_categories.py

test: build $(VENV)/.group-test
	cargo test --quiet --no-run
	$(WITHIN_TEN_MINUTES) cargo test --quiet
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadfile

# The core is built for the stable ABI and for any numpy, so the one in python/ serves here too.
test-oldest: build $(OLDEST)/.installed
	PYTHONPATH=python $(OLDEST)/bin/pytest --quiet $(OLDEST_TESTS)

# The script says which compilers it needs.
test-platforms: $(VENV)/.base
	bash .ci/test-platforms $(CARGO_FLAGS)

$(OLDEST)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/pip install --quiet "pip>=25.1"
	$(OLDEST)/bin/pip install --quiet --group oldest
	touch $@

lint: build $(VENV)/.group-test $(VENV)/.group-lint
	cargo fmt --check
	rustfmt --check --edition 2024 tests/fuzz/targets/*.rs
	! grep -rE 'Reduction::[A-Z*{]' src --exclude-dir reductions --exclude-dir options --exclude-dir format
	cargo clippy --quiet --all-targets --features python -- --deny warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml leveret._core

# A warning, such as a broken link, is an error.
docs: build $(VENV)/.group-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --keep-going --fresh-env docs target/docs

check-packages: $(VENV)/.base
	PYTHON=$(PYTHON) bash .ci/check-packages

bench: build $(VENV)/.group-test $(VENV)/.group-bench
	$(BIN)/python benches/run.py $(WORKLOADS) $(if $(DATA),--data $(DATA)) $(BENCH)

# Needs cargo-fuzz. RUSTC_BOOTSTRAP lets stable Rust build with the address sanitizer.
# Leaks are not sought after each input, since a thread that is just ending looks like one.
fuzz:
	FUZZ_CORPUS=tests/fuzz/corpus cargo test --quiet --test fuzz_seeded
	for target in $(basename $(notdir $(wildcard tests/fuzz/targets/*.rs))); do \
		RUSTC_BOOTSTRAP=1 cargo fuzz run --fuzz-dir tests/fuzz --codegen-units 16 $$target -- \
			-max_total_time=$(FUZZ_SECONDS) -detect_leaks=0 || exit; \
	done
