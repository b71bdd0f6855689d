# `make help` lists the targets. CC, CFLAGS, LDFLAGS and BUILD can be overridden.

BUILD ?= build
CFLAGS ?= -O2 -g
JOBS := -j$(shell nproc)

LIBRARIES := glib-2.0 libdw libelf libunwind-ptrace libcap libzstd capstone
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wundef
# Expanded on use: `make deps` may install pkg-config in the same run.
LANGUAGE = -std=gnu11 -D_GNU_SOURCE -iquote . -iquote include -iquote $(BUILD)/generated \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(WERROR) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -MMD -MP
LINK = $(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS)
LDLIBS = $(shell pkg-config --libs $(LIBRARIES)) -liberty -lm

objects = $(patsubst %.c,$(BUILD)/%.o,$(sort $(shell find $(1) -name '*.c')))
CORE := $(BUILD)/libstopframe.a
SOURCES := $(sort $(shell find cli include sampler symbolize tests -name '*.[ch]' -o -name '*.cc'))
SCRIPTS := $(wildcard .ci/run scripts/* tests/run)

.PHONY: all help deps demo test sanitize bench format lint clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/stopframe ## build build/stopframe

help: ## list these targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 10

$(BUILD)/stopframe: $(call objects,cli) $(CORE)
	$(LINK) -o $@ $^ $(LDLIBS)

$(CORE): $(call objects,sampler symbolize)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

# The names of system calls by number, from the kernel's headers, as array initializers.
$(BUILD)/generated/calls_%.h:
	@mkdir -p $(@D)
	echo '#include <asm/unistd_$*.h>' | $(CC) -E -dM - >$@.macros
	sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' $@.macros >$@

GENERATED := $(BUILD)/generated/calls_64.h
$(call objects,sampler/arch): $(GENERATED)

include tests/Makefile

format: ## lay out the sources
	clang-format -i $(SOURCES)

lint: $(GENERATED) ## check the layout, the C, the scripts and the manual
	clang-format --dry-run -Werror $(SOURCES)
	printf '%s\n' $(filter %.c,$(SOURCES)) | xargs -P $(shell nproc) -I FILE \
		clang-tidy --quiet FILE -- $(LANGUAGE) $(TEST_DEFINES) $(WARNINGS)
	shellcheck $(SCRIPTS)
	mandoc -Tlint -W warning man/*

clean: ## remove what was built
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
