# Each target sets up what it needs in .venv, and rebuilds the kernel if cpp/ has changed.
PYTHON ?= python3
WERROR ?= OFF
TESTS ?=
PLATFORMS_DIR ?= build/platforms

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
# The build tools stay in .venv, so that a second build compiles only what has changed.
BUILD := $(INSTALL) --no-build-isolation --config-settings=cmake.define.COVEY_WERROR=$(WERROR)
# The folders are listed too, since removing a file changes only its folder.
BUILD_INPUTS := CMakeLists.txt $(shell find cpp) $(shell find src -name __init__.py)
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses=auto --maxprocesses=8 --dist=loadgroup
# For the sanitizers. The processes that test_process.py starts would load the ordinary kernel.
KERNEL_TESTS := tests/kernel --ignore=tests/kernel/test_process.py
CALLERS_TESTS := tests/trees tests/resampling tests/data/test_shard.py tests/dask/test_shards.py \
    tests/inference/test_named.py tests/inference/test_metrics.py \
    tests/store/test_model_file.py::test_forged_files_are_refused_or_do_not_crash \
    tests/data/files/test_reader.py::test_any_text_gives_a_table_or_a_value_error \
    tests/data/files/test_parquet.py::test_a_damaged_file_is_refused_or_has_all_its_rows
PLATFORMS := oldest newest clang arm windows macos
PLATFORM_CHECKS := $(addprefix check-,$(PLATFORMS))
SITE_PACKAGES = $(shell $(BIN)/python -c 'import site; print(site.getsitepackages()[0])')

# Ninja chooses its own number of jobs, and complains of make's.
unexport MAKEFLAGS

.PHONY: demo test test-long lint format docs check-packages check-serving clean
.PHONY: check-platforms $(PLATFORM_CHECKS)
.PHONY: sanitize sanitize-kernel sanitize-callers sanitized-build

demo: .venv/built
	$(BIN)/covey fit examples/penguins.csv --target body_mass_g

test: .venv/dev-tools
	$(PYTEST) $(TESTS)

test-long: sanitize
	COVEY_LONG=1 $(PYTEST) $(TESTS)

lint: .venv/dev-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: .venv/dev-tools
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	find cpp -type f -name '*.[ch]pp' -exec $(BIN)/clang-format -i {} +

docs: .venv/dev-tools
	NO_MKDOCS_2_WARNING=1 PATH="$(CURDIR)/$(BIN):$$PATH" mkdocs build
	@echo "The manual is at build/site/index.html"

# Without pip, so that `make -j` can compile it while pip installs.
sanitized-build: .venv/build-tools
	$(BIN)/cmake -S . -B build/sanitized/objects -G Ninja --log-level=WARNING \
	    -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCOVEY_SANITIZE=ON \
	    -DCMAKE_MAKE_PROGRAM="$(CURDIR)/$(BIN)/ninja" -DPython_EXECUTABLE="$(CURDIR)/$(BIN)/python" \
	    -Dnanobind_DIR="$$($(BIN)/python -m nanobind --cmake_dir)"
	$(BIN)/cmake --build build/sanitized/objects -- --quiet
	rm -rf build/sanitized/site && cp -R src build/sanitized/site
	$(BIN)/cmake --install build/sanitized/objects --prefix build/sanitized/site

# In two parts, which `make -j` runs side by side.
sanitize: sanitize-kernel sanitize-callers
sanitize-kernel: SANITIZED_TESTS := $(KERNEL_TESTS)
sanitize-callers: SANITIZED_TESTS := $(CALLERS_TESTS)

# For GCC on Linux. Python is not instrumented, so the sanitizer must be loaded before it; and -S
# leaves out the editable install's import hook, which would load the ordinary kernel.
sanitize-kernel sanitize-callers: sanitized-build .venv/dev-tools
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 OMP_NUM_THREADS=1 \
	COVEY_LONG=1 PYTHONPATH=build/sanitized/site:$(SITE_PACKAGES) \
	    $(BIN)/python -S -m pytest -q --capture=sys $(SANITIZED_TESTS)

check-packages:
	PYTHON=$(PYTHON) bash .ci/check-packages

# MLflow's store in SQLite needs the last two.
check-serving: .venv/dev-tools
	$(INSTALL) fastapi uvicorn httpx mlflow-skinny alembic sqlalchemy
	$(BIN)/pytest -q tests/serving/check_examples.py

# One at a time, since they share a build; and a failure does not hide the others' results.
check-platforms:
	failed=; for part in $(PLATFORMS); do \
	    bash .ci/check-platform $$part "$(PLATFORMS_DIR)" $(TESTS) || failed="$$failed check-$$part"; \
	done; test -z "$$failed" || { echo "Failed:$$failed" >&2; exit 1; }

$(PLATFORM_CHECKS): check-%:
	bash .ci/check-platform $* "$(PLATFORMS_DIR)" $(TESTS)

clean:
	rm -rf .venv build dist

.venv/build-tools: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	    { echo "covey needs Python 3.11 or later: try make PYTHON=python3.12" >&2; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --upgrade scikit-build-core nanobind cmake ninja
	@touch $@

.venv/built: .venv/build-tools $(BUILD_INPUTS)
	@echo "Building covey. The first time, this takes a few minutes."
	$(BUILD) --editable .
	@touch $@

.venv/dev-tools: .venv/build-tools $(BUILD_INPUTS)
	@echo "Building covey, with the tools to work on it. The first time, this takes a few minutes."
	$(BUILD) --editable '.[dev]'
	@touch $@ .venv/built
