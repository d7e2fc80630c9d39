# GCC 16 and CMake 4.4 must be there. Each target first installs the rest: Debian or Ubuntu
# packages, then .venv.
#
#   make build    build/quadriga, and the Python package, which .venv then imports
#   make wheel    build/dist/quadriga-*.whl, out of that build
#   make demo     fine-tune a small tagger and show its predictions
#   make test     every test
#   make test-large   full-size checkpoints, and every case of the planner's accuracy, which `make test` leaves out
#   make test-kills   100 seeded kills, of which `make test` tries a few
#   make test-conda   install without root, through conda-forge, and fine-tune; needs micromamba
#   make test-xla     the tests of XLA's devices, in an environment and a build for torch_xla's torch
#   make gpu-check    check and time this machine's GPUs; installs nothing, and needs no network
#   make lint     every static check; PATHS="src/quadriga/base" narrows those of C++
#   make format   rewrite the sources in the project's style
#   make bench    time Quadriga against the Hugging Face Trainer; BENCH_FLAGS=--help
#
# TORCH_PYTHON=/path/to/python builds against that Python's torch. Later makes remember it, until
# one is given an empty TORCH_PYTHON=.

VENV := .venv/bin
TORCH_PYTHON ?= $(file < build/torch-python)
JOBS ?= $(shell scripts/jobs.sh)
PATHS ?= src cli tests bench python/bindings examples

CXX_FILES = $(shell find $(PATHS) -name '*.cpp' -o -name '*.h' -o -name '*.cu')
LLVM = $(shell scripts/install.sh llvm-version)

.PHONY: build wheel demo test test-large test-kills test-conda test-xla gpu-check lint format bench
.PHONY: configure packages test-packages lint-packages venv
.NOTPARALLEL:

build: configure
	cmake --build build --parallel $(JOBS) --target quadriga_all
	$(if $(TORCH_PYTHON),,@scripts/install.sh link-package)

# Nothing is compiled twice. The last line takes what scikit-build-core has set out of the cache.
wheel: build
	rm -rf build/dist build/.skbuild-info.json
	$(or $(TORCH_PYTHON),$(VENV)/python) -m pip wheel . --quiet --no-deps --wheel-dir build/dist \
	  --config-settings build-dir=build $(if $(TORCH_PYTHON),,--no-build-isolation)
	cmake --log-level WARNING -U 'SKBUILD*' -U CMAKE_INSTALL_PREFIX -U CMAKE_MODULE_PATH build

demo: build
	python3 examples/demo/demo.py build/quadriga build/demo

test: wheel test-packages venv
	cmake --build build --parallel $(JOBS)
	GOMP_SPINCOUNT=1000 ctest --preset release --parallel $(JOBS)
	GOMP_SPINCOUNT=1000 $(VENV)/pytest --numprocesses $(JOBS)

test-large: build venv
	$(VENV)/pytest -m large

test-kills: build venv
	QUADRIGA_KILLS=100 $(VENV)/pytest --capture=no -k test_seeded_kills

test-conda: venv
	$(VENV)/pytest -m conda

# The package is installed as a user would install it, and the sources in python/ are not imported.
test-xla: packages
	@scripts/install.sh xla-venv
	build/xla/venv/bin/pip install --quiet --no-build-isolation --config-settings build-dir=build/xla '.[xla]'
	QUADRIGA_BUILD=$(CURDIR)/build/xla build/xla/venv/bin/pytest -o pythonpath=. -m xla tests/xla

# In a folder of its own, against the torch that is there.
GPU_PYTHON = $(or $(TORCH_PYTHON),$(wildcard $(CURDIR)/$(VENV)/python),python3)
gpu-check:
	cmake -S . -B build/gpu -DCMAKE_BUILD_TYPE=Release -DQUADRIGA_TESTS=ON -DQUADRIGA_PYTHON="$(GPU_PYTHON)" $(CMAKE_FLAGS)
	MAKEFLAGS=--no-print-directory cmake --build build/gpu --parallel $(JOBS) --target quadriga_all test_device test_kernels
	"$(GPU_PYTHON)" -m bench.gpu_check --build build/gpu
	"$(GPU_PYTHON)" -m bench.gpu_speed --quadriga build/gpu/quadriga $(BENCH_FLAGS)

lint: configure lint-packages venv
	@echo clang-format-$(LLVM) --dry-run --Werror ...
	@clang-format-$(LLVM) --dry-run --Werror $(CXX_FILES)
	$(VENV)/python -m scripts.include_order
	shellcheck scripts/*.sh .ci/run
	$(VENV)/ruff format --check
	$(VENV)/ruff check
	$(VENV)/mypy
	$(VENV)/python -m scripts.tidy --program clang-tidy-$(LLVM) --jobs $(JOBS) $(PATHS)

format: lint-packages venv
	@clang-format-$(LLVM) -i $(CXX_FILES)
	$(VENV)/ruff check --select I --fix
	$(VENV)/ruff format

bench: build venv
	$(VENV)/python -m bench.training $(BENCH_FLAGS)

configure: packages $(if $(TORCH_PYTHON),,venv)
	cmake --preset release $(if $(TORCH_PYTHON),-DQUADRIGA_PYTHON="$(TORCH_PYTHON)") $(CMAKE_FLAGS)
	@echo "$(TORCH_PYTHON)" > build/torch-python

packages test-packages lint-packages:
	@scripts/install.sh $@

venv: packages
	@scripts/install.sh $@
