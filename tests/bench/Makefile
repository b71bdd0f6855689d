# Included by tests/Makefile. Each C file here holds a benchmark, harness/ runs them, and each file
# in targets/ is a program for them to profile.

BENCH := $(BUILD)/tests/bench/bench
BENCH_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard tests/bench/*.c))) \
	$(call objects,tests/bench/harness) $(call objects,tests/support)
BENCH_TARGETS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/targets/*.c))

PACKAGES_bench-programs := libcmocka-dev
PACKAGES_bench := $(PACKAGES_bench-programs) redis-tools
# Ubuntu has a perf for each kernel, under another name.
PACKAGES_bench += $(shell grep -qsx ID=debian /etc/os-release && echo linux-perf)

.PHONY: bench-programs

# Without redis, the benchmarks that need it are skipped.
bench: $(if $(AFTER_DEPS)$(shell command -v redis-check-rdb),$(REDIS_SERVER))
bench: bench-programs ## measure against the yardsticks; ONLY='NAME...' picks benchmarks
	@$(BENCH) $(ONLY)

bench-programs: $(BUILD)/stopframe $(BENCH) $(BENCH_TARGETS)

$(BENCH): $(BENCH_OBJECTS) $(CORE)
	$(call announce,LINK)$(LINK) -o $@ $^ $(LDLIBS) -lcmocka

$(BENCH_TARGETS): $(BUILD)/%: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(call announce,CC)$(CC) $(TARGET_FLAGS) -o $@ $<
