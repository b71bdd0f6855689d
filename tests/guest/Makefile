# Included by tests/Makefile. Each *.sh here is a test that runs in an emulated machine: see `run`.

GUEST_TESTS := $(wildcard tests/guest/*.sh)
guests_ask_for = $(shell sed -n 's/^. $(1): //p' $(GUEST_TESTS) </dev/null)
GUEST_PROGRAMS := $(BUILD)/stopframe $(addprefix $(BUILD)/tests/targets/,$(call guests_ask_for,needs)) \
	$(addprefix $(BUILD)/tests/system/,$(call guests_ask_for,tests))
KERNELS ?= 5.10 6.1 6.1-full 6.12 6.12-full
SCRIPTS += $(addprefix tests/guest/,init run run-all run-tests) $(GUEST_TESTS)

# Podman itself would start services, so the containers have only its runtime and its defaults.
PACKAGES_containers := crun golang-github-containers-common
PACKAGES_test += $(PACKAGES_containers)
PACKAGES_guests := qemu-system-x86 cpio debian-archive-keyring libcmocka-dev gcc-multilib \
	$(PACKAGES_containers)
PACKAGES_guests-quick := $(PACKAGES_guests)

.PHONY: guests guests-quick

guests: $(GUEST_PROGRAMS) ## test on Linux 5.10, 6.1 and 6.12 in QEMU; KERNELS and CORES choose
	@BUILD=$(BUILD) tests/guest/run-all '$(KERNELS)' $(GUEST_TESTS)

guests-quick: $(GUEST_PROGRAMS) ## a short selection of that, on the oldest and the newest
	@BUILD=$(BUILD) QUICK=yes tests/guest/run-all '5.10 6.12-full' $(GUEST_TESTS)
