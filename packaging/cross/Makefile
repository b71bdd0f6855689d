# Included by the top Makefile for ARCH=aarch64 on x86-64. docs/install.md describes it.
#
# Debian's cross compiler cannot be installed beside gcc-multilib, and some of its arm64 libraries
# not beside their amd64 twins. So both are only unpacked, in the user's cache.

SYSROOT := $(abspath $(BUILD))/sysroot
TOOLCHAIN := $(abspath $(BUILD))/toolchain
CC = $(TOOLCHAIN)/usr/bin/aarch64-linux-gnu-gcc-12 --sysroot=$(SYSROOT)
CXX = $(TOOLCHAIN)/usr/bin/aarch64-linux-gnu-g++-12 --sysroot=$(SYSROOT)
AR = aarch64-linux-gnu-ar
PKG_CONFIG = PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(SYSROOT)/usr/share/pkgconfig \
	pkg-config
# The compiler looks for the assembler and the linker here.
export COMPILER_PATH := /usr/aarch64-linux-gnu/bin

SYSROOT_PACKAGES = $(LIBRARY_PACKAGES) $(STATIC_PACKAGES) libcmocka-dev
TOOLCHAIN_PACKAGES := $(addsuffix -12-aarch64-linux-gnu,cpp gcc g++) \
	$(addsuffix -arm64-cross,libgcc-12-dev libstdc++-12-dev libstdc++6 libgomp1 libasan8)

.PHONY: cross-tools
cross-tools: | $(filter deps,$(MAKECMDGOALS))
	@mkdir -p $(BUILD)
	@folder=$$(scripts/fetch-packages bookworm arm64 $(SYSROOT_PACKAGES)) && \
		ln -sfn "$$folder" $(SYSROOT)
	@folder=$$(scripts/fetch-packages --alone bookworm amd64 $(TOOLCHAIN_PACKAGES)) && \
		ln -sfn "$$folder" $(TOOLCHAIN)

AFTER_DEPS += cross-tools
