# SPDX-License-Identifier: GPL-2.0
#
# ARM64=1 cross-compiles user space for the arm64 guest, against Debian's packages in the cache.

.PHONY: build-arm64

ifdef ARM64
ARM64_ROOT := $(or $(shell tools/install/packages arm64-compiler && tests/guest/kernel arm64-root), \
	$(error could not get the compiler and libraries for arm64))/root
ARM64_HEADERS := $(ARM64_ROOT)/usr/include
ARM64_LIBRARIES := $(addprefix $(ARM64_ROOT),/lib/aarch64-linux-gnu /usr/lib/aarch64-linux-gnu)

override CC := aarch64-linux-gnu-gcc --sysroot=$(ARM64_ROOT)
override CXX := aarch64-linux-gnu-g++ --sysroot=$(ARM64_ROOT)
override AR := aarch64-linux-gnu-ar
override OBJCOPY := aarch64-linux-gnu-objcopy
override LDFLAGS += $(ARM64_LIBRARIES:%=-Wl,-rpath-link=%)
# The C library's headers are the compiler's own, which must not be mixed with those in the root.
override PKG_CONFIG := env PKG_CONFIG_SYSROOT_DIR=$(ARM64_ROOT) PKG_CONFIG_PATH= \
	PKG_CONFIG_LIBDIR=$(lastword $(ARM64_LIBRARIES))/pkgconfig:$(ARM64_ROOT)/usr/share/pkgconfig \
	PKG_CONFIG_SYSTEM_INCLUDE_PATH=$(ARM64_HEADERS):$(ARM64_HEADERS)/aarch64-linux-gnu pkg-config

RUST_TARGET := aarch64-unknown-linux-gnu
RUSTC_TARGET := --target $(RUST_TARGET) --sysroot $(ARM64_ROOT)/usr -C linker=aarch64-linux-gnu-gcc
CARGO_TARGET := --target $(RUST_TARGET) \
	--config 'target.$(RUST_TARGET).linker="aarch64-linux-gnu-gcc"' \
	--config 'target.$(RUST_TARGET).rustflags=["--sysroot=$(ARM64_ROOT)/usr"]'
endif

# Shows, without a guest, that all of it compiles and links. Optimising would take twice as long.
build-arm64:
	$(Q)O='$(O)' tests/guest/module arm64 >/dev/null
	$(Q)$(MAKE) -s -j"$$(nproc)" O=$(O)/arm64/plain ARM64=1 WERROR=1 CFLAGS=-O0 all
