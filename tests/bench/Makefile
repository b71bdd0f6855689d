# Included by tests/Makefile. Each C file here holds a benchmark, harness/ runs them, and each file
# in targets/ is a program for them to profile.

BENCH := $(BUILD)/tests/bench/bench
BENCH_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard tests/bench/*.c))) \
	$(call objects,tests/bench/harness) $(call objects,tests/support)
BENCH_TARGETS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/targets/*.c))

PACKAGES_bench-programs := libcmocka-dev default-jdk-headless
PACKAGES_bench := $(PACKAGES_bench-programs) redis-tools wrk libgoogle-perftools4 elfutils zstd
# Ubuntu has a perf for each kernel, under another name.
PACKAGES_bench += $(if $(ON_DEBIAN),linux-perf)

.PHONY: bench-programs

# Without redis, the benchmarks that need it are skipped.
bench: $(if $(AFTER_DEPS)$(shell command -v redis-check-rdb),$(REDIS_SERVER))
bench: $(if $(AFTER_DEPS),$(NGINX) $(POSTGRESQL) conda-programs)
bench: bench-programs ## measure against the yardsticks; ONLY='PATTERN...' picks, SCALE=0.1 hurries
	@set -f; $(BENCH) $(ONLY)

bench-programs: $(BUILD)/stopframe $(BENCH) $(BENCH_TARGETS) \
	$(addprefix $(BUILD)/tests/targets/,churn crashes shares waiter java/Workers.class)

$(BENCH): $(BENCH_OBJECTS) $(CORE)
	$(call announce,LINK)$(LINK) -o $@ $^ $(LDLIBS) -lcmocka

$(BENCH_TARGETS): $(BUILD)/%: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(call announce,CC)$(CC) $(TARGET_FLAGS) -o $@ $<

# Programs with 100,000 functions. Assembling a unit costs a hundredth of compiling it.
LARGE := $(BUILD)/tests/bench/targets/large
bench-programs: $(LARGE)/tour $(LARGE)/clock_loop

$(LARGE)/units.o: tests/bench/targets/large/unit.c | $(AFTER_DEPS)
	@mkdir -p $(@D)/units
	$(call announce,CC)$(CC) -O2 -g -S -o $(@D)/units/unit.s $<
	@for unit in $$(seq 1000 1099); do sed "s/UNIT/$$unit/g" $(@D)/units/unit.s | \
		$(CC) -c -x assembler -o $(@D)/units/$$unit.o - || exit; done
	@$(CC) -r -o $@ $(@D)/units/*.o && rm -r $(@D)/units

$(LARGE)/tour: tests/bench/targets/large/tour.c $(LARGE)/units.o
	$(call announce,CC)$(CC) $(TARGET_FLAGS) -o $@ $< $(LARGE)/units.o

$(LARGE)/clock_loop: tests/bench/targets/clock_loop.c $(LARGE)/units.o
	$(call announce,CC)$(CC) $(TARGET_FLAGS) -o $@ $< $(LARGE)/units.o

# Without these, the page's benchmark is skipped.
PACKAGES_bench += $(PACKAGES_browser)
bench: $(if $(AFTER_DEPS),$(NODE_MODULES))
