# Included by tests/Makefile. Each C file here is a libFuzzer target. `make fuzz` is a short run from
# a fixed seed, and `make fuzz FUZZ_SECONDS=600` a long one that keeps its corpus.

FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_LENGTH = $(if $(FUZZ_SECONDS),-max_total_time=$(FUZZ_SECONDS),-seed=1 -runs=20000)
PACKAGES_fuzz := clang libclang-rt-dev zstd

.PHONY: fuzz run-fuzzers

fuzz: | $(AFTER_DEPS) ## fuzz each parser briefly, or for FUZZ_SECONDS
	$(MAKE) run-fuzzers BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='-O1 -g' WERROR= \
		SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

run-fuzzers: $(addprefix run-fuzzer-,$(FUZZERS))

run-fuzzer-%: $(BUILD)/tests/fuzz/% $(BUILD)/corpus/%
	@G_SLICE=always-malloc G_DEBUG=fatal-criticals $< $(FUZZ_LENGTH) -timeout=30 -max_len=8192 \
		-artifact_prefix=$(BUILD)/ $(BUILD)/corpus/$* >$(BUILD)/$*.log 2>&1 || \
		{ tail -n 60 $(BUILD)/$*.log; exit 1; }
	@sed -n 's/^Done/$*: no fault in/p' $(BUILD)/$*.log

$(addprefix $(BUILD)/tests/fuzz/,$(FUZZERS)): %: %.o $(CORE)
	$(call announce,LINK)$(LINK) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

$(BUILD)/corpus/%:
	@mkdir -p $@

$(BUILD)/corpus/recording:
	@mkdir -p $@
	cp tests/recordings/*.rec $@
	cat tests/recordings/format-1.rec | zstd -d >$@/records

$(BUILD)/corpus/procfs_text:
	@mkdir -p $@
	for name in stat schedstat status maps; do head -c 1000 /proc/self/$$name >$@/$$name; done
	echo '7 0x1 0x2 0x3 0x4 0x5 0x6 0x7ffc00 0x401000' >$@/syscall
