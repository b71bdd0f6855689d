# `make help` lists the targets. CC, CFLAGS, LDFLAGS and BUILD can be overridden, and V=1 shows
# whole commands. ARCH=aarch64 builds for that architecture, in build/aarch64.

MACHINE := $(shell uname -m)
# Other tools leave an ARCH in the environment, with meanings of their own.
ARCH = $(MACHINE)
override ARCH := $(subst arm64,aarch64,$(subst amd64,x86_64,$(ARCH)))
ifeq ($(filter x86_64-x86_64 x86_64-aarch64 aarch64-aarch64,$(MACHINE)-$(ARCH)),)
$(error stopframe builds on x86_64 and on aarch64, and on x86_64 for aarch64; not on $(MACHINE) for $(ARCH))
endif
CROSS := $(filter-out $(MACHINE),$(ARCH))

BUILD ?= build$(addprefix /,$(CROSS))
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LIBRARIES := glib-2.0 libdw libelf libunwind-ptrace libcap libzstd capstone liblzma zlib yajl \
	libprotobuf-c ncursesw
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wundef
# Expanded on use: `make deps` may install pkg-config in the same run.
LANGUAGE = -std=gnu11 -D_GNU_SOURCE -iquote . -iquote include -iquote $(BUILD)/generated \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(WERROR) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -MMD -MP
LINK = $(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS)
LDLIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm

announce = $(if $(V),,@printf '%-5s %s\n' $(1) $@;)
objects = $(patsubst %.c,$(BUILD)/%.o,$(sort $(shell find $(1) -name '*.c')))
CORE := $(BUILD)/libstopframe.a
SOURCES := $(sort $(shell find cli examples include lib packaging sampler symbolize tests -name '*.[ch]' -o -name '*.cc'))
SCRIPTS := $(wildcard .ci/run scripts/* tests/run tests/mutants)

# What `make deps` installs: enough to build, and what the other goals beside it need.
LIBRARY_PACKAGES := libc6-dev libglib2.0-dev libdw-dev libelf-dev libunwind-dev libcap-dev \
	libzstd-dev libcapstone-dev libiberty-dev liblzma-dev zlib1g-dev libdebuginfod-dev \
	libyajl-dev libprotobuf-c-dev libncurses-dev
CROSS_PACKAGES := binutils-aarch64-linux-gnu debian-archive-keyring
PACKAGES := gcc pkg-config protobuf-compiler protobuf-c-compiler \
	$(if $(CROSS),$(CROSS_PACKAGES),$(LIBRARY_PACKAGES))
PACKAGES_format := clang-format
PACKAGES_lint := clang-format clang-tidy shellcheck flake8 mandoc libcmocka-dev libopenmpi-dev
# Everything waits for this, so that `make -j deps test` works.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

.PHONY: all help deps demo test sanitize bench format lint lint-layers clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/stopframe ## build build/stopframe and its shell completion

ifneq ($(CROSS),)
include packaging/cross/Makefile
endif

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 14

deps: ## install the missing packages for the build, and for the targets named after it
	@scripts/install-packages $(sort $(PACKAGES) $(foreach goal,$(MAKECMDGOALS),$(PACKAGES_$(goal))))

demo: $(BUILD)/stopframe $(BUILD)/wordcount ## profile a small program and print its report
	$(BUILD)/stopframe record -o $(BUILD)/demo.rec -- $(BUILD)/wordcount
	$(BUILD)/stopframe report $(BUILD)/demo.rec

$(BUILD)/wordcount: examples/wordcount.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -O2 -g $(WARNINGS) $(WERROR) -o $@ $<

$(BUILD)/stopframe: $(call objects,cli) $(CORE)
	$(call announce,LINK)$(LINK) -o $@ $^ $(LDLIBS)

$(CORE): $(call objects,lib sampler symbolize)
	@rm -f $@
	$(call announce,AR)$(AR) rcs $@ $^

$(BUILD)/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(call announce,CC)$(COMPILE) -c -o $@ $<

include symbolize/output/flame/Makefile
include symbolize/output/exports/Makefile
include symbolize/output/page/Makefile
include tests/Makefile
include packaging/Makefile

format: | $(AFTER_DEPS) ## lay out the sources
	@clang-format -i $(SOURCES)

lint-layers: $(call objects,cli lib sampler symbolize) ## check that no file depends on a layer above it, or in a circle
	scripts/check-layers $(BUILD)

lint: lint-layers $(GENERATED) $(LINT_ALSO) | $(AFTER_DEPS) ## check the layout, the C, the scripts and the manual
	@clang-format --dry-run -Werror $(SOURCES)
	@printf '%s\n' $(filter %.c,$(SOURCES)) | xargs -P $(shell nproc) -I FILE \
		clang-tidy --quiet FILE -- $(LANGUAGE) $(TEST_DEFINES) $(MPI_INCLUDES) $(WARNINGS)
	shellcheck $(SCRIPTS)
	/usr/bin/python3 -m flake8 --max-line-length 100 tests/bench tests/fuzz tests/support tests/targets
	mandoc -Tlint -W warning man/*

clean: ## remove what was built
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -path $(BUILD)/tests/programs -prune -o -type f -name '*.d' -print 2>/dev/null)
