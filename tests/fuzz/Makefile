# Included by tests/Makefile. Each C file here is a libFuzzer target. `make fuzz` is a short run from
# a fixed seed, and `make fuzz FUZZ_SECONDS=600` a long one that keeps its corpus.

FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_LENGTH = $(if $(FUZZ_SECONDS),-max_total_time=$(FUZZ_SECONDS),-seed=1 -runs=20000)
PACKAGES_fuzz := clang libclang-rt-dev zstd python3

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

$(BUILD)/tests/fuzz/recording: LDFLAGS += -Wl,--wrap=g_malloc,--wrap=g_free,--wrap=elf_file_open_at

$(BUILD)/corpus/%:
	@mkdir -p $@

$(BUILD)/corpus/recording:
	@mkdir -p $@
	cp tests/recordings/*.rec $@
	cat tests/recordings/format-1.rec | zstd -d >$@/records
	cat tests/recordings/format-2.rec | zstd -d >$@/records-2

$(BUILD)/corpus/procfs_text:
	@mkdir -p $@
	for name in stat sched schedstat status maps; do head -c 1000 /proc/self/$$name >$@/$$name; done
	echo '7 0x1 0x2 0x3 0x4 0x5 0x6 0x7ffc00 0x401000' >$@/syscall
	printf 'NSpid:\t4100\t7\n' >$@/nested
	echo '0: 0100007F:1F90 0100007F:C350 01 0:0 0:0 0 0 0 77 1' >$@/tcp
	printf '0: %032d:1F90 %032d:0000 0A 0:0 0:0 0 0 0 78 1\n' 1 0 >$@/tcp6
	echo '0: 2 0 10000 0001 01 79 /run/a b' >$@/unix

$(BUILD)/corpus/kernel_text:
	@mkdir -p $@
	head -n 1 /proc/stat >$@/stat
	printf '2:cpu,cpuacct:/a\n0::/../b\n' >$@/cgroup
	printf '%s' '37 36 0:33 /a /c\040d rw - cgroup cgroup rw,cpu' >$@/mount
	printf '%s' '46 36 0:42 / /c rw shared:9 - cgroup2 none rw' >$@/mount2
	printf 'nr_periods 9\nnr_throttled 4\nthrottled_usec 7\n' >$@/throttling
	echo '25000 100000' >$@/quota
	echo '0-3,8' >$@/cores
	printf '[<0>] irqentry_exit+0x1/0x2\n[<0>] asm_exc_page_fault+0x1/0x2 [m]\n' >$@/stack

$(BUILD)/corpus/elf_symbols:
	@mkdir -p $@
	for bits in 64 $(call for_this_architecture,-32); do \
		gcc $$(test $$bits = 64 || echo -m32) -O1 -fPIC -shared -nostdlib -Wl,-z,noseparate-code,-z,norelro \
		-o $@/$${bits#-} tests/targets/naming/calls.c tests/targets/naming/handwritten.s; done
	cp $@/64 $@/no-sections && head -c 8 /dev/zero | dd of=$@/no-sections bs=1 seek=40 conv=notrunc status=none
	head -c 100 /dev/zero | tr '\0' '\1' >$@/link
	objcopy --strip-all --add-section .debug_sup=$@/link $@/64 $@/supplement
	gcc -nostdlib -static -s -Wl,-z,noseparate-code,-z,noexecstack,-Ttext-segment=0 -o $@/go \
		tests/fuzz/go_table.s

$(BUILD)/corpus/jitdump:
	@mkdir -p $@
	gcc -iquote . -o $(BUILD)/write_jitdump tests/stacks/jitdump.c
	cd $@ && $(abspath $(BUILD))/write_jitdump only-write

$(BUILD)/corpus/core:
	@mkdir -p $@
	/usr/bin/python3 tests/fuzz/make_cores.py $@
	zstd -q $@/x86_64
