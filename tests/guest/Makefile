# Included by tests/Makefile. Each *.sh here is a test that runs in an emulated machine: see `run`.

GUEST_TESTS := $(wildcard tests/guest/*.sh)
GUEST_TARGETS := $(addprefix $(BUILD)/tests/targets/,$(shell sed -n 's/^. needs: //p' $(GUEST_TESTS) </dev/null))
KERNELS ?= 5.10 6.1 6.12
SCRIPTS += $(addprefix tests/guest/,init run run-all) $(GUEST_TESTS)

PACKAGES_guests := qemu-system-x86 cpio debian-archive-keyring
PACKAGES_guests-quick := $(PACKAGES_guests)

.PHONY: guests guests-quick

guests: $(BUILD)/stopframe $(GUEST_TARGETS) ## test on Linux 5.10, 6.1 and 6.12 in QEMU; KERNELS and CORES choose
	@BUILD=$(BUILD) tests/guest/run-all '$(KERNELS)' $(GUEST_TESTS)

guests-quick: $(BUILD)/stopframe $(GUEST_TARGETS) ## the same on the oldest and the newest, with 4 cores
	@BUILD=$(BUILD) CORES=4 tests/guest/run-all '5.10 6.12' $(GUEST_TESTS)
