# SPDX-License-Identifier: MIT

# A page's Content-Security-Policy lets the flame graphs' script run by its hash.
FLAME_SCRIPT := tools/dump/html/flame.js
FLAME_SCRIPT_HASH = $(shell sha256sum <$(FLAME_SCRIPT) | cut -c1-64 | tr a-f A-F | \
	basenc --base16 -d | base64)

$(O)/obj/tools/dump/html/page.o: $(FLAME_SCRIPT) tools/dump/html/flame.css
$(O)/obj/tools/dump/html/page.o: PART_CFLAGS += -DFLAME_SCRIPT_HASH='"$(FLAME_SCRIPT_HASH)"'
