# Included by tests/Makefile. Each *.test.js here is a node:test program that drives Chromium. One
# runs alone as `node tests/browser/NAME.test.js`, after `make browser-programs`.

BROWSER_TESTS := $(sort $(wildcard tests/browser/*.test.js))
SYNTHESIZE := $(BUILD)/tests/browser/support/synthesize
NODE_MODULES := node_modules/.package-lock.json

PACKAGES_node := $(call unless_present,node,nodejs) $(call unless_present,npm,npm)
PACKAGES_test += $(PACKAGES_node)
PACKAGES_sanitize += $(PACKAGES_node)
PACKAGES_lint += $(PACKAGES_node)

$(NODE_MODULES): package-lock.json | $(AFTER_DEPS)
	npm ci --ignore-scripts --no-audit --no-fund

$(SYNTHESIZE): $(SYNTHESIZE).o $(CORE)
	$(call announce,LINK)$(LINK) -o $@ $^ $(LDLIBS)

# Its own make would install them too, at the same time as another goal.
sanitize: $(NODE_MODULES)

.PHONY: browser-programs
browser-programs: $(BUILD)/stopframe $(SYNTHESIZE) $(NODE_MODULES)
