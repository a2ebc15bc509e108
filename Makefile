# Code for one CPU is in folders named arch/CPU, and only the compiler's CPU is built.
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
ifneq ($(ARCH),)
ifeq ($(wildcard common/arch/$(ARCH)),)
$(error ringside has not been ported to $(ARCH). See "Add a CPU" in docs/development.md)
endif
endif

# A cross build has a folder of its own. SYSROOT holds the other CPU's libraries, unless they are
# installed, and HOST_CC builds what the build itself runs.
CROSS := $(filter-out $(shell uname -m),$(ARCH))
BUILD ?= build$(CROSS:%=/%)
HOST_CC ?= gcc
ifneq ($(CROSS),)
SYSROOT ?= $(wildcard build/$(ARCH)-root)
override CC += $(addprefix --sysroot=,$(abspath $(SYSROOT)))
endif

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	$(if $(WERROR),-Werror)
BASE_FLAGS := -std=gnu17 -D_GNU_SOURCE -I. -I$(BUILD)/generated $(WARNINGS)
LIBS := -luring -ldw -lelf -lzstd -ldeflate -llzma -lprotobuf-c -ljson-c -liberty -lxxhash -lm \
	-pthread

# For targets that must install packages before they can build: quiet, and on every core.
SUBMAKE = $(MAKE) --silent --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# What reads machine code from files is built for every CPU.
sources = $(sort $(shell find $(1) -name '*.c' \( ! -path '*/arch/*' -o -path '*/arch/$(ARCH)/*' \
	-o -path '*/arch/*binary/*' -o -path 'tools/arch/*' \)))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

PROTOS := $(shell find common tools -name '*.proto')
GENERATED := $(patsubst %.proto,$(BUILD)/generated/%.pb-c.c,$(PROTOS))
LIBRARY_OBJECTS := $(call objects,$(call sources,common collector tools)) $(GENERATED:.c=.o)
agent_objects = $(patsubst %.c,$(BUILD)/agent/%.o,$(call sources,$(1)))
HEAP_OBJECTS := $(call agent_objects,agent/heap)
CASES_OBJECTS := $(call agent_objects,agent/cases)
JVM_OBJECTS := $(call agent_objects,agent/jvm)
RUBY_OBJECTS := $(call agent_objects,agent/ruby common/wire/ruby)
AGENT_OBJECTS := $(filter-out $(CASES_OBJECTS) $(HEAP_OBJECTS) $(JVM_OBJECTS) $(RUBY_OBJECTS),$(call agent_objects,agent common/wire common/arch))
AGENT_LIBRARIES := $(patsubst %,$(BUILD)/libringside-%.so,agent cases heap jvm ruby)

all: programs
programs: $(BUILD)/ringside $(AGENT_LIBRARIES)

$(BUILD)/generated/%.pb-c.c: %.proto
	@mkdir -p $(@D)
	protoc-c --c_out=$(BUILD)/generated $<

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c | $(GENERATED)
	$(CC) $(BASE_FLAGS) $(CFLAGS) -w -c -o $@ $<

$(BUILD)/obj/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CFLAGS) -MMD -c -o $@ $<

$(BUILD)/libringside.a: $(LIBRARY_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/ringside: $(BUILD)/obj/tools/main.o $(BUILD)/libringside.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# The agent runs inside signal handlers of other people's programs: everything is bound at load
# time, thread-local data needs no call, and it takes none of the caller's CFLAGS.
AGENT_FLAGS := -O2 -g -fPIC -fvisibility=hidden -ftls-model=initial-exec -fno-stack-protector \
	-U_FORTIFY_SOURCE -fasynchronous-unwind-tables

-include agent/arch/$(ARCH)/flags.mk

# Its time goes to the kernel's work on each signal, so its own code may as well be small.
$(AGENT_OBJECTS): AGENT_FLAGS += -Os $(AGENT_WHOLE)

$(BUILD)/agent/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(AGENT_FLAGS) -MMD -c -o $@ $<

# Every process maps it, so its code and constants share one segment.
$(BUILD)/libringside-agent.so: $(AGENT_OBJECTS) agent/interpose/versions.map
	$(CC) $(AGENT_FLAGS) $(AGENT_WHOLE) -shared \
		-Wl,-z,now,-z,relro,-z,defs,-z,nodelete,-z,initfirst,-z,noseparate-code,-Bsymbolic \
		-Wl,--version-script=agent/interpose/versions.map -o $@ $(AGENT_OBJECTS)

$(BUILD)/libringside-cases.so: $(CASES_OBJECTS) $(call agent_objects,agent/base/modules.c)
$(BUILD)/libringside-heap.so: $(HEAP_OBJECTS) $(call agent_objects,agent/base/modules.c)
$(BUILD)/libringside-jvm.so: $(JVM_OBJECTS) $(call agent_objects,agent/base/modules.c)
$(BUILD)/libringside-ruby.so: $(RUBY_OBJECTS)
$(filter-out %-agent.so,$(AGENT_LIBRARIES)):
	$(CC) $(filter -flto%,$(AGENT_WHOLE)) -shared -Wl,-z,now,-z,relro,-z,defs,-z,nodelete -o $@ $^

demo:
	@.ci/install-packages build demo
	+@$(SUBMAKE) all
	$(BUILD)/ringside record -- sqlite3 :memory: '.read tests/programs/workload.sql'
	$(BUILD)/ringside top ringside.pb.zst

clean:
	rm -rf $(BUILD)

include tools/suite/hooks/hooks.mk tools/viewer/viewer.mk python/python.mk packaging/packaging.mk tests/tests.mk .ci/lint.mk

.PHONY: all programs demo clean
.SECONDARY:
# A header that has been renamed may still be in the lists below.
%.h: ;
-include $(shell find $(BUILD)/obj $(BUILD)/agent -name '*.d' 2>/dev/null)
