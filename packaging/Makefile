# Included by the top Makefile. docs/install.md describes these targets.

VERSION := $(shell sed -n 's/.*STOPFRAME_VERSION "\(.*\)"/\1/p' lib/base/version.h)
COMPLETIONS := $(BUILD)/completion/stopframe.bash $(BUILD)/completion/stopframe.zsh
STATIC := $(BUILD)/stopframe-static
TARBALL := $(BUILD)/stopframe-$(VERSION).tar.gz
SCRIPTS += packaging/install-files packaging/build-deb packaging/completion/describe \
	packaging/completion/stopframe.bash examples/upload-pprof

PACKAGES_deb := dpkg-dev
PACKAGES_dist := git
STATIC_PACKAGES := libbz2-dev libpcre2-dev
PACKAGES_static := $(if $(CROSS),,$(STATIC_PACKAGES))

.PHONY: install uninstall deb dist static

# So that `sudo make install` after `make` has nothing left to build.
all: $(if $(CROSS),,$(COMPLETIONS))

# PREFIX, DESTDIR and the like reach the script in the environment, whatever characters they hold.
install: all ## install the program, its manual, examples and shell completion under DESTDIR and PREFIX
	@packaging/install-files install $(BUILD)

uninstall: ## remove what install put there
	@packaging/install-files uninstall $(BUILD)

deb: all ## build a Debian package in build/
	@packaging/build-deb $(BUILD) $(VERSION)

dist: | $(AFTER_DEPS) ## pack the last commit as a source tarball in build/
	@test -e .git || { echo 'make dist needs a git checkout, and this is none' >&2; exit 1; }
	@git diff --quiet HEAD || echo 'warning: changes that are not committed are left out' >&2
	@mkdir -p $(BUILD)
	git -c tar.umask=022 archive --prefix=stopframe-$(VERSION)/ -o $(TARBALL) HEAD

static: $(STATIC) ## build build/stopframe-static, one file to copy to a server

# As an archive that comes last, it is used only where elfutils lacks these functions.
SEARCH_TREE := $(BUILD)/packaging/search_tree.a
$(SEARCH_TREE): $(BUILD)/packaging/search_tree.o
	$(call announce,AR)$(AR) rcs $@ $^

# An object that comes before the archive takes the place of the member with the same functions.
# Debian calls yajl's archive yajl_s, and builds libunwind's in a way that rules out -static-pie.
$(STATIC): $(call objects,cli packaging/static) $(CORE) $(SEARCH_TREE)
	$(call announce,LINK)$(LINK) -static -Wl,--strip-debug -o $@ $(filter-out $(SEARCH_TREE),$^) -liberty \
		$(patsubst -lyajl,-lyajl_s,$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES))) $(SEARCH_TREE)

$(BUILD)/completion/table: packaging/completion/describe packaging/completion/help.awk $(BUILD)/stopframe
	@mkdir -p $(@D)
	$(call announce,GEN)$< $(BUILD)/stopframe >$@

$(COMPLETIONS): $(BUILD)/%: packaging/% $(BUILD)/completion/table
	$(call announce,GEN)sed -e '/^@TABLE@$$/{r $(word 2,$^)' -e 'd;}' $< >$@

# These tests look at builds of their own, so the sanitizers would learn nothing from them.
SHIPPING_TESTS := $(addprefix $(BUILD)/tests/system/test_,completion install static)
ifdef SANITIZE
TESTS := $(filter-out $(SHIPPING_TESTS),$(TESTS))
else
$(BUILD)/tests/system/test_completion: | $(COMPLETIONS)
$(BUILD)/tests/system/test_static: | $(STATIC) $(BUILD)/tests/targets/split-static
endif
PACKAGES_test += $(PACKAGES_deb) $(PACKAGES_dist) $(PACKAGES_static) bash-completion zsh
