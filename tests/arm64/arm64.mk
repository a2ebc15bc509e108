# `make test-arm64`: a cross build, and its tests on Debian's arm64 kernel under qemu.

ARM64_ROOT ?= $(BUILD)/aarch64-root
ARM64_KERNEL_16K ?= $(ARM64_ROOT)-16k
ARM64_BUILD ?= $(BUILD)/aarch64
ARM64_CC ?= aarch64-linux-gnu-gcc
ARM64_MAKE = $(SUBMAKE) CC='$(ARM64_CC)' SYSROOT=$(ARM64_ROOT)
arm64_guest = RINGSIDE_BUILD=$(1) PYTHONPATH=tests $(PYTHON) -m arm64 --root $(ARM64_ROOT)

arm64-root:
	@.ci/install-packages build arm64 arm64-long
	@tests/arm64/fetch-root $(ARM64_ROOT) short long

# PARTS picks among those of parts.py. They run on every core, each with a log in ARM64_BUILD.
PARTS ?= awkward attach inject native unit runtimes compiled 16k
test-arm64: arm64-root
	@.ci/install-tools
	@test -d $(ARM64_KERNEL_16K) || tests/arm64/fetch-kernel $(ARM64_KERNEL_16K)
	+@$(ARM64_MAKE) BUILD=$(ARM64_BUILD) all unit-tests lint-tidy-arch
	@RINGSIDE_BUILD=$(ARM64_BUILD) $(PYTHON) -m pytest -q tests/e2e/test_agent_code.py
	@test -n '$(ARM64_TOOLS)' || echo 'arm64 .NET: skipped, since ARM64_TOOLS is not set'
	+@$(SUBMAKE) --keep-going $(PARTS:%=run-arm64-%)

# The host compiles Go's programs, and the tests look for that toolchain.
run-arm64-compiled: GUEST_OPTIONS += --read $(or $(RINGSIDE_TEST_TOOLS),/opt/ringside-test-tools)/go \
	$(RINGSIDE_TEST_TOOLS:%=--env RINGSIDE_TEST_TOOLS=%)
# ARM64_TOOLS is like RINGSIDE_TEST_TOOLS, but for linux-aarch64. Its `dotnet` adds a test.
run-arm64-runtimes: GUEST_OPTIONS += $(foreach folder,$(abspath $(ARM64_TOOLS)), \
	--read $(folder) --env RINGSIDE_TEST_TOOLS=$(folder))
run-arm64-16k: GUEST_OPTIONS += --kernel $(ARM64_KERNEL_16K)
run-arm64-%:
	@$(call arm64_guest,$(ARM64_BUILD)) --env RINGSIDE_EMULATED=1 $(GUEST_OPTIONS) \
		part $* >$(ARM64_BUILD)/$*.log 2>&1 || { cat $(ARM64_BUILD)/$*.log; exit 1; }
	@echo "arm64 $*: $$(grep -a '^[0-9]* passed' $(ARM64_BUILD)/$*.log)"

# What CI runs. With little optimization and no debug information, the build is much quicker.
test-arm64-short:
	@.ci/install-packages build arm64
	@tests/arm64/fetch-root $(ARM64_ROOT) short
	+@$(ARM64_MAKE) BUILD=$(ARM64_BUILD)-short CFLAGS=-Og programs
	@RINGSIDE_BUILD=$(ARM64_BUILD)-short $(PYTHON) -m pytest -q tests/e2e/test_agent_code.py
	@$(call arm64_guest,$(ARM64_BUILD)-short) --env CI=true part short

# make arm64-run COMMAND='pytest tests/e2e/test_heap.py -k classes'
arm64-run: arm64-root
	+@$(ARM64_MAKE) BUILD=$(ARM64_BUILD) programs
	@$(call arm64_guest,$(ARM64_BUILD)) --env RINGSIDE_EMULATED=1 $(GUEST_OPTIONS) $(COMMAND)

.PHONY: arm64-root test-arm64 test-arm64-short arm64-run
