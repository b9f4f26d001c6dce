// SPDX-License-Identifier: GPL-2.0
/* Empty zones, by the inline C++ interface, which is Tracy's fastest. */
#include <tracy/Tracy.hpp>

extern "C" {
#include "tracy.h"
}

__attribute__((always_inline)) static inline void zone()
{
	ZoneScopedN("zone");
}

void zone_loop(uint64_t count)
{
	REPEAT(count, zone());
}
