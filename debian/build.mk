# SPDX-License-Identifier: MIT
# Builds and checks the Debian packages.

.PHONY: deb check-packages

DEB_SOURCE := $(O)/deb/source

# dpkg-buildpackage writes into its tree and beside it, so it gets a copy. It must see none of
# our variables.
deb:
	@tools/install/packages build deb
	$(Q)rm -rf $(O)/deb && mkdir -p $(DEB_SOURCE)
	$(Q)tar -c --exclude=lib/rust Makefile README.md dkms.conf debian docs kmod lib tools | \
		tar -x --no-same-owner -C $(DEB_SOURCE)
	$(Q)cd $(DEB_SOURCE) && env -i PATH="$$PATH" HOME="$$HOME" \
		DEB_BUILD_OPTIONS="$$DEB_BUILD_OPTIONS" dpkg-buildpackage --build=binary --no-sign
	$(Q)rm -rf $(DEB_SOURCE)
	@ls $(O)/deb/*.deb

check-packages: deb
	@tests/packages/run $(O)/deb
