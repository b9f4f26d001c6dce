// SPDX-License-Identifier: GPL-2.0
/* Linked statically, so that nothing can be preloaded into it. */
#include <stdlib.h>

int main(void)
{
	free(malloc(100));
	return 0;
}
