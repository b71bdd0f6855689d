# Included by the top Makefile.

# The names of system calls by number, from the kernel's headers, as array initializers.
$(BUILD)/generated/calls_%.h: | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(call announce,GEN)echo '#include <asm/unistd_$*.h>' | $(CC) -E -dM - >$@.macros
	@sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' $@.macros >$@

X86_CALL_NAMES := $(BUILD)/generated/calls_64.h $(BUILD)/generated/calls_32.h
GENERATED += $(X86_CALL_NAMES)
$(call objects,lib/arch/x86): $(X86_CALL_NAMES)
