// SPDX-License-Identifier: MIT
#include "base/rseq.h"

#include "khprof.h"

#ifdef KHPROF_HAVE_RSEQ
#include <sys/rseq.h>
#endif

int khprof_have_rseq(void)
{
#ifdef KHPROF_HAVE_RSEQ
	return __rseq_size != 0;
#else
	return 0;
#endif
}
