# A short front for CMake. Each target first sets up what it needs.
PYTHON ?= python3
FASHION_MNIST ?= /usr/share/datasets/fashion-mnist
MNIST ?= $(FASHION_MNIST)
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
TARGETS = $(basename $(notdir $(wildcard fuzz/*.c)))
SECONDS = 600
export PYTHON FASHION_MNIST

VENV = build/venv/bin
C_FILES = $(shell find include src cli python bench tests fuzz examples -name '*.[ch]')
CUDA_FILES = $(shell find src tests -name '*.cu' -o -name '*.cuh' -o -name '*.cpp')
MAKEFLAGS += --no-print-directory

# $(call compile,FOLDER,CMAKE OPTIONS[,TARGETS])
compile = cmake -S . -B $(1) --log-level=WARNING $(2) && MAKEFLAGS= cmake --build $(1) -j $(JOBS) $(3:%=--target %) -- -s
STRICT = -DCMAKE_COMPILE_WARNING_AS_ERROR=ON
CTEST = ctest -j $(JOBS) --output-on-failure --no-tests=error --test-dir
PYTEST = $(VENV)/python -m pytest -q -p no:cacheprovider

.PHONY: build mpi package deb demo test test-all test-c test-command test-python test-sanitizers test-threads test-neon test-cuda test-live test-install test-large
.PHONY: build-tests build-sanitizers build-strict sanitize-library sanitize-command fuzz gpu test-gpu bench-gpu bench-quality-gpu
.PHONY: lint bench bench-network bench-quality bench-flower figures clean

build:
	@scripts/setup build
	@$(call compile,build)

# The same, with Open MPI installed first, so that the command runs under mpirun.
mpi:
	@scripts/setup mpi
	@$(MAKE) build

# Installs the Python package into build/venv. Kernels that a GPU compiles at first use build fastest.
package: build/venv/ready
	@scripts/setup build
	CUDAARCHS=80-virtual $(VENV)/pip install -q --no-deps --force-reinstall --config-settings build-dir=build/wheel .

# In a folder of its own, since CPack overwrites the list of files that an install has left.
deb:
	@scripts/setup build deb
	@$(call compile,build/deb)
	cpack --config build/deb/CPackConfig.cmake -B build/deb

demo: build
	@scripts/setup data
	build/econtrol train $(FASHION_MNIST) --model mlp:64 --clients 10 --split label:0.5 --epochs 20

# With make -j these parts run side by side, so the long ones come first.
test: test-python test-command test-c

test-all: test-sanitizers test test-install test-live test-neon test-threads test-cuda

build-tests: build
	@scripts/setup mpi data plots test
	@$(call compile,build,-DECTL_TESTS=ON)

test-c: build-tests
	$(CTEST) build

test-command: build-tests package
	$(PYTEST) tests/command

test-python: build-tests package
	$(PYTEST) --deselect tests/command/

test-live: package
	@scripts/setup data
	$(PYTEST) tests/live

test-install: build-tests build/venv/ready
	@scripts/setup deb install
	@$(call compile,build/clang,-DCMAKE_C_COMPILER=clang-22 $(STRICT))
	$(PYTEST) tests/install

test-large: package
	$(PYTEST) -s tests/large

test-sanitizers: sanitize-command sanitize-library

build-sanitizers:
	@scripts/setup build mpi data plots test
	@$(call compile,build/sanitizers,-DECTL_TESTS=ON -DECTL_SANITIZE=ON)

# Both leave out the longest runs, which test convergence on paths that shorter ones take too.
# Keeping dead stack frames would add half to the command's time, so only the library does.
sanitize-command: build-sanitizers package
	ASAN_OPTIONS=detect_stack_use_after_return=0 ECONTROL_BUILD=build/sanitizers $(PYTEST) tests/command \
		-k "not (test_paper or keeps_dense_accuracy or needs_no_tuning or plan_promises)"

sanitize-library: build-sanitizers
	$(CTEST) build/sanitizers -E test_drift
	build/sanitizers/digest scalar 1 > build/sanitizers/expected.txt
	build/sanitizers/digest fastest 3 > build/sanitizers/found.txt
	diff build/sanitizers/expected.txt build/sanitizers/found.txt

# Runs under mpirun are left out, as the sanitizer cannot follow Open MPI's own threads.
test-threads: package
	@scripts/setup build plots test
	@$(call compile,build/threads,-DECTL_TESTS=ON -DECTL_SANITIZE_THREADS=ON,test_threads econtrol)
	build/threads/test_threads
	ECONTROL_BUILD=build/threads $(PYTEST) tests/command -k "threads and not ranks"

test-neon: build-tests
	@scripts/setup neon
	@$(call compile,build/neon,--toolchain scripts/aarch64.cmake -DECTL_TESTS=ON -DECTL_COMMAND=OFF,digest)
	build/digest scalar 1 > build/neon/expected.txt
	qemu-aarch64 -cpu neoverse-n1 build/neon/digest neon 3 > build/neon/found.txt
	diff build/neon/expected.txt build/neon/found.txt

# All that the host's compiler can build, with warnings as errors.
build-strict: build/venv/ready
	@scripts/setup build mpi test emulator
	@$(call compile,build/strict,-DECTL_TESTS=ON $(STRICT) -DECTL_EMULATOR=ON -DECTL_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(VENV)/python)

# Without a GPU: compiles the kernels for one, and runs their source on the CPU.
test-cuda: build-strict
	@nvcc=$$(scripts/find-nvcc) && $(call compile,build/nvcc,-DECTL_CUDA=ON -DCMAKE_CUDA_COMPILER=$$nvcc -DCMAKE_C_FLAGS_RELEASE=-O1 -DECTL_TESTS=ON -DECTL_COMMAND=OFF $(STRICT))
	$(CTEST) build/strict -R emulated

# Runs each of TARGETS, or all, for SECONDS.
fuzz:
	@scripts/setup build test fuzz
	@$(call compile,build/libfuzzer,-DCMAKE_C_COMPILER=clang-22 -DECTL_TESTS=ON -DECTL_SANITIZE=ON -DECTL_FUZZ=ON,$(TARGETS:%=fuzz_%))
	@scripts/fuzz build/libfuzzer $(SECONDS) $(TARGETS)

# These three install nothing, and take PyTorch from PYTHON.
gpu:
	@$(call compile,build/gpu,-DECTL_CUDA=ON -DECTL_TESTS=ON -DECTL_COMMAND=OFF -DECTL_PYTHON=ON -DPython_EXECUTABLE=$(shell command -v $(PYTHON)))
	@cmake -E copy_directory python/econtrol build/gpu/package/econtrol
	@cmake --install build/gpu --prefix build/gpu/package >/dev/null

test-gpu: gpu
	@scripts/test-gpu build/gpu

bench-gpu: gpu
	PYTHONPATH=build/gpu/package $(PYTHON) bench/gpu.py

lint: build-strict package
	@scripts/setup neon lint
	@echo clang-format and clang-tidy
	@clang-format-22 --dry-run --Werror $(C_FILES) $(CUDA_FILES)
	@printf '%s\n' $(filter-out %.h %.cuh %/neon.c,$(C_FILES) $(CUDA_FILES)) | xargs -n 4 -P $(JOBS) clang-tidy-22 --quiet -p build/strict
	@clang-tidy-22 --quiet src/kernels/neon.c -- --target=aarch64-linux-gnu -std=c23 -D_GNU_SOURCE -Isrc -Iinclude
	$(VENV)/python -m ruff format --check
	$(VENV)/python -m ruff check
	$(VENV)/python -m mypy

bench: build package
	$(VENV)/pip install -q pypiquant threadpoolctl pandas pyarrow scikit-learn
	$(VENV)/python bench/wide.py
	$(VENV)/python bench/codec.py
	$(VENV)/python bench/zoo.py
	$(VENV)/python bench/binding.py
	for n in 1 2; do build/econtrol bench --dim 11200000 --method econtrol --compressor topk:1% --threads $$n; done
	$(VENV)/python bench/mnist.py $(MNIST)
	$(VENV)/python bench/clients.py $(MNIST)
	$(VENV)/python bench/projection.py
	$(VENV)/python bench/loading.py
	$(VENV)/python bench/growth.py
	$(VENV)/python bench/flower_speed.py

# It makes network namespaces, so it needs root.
bench-network: package
	@scripts/setup mpi data network
	@$(call compile,build)
	$(VENV)/python bench/mpi.py $(FASHION_MNIST)
	$(VENV)/python bench/resnet.py
	$(VENV)/python bench/time_to_loss.py

# This and bench-network take the folder DATA, as docs/quality.md describes.
bench-quality: build package
	@scripts/setup data plots
	$(VENV)/python bench/quality.py $(if $(FULL),--full --figure docs/figures/quality.svg)

bench-quality-gpu: gpu
	PYTHONPATH=build/gpu/package $(PYTHON) bench/quality_large.py

bench-flower: package
	@scripts/setup data
	PYTHONPATH=examples/flower $(VENV)/python bench/federated.py

# DATA is a folder with mnist/, splice, a9a and w8a. docs/experiments.md says where to get them.
figures: build
	@scripts/setup plots
	@scripts/figures "$(DATA)"

clean:
	rm -rf build

build/venv/ready: tests/requirements.txt
	@scripts/python-setup
