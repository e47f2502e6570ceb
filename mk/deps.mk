# What the build and the tests need, and where the tools that come from conda-forge are kept.

TOOL_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/rankrun
# A copy in /tmp is taken only if it is the user's own, since the tests run what is in it.
tool_prefix = $(or $(shell test -O /tmp/$(1) && echo /tmp/$(1)),$(TOOL_CACHE)/$(1))
OPENMPI5 ?= $(call tool_prefix,openmpi5)
CUDA_GDB_PREFIX ?= $(call tool_prefix,cudagdb)
PY_SPY_PREFIX ?= $(call tool_prefix,pyspy)
# Empty if there is none. Asked of the shell when used, because `make deps test` installs it after
# make has listed the directories.
CUDA_GDB ?= $(shell PATH="$$PATH:$(CUDA_GDB_PREFIX)/bin"; command -v cuda-gdb)

# For the tests of Python frames.
test test-cli: export PATH := $(PATH):$(PY_SPY_PREFIX)/bin

BUILD_PACKAGES := gcc libc6-dev pkg-config openmpi-bin libopenmpi-dev libhwloc-dev libjansson-dev \
    libevent-dev libpng-dev libsodium-dev libdw-dev libedit-dev libyaml-dev
TEST_PACKAGES := bats libcmocka-dev jq procps util-linux hwloc-nox numactl iproute2 man-db g++ \
    gfortran clang libclang-rt-dev gdb gdbserver tmux valgrind python3-mpi4py openssh-server \
    openssh-client chromium libxml2-utils time python3-jsonschema python3-yaml
LINT_PACKAGES := clang-format clang-tidy shellcheck mypy

.PHONY: deps
deps:
	@mk/install-deps apt $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES)
	@mk/install-deps conda mpirun '$(OPENMPI5)' openmpi=5
	@[ -n '$(CUDA_GDB)' ] || mk/install-deps conda cuda-gdb '$(CUDA_GDB_PREFIX)' cuda-gdb=13.1
	@command -v py-spy >/dev/null || mk/install-deps conda py-spy '$(PY_SPY_PREFIX)' py-spy
	@[ -n '$(NVCC)' ] || [ ! -e /dev/nvidiactl ] || echo "This machine has a GPU but no nvcc." \
	    "To run rankrun-kernel on it, install the CUDA toolkit that suits its driver."

# In `make -j deps test`, nothing else may start before the packages are in.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif
