// SPDX-License-Identifier: GPL-2.0
/* The heap profile of programs from other toolchains: they run as usual, and have a gap. */
#include "../dump/heap_profile.h"

#define SOURCE " \"$KHPROF_SOURCE\"/tests/profile/heap/static.c"

TEST_F(heap, a_musl_program_still_runs)
{
	RUN("musl-gcc -o foreign" SOURCE " && " RECORD "-- sh -c './foreign && echo ran'");
	EXPECT_STREQ("ran\n", self->command.out);
	EXPECT_NE(NULL, strstr(why(self->record, "heap-processes"), "foreign never got"));
}

TEST_F(heap, a_sanitizer_that_is_linked_statically_still_runs)
{
	RUN("cc -fsanitize=address -static-libasan -o checked" SOURCE " && " RECORD "-- ./checked");
	EXPECT_STREQ("heap-profile", any_gap(self->record));
}

/* The guest's dynamic linker cannot make a second namespace. */
TEST_F(heap, a_second_copy_of_libc_has_a_gap)
{
	RUN(RECORD "-- heap_lookups apart");
	EXPECT_NE(NULL, strstr(why(self->record, "heap-unseen-allocator"), "dlmopen()"));
}

TEST_F(heap, go_has_a_gap_however_little_it_allocates)
{
	RUN(RECORD "-- go version");
	EXPECT_NE(NULL, strstr(self->command.out, "go version"));
	/* The go command is linked statically on some systems. */
	EXPECT_TRUE(gap(self->record, "heap-profile") ||
		    strstr(why(self->record, "heap-unseen-allocator"), "Go's allocator"));
}

TEST_HARNESS_MAIN
