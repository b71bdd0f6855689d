# Included by the top Makefile.

PPROF_CODE := $(BUILD)/generated/pprof.pb-c
GENERATED += $(PPROF_CODE).h

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: symbolize/output/exports/%.proto | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(call announce,GEN)protoc --proto_path=$(<D) --c_out=$(@D) $<

$(PPROF_CODE).o: $(PPROF_CODE).c
	$(call announce,CC)$(COMPILE) -c -o $@ $<

$(BUILD)/symbolize/output/exports/pprof.o: $(PPROF_CODE).h
$(CORE): $(PPROF_CODE).o
