# Included by tests/Makefile. Each *.sh here and in arm64/ is a test that runs in an emulated
# machine: see `run`.

GUEST_TESTS := $(wildcard tests/guest/*.sh)
ARM64_TESTS := $(GUEST_TESTS) $(wildcard tests/guest/arm64/*.sh)
QUICK_ARM64_TESTS := $(addprefix tests/guest/arm64/,quick.sh redis.sh second_repair.sh)
SCRIPTS += $(addprefix tests/guest/,all-tests disk init native-build run run-all run-tests) $(ARM64_TESTS)
SCRIPTS += tests/stacks/prebuild tests/recordings/portable/record.sh

ARM64_BUILD := $(BUILD)$(if $(filter x86_64,$(MACHINE)),/aarch64)

# An amd64 guest runs this machine's own programs.
for_this_machine = $(foreach kernel,$(1),$(if $(findstring arm64,$(kernel))$(filter x86_64,$(MACHINE)),$(kernel)))
KERNELS ?= $(call for_this_machine,5.10 6.1 6.1-full 6.12 6.12-full 6.1-arm64 6.12-arm64-16k)

# Podman itself would start services, so the containers have only its runtime and its defaults.
PACKAGES_containers := crun golang-github-containers-common
PACKAGES_test += $(PACKAGES_containers)
PACKAGES_guests := qemu-system-arm cpio debian-archive-keyring e2fsprogs kmod xz-utils \
	libcmocka-dev g++ clang lld mold $(PACKAGES_containers) \
	$(if $(filter x86_64,$(MACHINE)),qemu-system-x86 gcc-multilib $(CROSS_PACKAGES))
PACKAGES_guests-quick := $(filter-out clang lld mold,$(PACKAGES_guests))
PACKAGES_guests += default-jdk-headless $(call unless_present,go,golang-go)

# The programs that some scripts ask for.
guests_ask_for = $(shell sed -n 's/^. $(1): //p' $(2) </dev/null)
guest_programs = $(BUILD)/stopframe $(addprefix $(BUILD)/tests/system/,$(call guests_ask_for,tests,$(1))) \
	$(addprefix $(BUILD)/tests/targets/,$(call for_this_architecture,$(call guests_ask_for,needs,$(1))))

.PHONY: guests guests-quick guest-build guest-tests guest-programs arm64-programs

guest-programs: $(call guest_programs,$(GUEST_TESTS))

# What the tests of stacks would otherwise compile in the guest.
HOST_BUILD ?= $(BUILD)
PREBUILDERS := $(addprefix $(HOST_BUILD)/tests/system/,test_stacks test_every_instruction)
$(BUILD)/tests/targets/prebuilt.tar: $(wildcard tests/stacks/*) tests/targets/target.h \
		$(PREBUILDERS:$(HOST_BUILD)/%=%.c) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(call announce,TAR)CC='$(CC)' CXX='$(CXX)' tests/stacks/prebuild $@ $(PREBUILDERS)

GO_PREBUILDERS := $(addprefix $(HOST_BUILD)/tests/system/,test_stacks test_go)
$(BUILD)/tests/targets/prebuilt-go.tar: $(wildcard tests/stacks/*.go tests/targets/go/*) \
		$(GO_PREBUILDERS:$(HOST_BUILD)/%=%.c) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(call announce,TAR)CC='$(CC)' CXX='$(CXX)' GO=go ONLY='go go_* cgo_*' \
		tests/stacks/prebuild $@ $(GO_PREBUILDERS)

# ARM64_TESTS='SCRIPT...' builds for those alone.
arm64-programs: | $(AFTER_DEPS) $(if $(filter aarch64,$(MACHINE)),guest-programs) \
		$(if $(filter prebuilt.tar,$(call guests_ask_for,needs,$(ARM64_TESTS))),$(PREBUILDERS)) \
		$(if $(filter prebuilt-go.tar,$(call guests_ask_for,needs,$(ARM64_TESTS))),$(GO_PREBUILDERS))
	@$(MAKE) --no-print-directory guest-programs GUEST_TESTS='$(ARM64_TESTS)' ARCH=aarch64 \
		BUILD=$(ARM64_BUILD) HOST_BUILD=$(BUILD)

guests: guest-programs $(if $(findstring arm64,$(KERNELS)),arm64-programs) ## test on Linux 5.10, 6.1 and 6.12 and on AArch64, in QEMU; KERNELS and CORES choose
	@BUILD=$(BUILD) tests/guest/run-all '$(KERNELS)' $(ARM64_TESTS)

PACKAGES_guest-build := $(PACKAGES_guests) apt-utils
guest-build: ARM64_TESTS = tests/guest/native-build
guest-build: arm64-programs ## run `make deps demo` and `make deps check` on an AArch64 Debian in QEMU
	@BUILD=$(BUILD) GUEST_SECONDS=14400 ARCHIVES='?essential apt make $(PACKAGES) $(PACKAGES_check)' \
		tests/guest/run 6.1-arm64 $(ARM64_TESTS) $(CORES)

# The others are run by the scripts in arm64/, or need this machine's build tools or servers.
GUEST_SYSTEM_TESTS ?= $(filter-out completion containers core_runtimes every_instruction go harm_transfers \
	harm_waits install java layers mpi nginx python redis stacks whole_groups, \
	$(patsubst tests/system/test_%.c,%,$(wildcard tests/system/*.c)))
ALL_TESTS := $(BUILD)/tests/all-tests
PACKAGES_guest-tests := $(PACKAGES_guests)
guest-tests: | $(AFTER_DEPS) ## run most of tests/system under an AArch64 kernel; GUEST_SYSTEM_TESTS chooses
	@mkdir -p $(dir $(ALL_TESTS))
	@printf '# %s\n' 'tests: $(GUEST_SYSTEM_TESTS:%=test_%)' 'files: $(abspath $(ARM64_BUILD))/stopframe-static' \
		'needs: split-static $(filter-out mpi_% Workers.class,$(notdir $(TARGETS)))' | \
		cat - tests/guest/all-tests >$(ALL_TESTS)
	@$(MAKE) --no-print-directory static ARCH=aarch64 BUILD=$(ARM64_BUILD)
	@$(MAKE) --no-print-directory arm64-programs ARM64_TESTS=$(ALL_TESTS)
	@BUILD=$(BUILD) GUEST_SECONDS=14400 tests/guest/run 6.1-arm64 $(ALL_TESTS)

guests-quick: ARM64_TESTS = $(QUICK_ARM64_TESTS)
guests-quick: guest-programs arm64-programs ## a short selection of that, on the oldest, the newest and AArch64
	@BUILD=$(BUILD) QUICK=yes tests/guest/run-all '$(call for_this_machine,5.10 6.12-full)' $(GUEST_TESTS)
	@BUILD=$(BUILD) QUICK=yes tests/guest/run-all 6.1-arm64 $(QUICK_ARM64_TESTS)
