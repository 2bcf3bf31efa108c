# Each target installs what it needs. CMakePresets.json holds the builds themselves.
JOBS ?= $(shell nproc 2>/dev/null || echo 2)
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/rankstream
FASHION ?= /usr/share/datasets/fashion-mnist
FUZZ_SECONDS ?= 300
MPI ?= ON
PARQUET ?= ON
TOOLS := $(CACHE)/tools
CXX_FILES = $(shell find include src cli python tests examples benchmarks -name '*.cc' -o -name '*.h')

# The test of the wheel then reuses what the build folder has compiled.
export CCACHE_BASEDIR := $(CURDIR)

.NOTPARALLEL:
.PHONY: all wheel test-wheel wheel-tools docs setup demo test test-slow test-release sanitized test-sanitize lint format bench gpu reproduce peers fuzz tools test-setup clean

all:
	@scripts/setup.sh build $(if $(filter ON,$(MPI)),mpi)
ifeq ($(PARQUET),ON)
	@scripts/setup.sh python
	@scripts/environment.sh $(TOOLS) scripts/arrow-requirements.txt
endif
	cmake --preset release --log-level=WARNING -DRANKSTREAM_MPI=$(MPI) \
	  -DRANKSTREAM_PARQUET=$(PARQUET) -DPython_EXECUTABLE=$(TOOLS)/bin/python
	cmake --build build --target rankstream_cli --parallel $(JOBS)

# All that `pip install .` needs.
setup:
	@scripts/setup.sh build python

wheel: wheel-tools
	$(TOOLS)/bin/python scripts/wheel.py build-wheel dist

wheel-tools:
	@scripts/setup.sh build python wheel
	@scripts/environment.sh $(TOOLS) scripts/wheel-requirements.txt

# It needs root, for chroot.
test-wheel: wheel
	@scripts/setup.sh bare
	PATH="$(TOOLS)/bin:$$PATH" scripts/bare_root.sh $$(ls -t dist/*.whl | head -n 1) build-wheel/bare

# The docstrings are read from the package as built.
docs: test-setup
	@scripts/setup.sh docs
	@scripts/environment.sh $(TOOLS) docs/requirements.txt
	cmake --build build --target _core --parallel $(JOBS)
	doxygen docs/api/Doxyfile
	PYTHONPATH=build/python $(TOOLS)/bin/sphinx-build --quiet --fail-on-warning docs build/docs
	@echo "The manual is in build/docs/index.html"

demo: all
	@scripts/setup.sh data
	build/rankstream fit examples/penguins.csv --target species --report build/penguins.html \
	  -o build/penguins.safetensors
	build/rankstream compress build/penguins.safetensors examples/penguins.csv \
	  -o build/penguins-small.safetensors
	build/rankstream export build/penguins-small.safetensors -o build/penguins.c
	build/rankstream train $(FASHION)/train-images-idx3-ubyte.gz \
	  --labels $(FASHION)/train-labels-idx1-ubyte.gz \
	  --test $(FASHION)/t10k-images-idx3-ubyte.gz \
	  --test-labels $(FASHION)/t10k-labels-idx1-ubyte.gz \
	  --epochs 20 --batch-size 200 --compare --report build/fashion.html -o build/fashion.safetensors

test: test-release test-sanitize

test-release: test-setup wheel-tools
	cmake --build build --parallel $(JOBS)
	ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error
	FASHION=$(FASHION) $(TOOLS)/bin/python -m pytest --numprocesses $(JOBS) --dist worksteal

test-slow: test-setup
	cmake --build build --target rankstream_cli _core --parallel $(JOBS)
	FASHION=$(FASHION) $(TOOLS)/bin/python -m pytest -m slow

sanitized:
	@scripts/setup.sh build test sanitize
	cmake --preset sanitize --log-level=WARNING
	cmake --build build-sanitize --target rankstream_tests --parallel $(JOBS)

# The sweep over generators would take an hour here, and other tests cover the same code.
test-sanitize: sanitized
	ctest --test-dir build-sanitize --parallel $(JOBS) --output-on-failure --no-tests=error \
	  --exclude-regex '^Generators/'

lint: test-setup
	@scripts/setup.sh lint
	@clang-format --dry-run --Werror $(CXX_FILES)
	$(TOOLS)/bin/ruff check .
	$(TOOLS)/bin/ruff format --check .
	$(TOOLS)/bin/mypy
	$(TOOLS)/bin/python scripts/check_layers.py
	$(TOOLS)/bin/python scripts/tidy.py build $(CACHE)/tidy --jobs $(JOBS)

format: tools
	@scripts/setup.sh lint
	@clang-format -i $(CXX_FILES)
	$(TOOLS)/bin/ruff format .

bench: peers
	PYTHONPATH=build/python $(TOOLS)/bin/python -m benchmarks --fashion $(FASHION) $(ONLY) \
	  $(if $(AMINO),--amino $(AMINO)) $(if $(DATA),--data $(DATA)) $(if $(RELEASE),--release $(RELEASE))

# It installs nothing, so that it runs where nothing can be reached. See scripts/gpu.sh.
gpu:
	@scripts/gpu.sh $(or $(PYTHON),$(TOOLS)/bin/python)

reproduce: peers
	PYTHONPATH=build/python $(TOOLS)/bin/python -m benchmarks.reproduce $(ONLY)

peers: test-setup
	@scripts/setup.sh bench
	cmake --build build --target rankstream_cli _core hot_kernels --parallel $(JOBS)
	@scripts/environment.sh $(TOOLS) benchmarks/requirements.txt
	@scripts/environment.sh $(CACHE)/lleaves benchmarks/lleaves-requirements.txt

fuzz:
	@scripts/setup.sh build sanitize
	cmake --preset fuzz --log-level=WARNING
	cmake --build build-fuzz --target fuzzers --parallel $(JOBS)
	scripts/fuzz.sh build-fuzz $(FUZZ_SECONDS) $(ONLY)

tools:
	@scripts/setup.sh python
	@scripts/environment.sh $(TOOLS) tests/requirements.txt

test-setup: tools
	@scripts/setup.sh build mpi test data
	cmake --preset test --log-level=WARNING -DRANKSTREAM_PARQUET=ON -DPython_EXECUTABLE=$(TOOLS)/bin/python

clean:
	rm -rf build build-sanitize build-fuzz build-wheel dist
