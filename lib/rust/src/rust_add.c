// SPDX-License-Identifier: MIT
/* The inline add, as a function. khprof_call_add() is the general path, and slower. */
#include <khprof.h>

void khprof_rust_add(khprof_counter_t counter, uint64_t amount);

void khprof_rust_add(khprof_counter_t counter, uint64_t amount)
{
	khprof_add(counter, amount);
}
