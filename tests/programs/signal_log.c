// SPDX-License-Identifier: GPL-2.0
/* Says "ready", then prints the number of each signal that it gets. After SIGTERM it exits 42. */
#include <signal.h>
#include <stdio.h>

int main(void)
{
	sigset_t all;
	int number;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	sigdelset(&all, SIGCONT);
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	do {
		if (sigwait(&all, &number))
			return 1;
		printf("%d\n", number);
	} while (number != SIGTERM);
	return 42;
}
