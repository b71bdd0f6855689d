# Included by the top Makefile. Each file in unit/ and system/ is a cmocka program, and each file in
# targets/ is a program for them to profile. The folders of unit/ mirror those of the product.

TESTS := $(patsubst %.c,$(BUILD)/%,$(sort $(shell find tests/unit -name '*.c')) $(wildcard tests/system/*.c))
TARGETS := $(addprefix $(BUILD)/,$(basename $(wildcard tests/targets/*.c tests/targets/*.cc)))
# Some are built a second way too, and get the way as a suffix.
for_this_architecture = $(if $(filter x86_64,$(ARCH)),$(1),$(filter-out %-32 %-multilib,$(1)))
TARGETS += $(addprefix $(BUILD)/tests/targets/,$(call for_this_architecture,sleepers-framed \
	sleepers-unoptimized sleepers-32 varied-framed varied-32 waits-framed waits-32 transfers-framed \
	transfers-32 cut_transfer-32 crashes-32 lock_kinds-32 lock_kinds-static leak_checked-sanitized))
TARGETS += $(BUILD)/tests/targets/loopback.so $(BUILD)/tests/targets/mpi_job-mpich
TARGETS += $(BUILD)/tests/targets/java/Workers.class
PROGRAMS ?= $(BUILD)/tests/programs
TEST_DEFINES := -DBUILD_DIRECTORY='"$(abspath $(BUILD))"' -DSOURCE_DIRECTORY='"$(CURDIR)"' \
	-DPROGRAMS_DIRECTORY='"$(abspath $(PROGRAMS))"'

# Targets stand for the user's programs: optimized, with no frame pointers and no sanitizers.
TARGET_FLAGS = -D_GNU_SOURCE -iquote . -O2 -g -fomit-frame-pointer -pthread -Wall -Wextra \
	$(WERROR) -MMD -MP

MPI_INCLUDES = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c))

ON_DEBIAN := $(shell grep -sx ID=debian /etc/os-release)
PACKAGES_test := libcmocka-dev g++ binutils llvm redis-tools libcap2-bin
PACKAGES_test += $(call for_this_architecture,gcc-multilib)
# The toolchains whose output is unwound and named.
PACKAGES_test += clang gfortran lld mold dwz xz-utils libboost-context-dev
PACKAGES_test += musl-tools
# What makes, compresses and reads core files.
PACKAGES_test += gdb elfutils zstd
PACKAGES_test += gdc gnat ocaml-nox fp-compiler ghc luajit
# These often come from elsewhere.
unless_present = $(if $(shell command -v $(1)),,$(2))
PACKAGES_test += $(call unless_present,go,golang-go) $(call unless_present,rustc,rustc) \
	$(call unless_present,node,nodejs)
# What reads the exports, and shows `top`.
PACKAGES_test += libdevel-nytprof-perl valgrind tmux
PACKAGES_test += python3 libpython3-dev default-jdk-headless
# Debian's alternatives prefer Open MPI, and the tests call each by its own name.
PACKAGES_test += openmpi-bin libopenmpi-dev mpich libmpich-dev
PACKAGES_test += curl
PACKAGES_sanitize = $(PACKAGES_test)
PACKAGES_test-tools = $(PACKAGES_test)
PACKAGES_soak := $(PACKAGES_test)
PACKAGES_mutants := $(PACKAGES_test)

# Debian's redis-server is a link to this program. Its own package would also start a service.
REDIS_SERVER := $(BUILD)/tests/bin/redis-server
test sanitize bench: export PATH := $(abspath $(BUILD))/tests/bin:$(PATH)

$(REDIS_SERVER): | $(AFTER_DEPS)
	@mkdir -p $(@D)
	ln -sf "$$(command -v redis-check-rdb)" $@

# Installing nginx would start a service too, so `deps` takes the program out of its package.
# Without it, its tests are skipped.
NGINX := $(BUILD)/tests/bin/nginx
test sanitize: $(if $(AFTER_DEPS),$(NGINX))

$(NGINX): | $(AFTER_DEPS)
	@mkdir -p $(@D)
	-scripts/unpack-program nginx /usr/sbin/nginx $@

POSTGRESQL := $(BUILD)/tests/postgresql
test sanitize: $(if $(AFTER_DEPS),$(POSTGRESQL))

# After nginx, since apt runs only once at a time.
$(POSTGRESQL): | $(AFTER_DEPS) $(NGINX)
	-scripts/unpack-postgresql $@

# Where systemd is not installed, its package is only unpacked.
SYSTEMD_ANALYZE := $(BUILD)/tests/bin/systemd-analyze
test sanitize: $(if $(AFTER_DEPS),$(SYSTEMD_ANALYZE))
PACKAGES_test += $(if $(ON_DEBIAN),$(call unless_present,systemd-analyze,libsystemd-shared))

$(SYSTEMD_ANALYZE): | $(AFTER_DEPS) $(POSTGRESQL)
	@mkdir -p $(@D)
	-scripts/unpack-program systemd /usr/bin/systemd-analyze $@

# From conda-forge. The oldest Python and the oldest JDK are ones that stopframe does not know.
.PHONY: conda-programs
test sanitize: $(if $(AFTER_DEPS),conda-programs)
conda-programs:
	@scripts/install-programs $(abspath $(PROGRAMS)) py-spy \
		$(addprefix python=,3.8 3.9 3.10 3.11 3.12 3.13 3.14) \
		$(addprefix python-freethreading=,3.13 3.14) $(addprefix openjdk=,11 21 25) \
		go-nocgo=1.26

$(TARGETS): | $(AFTER_DEPS)
$(BUILD)/tests/targets/openmp: TARGET_FLAGS += -fopenmp
$(BUILD)/tests/targets/mpi_job: TARGET_FLAGS += $(MPI_INCLUDES)
$(BUILD)/tests/targets/mpi_job: TARGET_LIBRARIES = $(shell pkg-config --libs ompi-c)

$(BUILD)/tests/targets/mpi_job-mpich: tests/targets/mpi_job.c
	@mkdir -p $(@D)
	$(call announce,CC)$(CC) $(TARGET_FLAGS) -o $@ $< $(shell pkg-config --cflags --libs mpich)

$(BUILD)/tests/targets/loopback.so: tests/targets/preload/loopback.c
	@mkdir -p $(@D)
	$(call announce,CC)$(CC) $(TARGET_FLAGS) -shared -fPIC -o $@ $<

$(BUILD)/tests/targets/java: $(BUILD)/tests/targets/java/Workers.class ;
$(BUILD)/tests/targets/java/Workers.class: $(wildcard tests/targets/java/*.java)
	@mkdir -p $(@D)
	$(call announce,JAVAC)/usr/lib/jvm/default-java/bin/javac --release 11 -encoding UTF-8 -d $(@D) $^

.PHONY: test-programs
test-programs: $(BUILD)/stopframe $(TESTS) $(TARGETS) $(REDIS_SERVER)

test: test-programs browser-programs ## run the tests
	@BUILD=$(BUILD) tests/run $(filter-out $(EXCEPT_PROGRAMS),$(TESTS) $(BROWSER_TESTS))

CHECKS := $(filter $(BUILD)/tests/unit/%,$(TESTS)) $(BUILD)/tests/system/test_commands
PACKAGES_check := libcmocka-dev g++
.PHONY: check check-programs
check-programs: $(BUILD)/stopframe $(CHECKS) \
	$(addprefix $(BUILD)/tests/targets/,many_sleepers inlined_c inlined_cxx split)

# It builds on every core, unless -j says otherwise. It waits for `all`, so that two makes never
# build one file.
check: | $(filter all deps,$(MAKECMDGOALS)) ## run the unit tests and each command once, in about a minute
	@$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc)) check-programs
	@BUILD=$(BUILD) tests/run $(CHECKS)

# The oldest is one that stopframe does not know.
.PHONY: test-go
PACKAGES_test-go := $(PACKAGES_test)
test-go: $(BUILD)/stopframe $(BUILD)/tests/system/test_go ## test goroutines with each version of Go, built in several ways
	@$(if $(AFTER_DEPS),scripts/install-programs $(abspath $(PROGRAMS)) \
		$(addprefix go-nocgo=1.,16 17 18 20 21 22 23 24 25 26))
	ALL_GOS=1 $(BUILD)/tests/system/test_go

.PHONY: test-cores
PACKAGES_test-cores := $(PACKAGES_test)
test-cores: $(BUILD)/stopframe $(BUILD)/tests/system/test_stacks ## compare the cores of all programs in tests/stacks with gdb and eu-stack; GCORE=1 for gcore's
	ALL_CORES=1 ONLY='core_of_*' $(BUILD)/tests/system/test_stacks

SOAK := $(BUILD)/tests/soak/rates $(BUILD)/tests/soak/soak
SOAK_MINUTES ?= 10
.PHONY: soak mutants

soak: test-programs $(SOAK) ## measure the rates of harm, and run all self-checking targets under random profilers
	$(BUILD)/tests/soak/rates
	$(BUILD)/tests/soak/soak $(SOAK_MINUTES)

COMPARE_TABLES := $(BUILD)/tests/tables/compare
.PHONY: compare-tables
compare-tables: $(COMPARE_TABLES) ## compare the analysis of instructions with the tables of FILES, of any architecture
	$(COMPARE_TABLES) $(FILES)

$(COMPARE_TABLES): %: %.o $(CORE)
	$(call announce,LINK)$(LINK) -o $@ $^ $(LDLIBS)

mutants: | $(AFTER_DEPS) ## take out each protection in turn, and expect its test to fail
	@tests/mutants

# Go compiles its runtimes once, for both passes.
sanitize: | $(AFTER_DEPS) ## run the tests under AddressSanitizer and UndefinedBehaviorSanitizer
	@mkdir -p $(BUILD)/tests/go-cache $(BUILD)/sanitize/tests
	@cd $(BUILD)/sanitize/tests && { test -e go-cache || ln -s ../../tests/go-cache; }
	$(MAKE) test BUILD=$(BUILD)/sanitize PROGRAMS=$(PROGRAMS) \
		SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'

# It leaves out slow tests that run the same C code as others do: those of one more version, way of
# building or server, and those of the page's own behaviour. None of them needs root.
.PHONY: sanitize-quick
PACKAGES_sanitize-quick = $(PACKAGES_test)
sanitize-quick: export EXCEPT := *_in_python_3_1[0-3] *_in_python_3_13t *_in_python_3_9 *_in_jdk_21 \
	transfers_are_finished_in_a_* split_stack_gold without_repair_each_*
sanitize-quick: export EXCEPT_PROGRAMS := $(addprefix %/test_,mpi planted_faults redis short_waits) \
	$(patsubst %,\%/%.test.js,harness page_flames page_layout page_search page_timeline)
sanitize-quick: sanitize ## the same, without slow tests that run the same C code as others

$(BUILD)/tests/%.o: CPPFLAGS += $(TEST_DEFINES)

$(TESTS) $(SOAK): %: %.o $(call objects,tests/support) $(filter-out %/main.o,$(call objects,cli)) $(CORE)
	$(call announce,LINK)$(LINK) -o $@ $^ $(LDLIBS) -lcmocka

$(BUILD)/tests/targets/%: tests/targets/%.c
	@mkdir -p $(@D)
	$(call announce,CC)$(CC) $(TARGET_FLAGS) -o $@ $< $(TARGET_LIBRARIES)

define build_way
$$(BUILD)/tests/targets/%-$(1): tests/targets/%.c
	@mkdir -p $$(@D)
	$$(call announce,CC)$$(CC) $$(TARGET_FLAGS) $(2) -o $$@ $$<
endef
$(eval $(call build_way,framed,-fno-omit-frame-pointer -fstack-clash-protection))
$(eval $(call build_way,unoptimized,-O0 -fno-omit-frame-pointer))
$(eval $(call build_way,32,-m32))
$(eval $(call build_way,static,-static))
$(eval $(call build_way,sanitized,-fsanitize=address))

$(BUILD)/tests/targets/%: tests/targets/%.cc
	@mkdir -p $(@D)
	$(call announce,CXX)$(CXX) $(TARGET_FLAGS) -o $@ $<

include tests/browser/Makefile
include tests/bench/Makefile
include tests/fuzz/Makefile
include tests/guest/Makefile
include tests/languages/Makefile

# `make deps test-tools` fetches all that `make deps test` would, and runs nothing.
.PHONY: test-tools
test-tools: conda-programs $(NGINX) $(SYSTEMD_ANALYZE) $(NODE_MODULES)
