# `make test`, `make fuzz` and `make bench`.

PYTHON ?= /usr/bin/python3

# A test or a program with another CPU in its name is not built.
OTHER_CPU_NAMES := $(foreach cpu,$(filter-out $(ARCH) wire,$(notdir $(wildcard common/arch/*))), \
	%_$(cpu).c %_$(cpu)_test.c)
for_this_cpu = $(filter-out $(OTHER_CPU_NAMES),$(wildcard $(1)))
UNIT_TESTS := $(basename $(call for_this_cpu,tests/unit/*_test.c))
FUZZ ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 60

# One clang build serves both the sanitized unit tests and the fuzzers.
SANITIZED := BUILD=$(BUILD)/asan CC=clang CFLAGS='-O1 -g -fno-omit-frame-pointer \
	-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all'

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/libringside.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

# These tests stand in for the clock and the kernel; see tests/unit/fake_kernel.h.
FAKED := clock_gettime perf_period_min perf_rings_create perf_event_set_create \
	perf_signal_event_create perf_event_set_switch tgkill thread_read_schedstat agent_find_rings \
	timer_cost
$(patsubst %,$(BUILD)/tests/unit/%_test,accounts engines rate_limit): \
	LDFLAGS += $(FAKED:%=-Wl,--wrap=%)

# These two never ask the kernel for a tracepoint; see tests/unit/event_exercise.h.
$(BUILD)/tests/unit/events_test $(BUILD)/tests/fuzz/event_spec_fuzz: \
	LDFLAGS += -Wl,--wrap=tracepoint_read_format

# Only what threads share is compiled again for TSan; the rest comes from the plain library.
TSAN_TESTS := $(filter %/ring_test %/reading_test,$(UNIT_TESTS))
$(BUILD)/tsan/tests/unit/ring_test: $(addprefix collector/sources/,merge.c agents.c agent_records.c)
$(BUILD)/tsan/tests/unit/reading_test: tools/input/read_ahead.c common/profile/read/read.c
$(BUILD)/tsan/tests/unit/%: tests/unit/%.c $(BUILD)/libringside.a
	@mkdir -p $(@D)
	clang $(BASE_FLAGS) -O1 -g -fsanitize=thread -o $@ $(filter %.c,$^) $(filter %.a,$^) $(LIBS) -lcmocka

$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/libringside.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

unit-tests: $(addprefix $(BUILD)/,$(UNIT_TESTS))

# The real consumers of the formats that ringside exports, and the Express service's packages.
SHOP_MODULES := tests/programs/node/shop/node_modules
tests/judges/node_modules $(SHOP_MODULES): %/node_modules: %/package-lock.json
	@cd $* && npm ci --silent --ignore-scripts --no-audit --no-fund
	@touch $@

# TESTS takes pytest's arguments: make test TESTS='tests/e2e -k truth'
TESTS ?= tests/unit tests/e2e
test:
	@.ci/install-packages build sanitize test demo programs
	@.ci/install-tools
	+@$(SUBMAKE) tests/judges/node_modules all unit-tests $(addprefix $(BUILD)/tsan/,$(TSAN_TESTS))
	+@$(SUBMAKE) $(SANITIZED) unit-tests $(BUILD)/asan/ringside
	@RINGSIDE_BUILD=$(BUILD) tests/run $(PYTHON) $(TESTS)

# Our own tests under `ringside suite`, a profile for each file: make profile-tests FILES=...
FILES ?= $(wildcard tests/e2e/test_*.py) $(UNIT_TESTS:%=$(BUILD)/%)
profile-tests:
	@.ci/install-packages build sanitize test demo programs
	+@$(SUBMAKE) all $(filter-out %.py,$(FILES))
	@{ $(foreach f,$(FILES),printf '%s\t%s\n' $(notdir $(f)) \
		'$(if $(filter %.py,$(f)),$(PYTHON) -m pytest) $(f)';) } \
		| RINGSIDE_BUILD=$(BUILD) $(BUILD)/ringside suite --dir $(BUILD)/test-profiles --list -

# The awkward programs in every setting, many times over: make awkward ROUNDS=2
ROUNDS ?= 20
awkward:
	@.ci/install-packages build sanitize test
	+@$(SUBMAKE) all
	@RINGSIDE_BUILD=$(BUILD) AWKWARD_ROUNDS=$(ROUNDS) TEST_SECONDS=0 $(PYTHON) -m pytest \
		tests/e2e/test_awkward.py tests/e2e/test_awkward_attach.py

# No deadlock in so many dumps of a healthy program.
DUMPS ?= 1000
soak-dump:
	@.ci/install-packages build test
	+@$(SUBMAKE) all
	@RINGSIDE_BUILD=$(BUILD) HEALTHY_DUMPS=$(DUMPS) TEST_SECONDS=0 $(PYTHON) -m pytest \
		tests/e2e/test_dump.py -k healthy

CYCLES ?= 200
soak-attach:
	@.ci/install-packages build test
	+@$(SUBMAKE) all
	@RINGSIDE_BUILD=$(BUILD) RINGSIDE_ATTACH_CYCLES=$(CYCLES) TEST_SECONDS=0 $(PYTHON) -m pytest \
		tests/e2e/test_attach_agent.py -k cycles

# Rotation at length: 2,000 rotations, and 50 SIGKILLs at random moments.
soak:
	@.ci/install-packages build test
	+@$(SUBMAKE) all
	@RINGSIDE_BUILD=$(BUILD) ROTATION_SOAK=2000 ROTATION_KILLS=50 TEST_SECONDS=0 $(PYTHON) -m pytest -s \
		tests/e2e/test_rotation_folder.py -k 'soak or random_moments'

# A rotating recording of a cgroup in which 100,000 short processes run. It takes root.
soak-service:
	@.ci/install-packages build test
	+@$(SUBMAKE) all
	@RINGSIDE_BUILD=$(BUILD) SERVICE_SOAK_SECONDS=1800 TEST_SECONDS=0 $(PYTHON) -m pytest -s \
		tests/e2e/test_services.py -k soak

# Each of three Rubies, with and without YJIT, for so long at 10 kHz: ten minutes in all.
RUBY_SECONDS ?= 100
soak-ruby:
	@.ci/install-packages build test
	@.ci/install-tools
	+@$(SUBMAKE) all
	@RINGSIDE_BUILD=$(BUILD) RUBY_SOAK_SECONDS=$(RUBY_SECONDS) TEST_SECONDS=0 $(PYTHON) -m pytest \
		tests/e2e/test_ruby_harm.py -k stress

# The core tests of every mode on Debian's Linux 6.1, under qemu. OLD_KERNEL names another kernel's
# unpacked package, and OLD_TESTS other tests: OLD_TESTS='tests/e2e/test_wall.py -k user_poll'
OLD_KERNEL ?= $(BUILD)/linux-6.1
test-old-kernel:
	@.ci/install-packages build test demo programs qemu
	@.ci/install-tools
	+@$(SUBMAKE) all
	@test -d $(OLD_KERNEL) || tests/old_kernel/fetch-kernel $(OLD_KERNEL)
	@RINGSIDE_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -m old_kernel $(OLD_KERNEL) $(OLD_TESTS)

include tests/arm64/arm64.mk

# Every Python test on every version, launched and attached. MORE_PYTHONS names other interpreters.
test-python:
	@.ci/install-packages build test
	@.ci/install-tools
	+@$(SUBMAKE) all
	@RINGSIDE_BUILD=$(BUILD) MORE_PYTHONS='$(MORE_PYTHONS)' $(PYTHON) -m pytest tests/e2e/test_python*.py

# Other projects' tests, which must end the same under `record` as without it. stress-ng runs in the
# qemu guest.
test-cpython:
	@.ci/install-packages build test outside
	@.ci/install-tools
	+@$(SUBMAKE) all
	@RINGSIDE_BUILD=$(BUILD) TEST_SECONDS=0 $(PYTHON) -m pytest tests/outside/test_cpython.py

test-stress-ng:
	@.ci/install-packages outside
	+@$(SUBMAKE) test-old-kernel OLD_TESTS='tests/outside/test_stress_ng.py -k root_uring'

# Real suites of every test framework, with and without `suite`, and the frameworks' other versions.
test-frameworks:
	@.ci/install-packages build sanitize test frameworks
	@.ci/install-tools frameworks
	+@$(SUBMAKE) all
	@RINGSIDE_BUILD=$(BUILD) TEST_SECONDS=0 $(PYTHON) -m pytest tests/outside/test_frameworks.py

# A real server for each runtime, and the tests of every version that CI leaves out. RUNTIMES picks
# among them: make test-runtimes RUNTIMES='go node'
RUNTIMES ?= *
test-runtimes:
	@.ci/install-packages build test programs runtimes
	@.ci/install-tools runtimes
	+@$(SUBMAKE) all $(SHOP_MODULES)
	@RINGSIDE_BUILD=$(BUILD) TEST_SECONDS=0 $(PYTHON) -m pytest $(wildcard \
		$(foreach kind,server versions,$(RUNTIMES:%=tests/outside/test_%_$(kind).py)))

# BOLT itself, on what `convert --format bolt` writes.
test-bolt:
	@.ci/install-packages build test bolt
	+@$(SUBMAKE) all
	@RINGSIDE_BUILD=$(BUILD) $(PYTHON) -m pytest tests/outside/test_bolt.py
.PHONY: test-bolt

# `attach --all` and machines with many CPUs, in the qemu guest.
test-host:
	+@GUEST_CPUS=2 $(SUBMAKE) test-old-kernel OLD_TESTS='tests/old_kernel/test_host.py -k root_uring'
	+@GUEST_CPUS=64,maxcpus=128 $(SUBMAKE) test-old-kernel \
		OLD_TESTS='tests/old_kernel/test_many_cpus.py -k root_uring'

# Every way to install the last commit, in a new Debian system. It takes root and a few minutes.
test-fresh-root:
	@.ci/install-packages fresh-root
	@unshare --mount --pid --fork tests/fresh_root/run $(MIRROR)

# make fuzz FUZZ=ring FUZZ_SECONDS=600. What a run learns is kept for the next one. A target starts
# from the files in tests/fuzz/NAME_seeds/ and the words in tests/fuzz/NAME.dict, if there are any.
fuzz:
	@.ci/install-packages build sanitize
	+@$(SUBMAKE) $(SANITIZED) $(FUZZ:%=run-fuzzer-%)

run-fuzzer-%: $(BUILD)/tests/fuzz/%_fuzz
	@mkdir -p $(BUILD)/corpus/$*
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=25 -artifact_prefix=$<- \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
		$(BUILD)/corpus/$* $(wildcard tests/fuzz/$*_seeds) >$<.log 2>&1 \
		|| { tail -n 80 $<.log; exit 1; }
	@echo "fuzz $*: $$(grep -a '^Done' $<.log)"

$(BUILD)/tests/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/libringside.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(LIBS)

bench-programs: $(addprefix $(BUILD)/,$(basename $(call for_this_cpu,tests/bench/*.c)))

# BENCH picks among tests/bench/*_bench.py: make bench BENCH='stall wall'
bench:
	@.ci/install-packages build bench bolt demo programs
	@.ci/install-tools bench
	+@$(SUBMAKE) all bench-programs $(SHOP_MODULES)
	@RINGSIDE_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -m bench $(BENCH)

.PHONY: test-runtimes test-frameworks soak-dump test-python test-host test-cpython test-stress-ng
.PHONY: unit-tests test profile-tests soak awkward soak-attach soak-service soak-ruby test-old-kernel test-fresh-root fuzz bench bench-programs
