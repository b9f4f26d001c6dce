// SPDX-License-Identifier: MIT
/* Reports fatal errors, and prints untrusted text safely. */
#include <stdarg.h>
#include <unistd.h>

#include "scan.h"

void die(const char *format, ...)
{
	va_list arguments;

	fputs("khprof-scan: ", stderr);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	/* exit() would be unsafe, since other threads may still be at work. */
	_exit(EXIT_TROUBLE);
}

void *need(void *memory)
{
	if (!memory)
		die("out of memory");
	return memory;
}

void put_escaped(const char *text, FILE *stream)
{
	for (; *text; text++) {
		const unsigned char byte = (unsigned char)*text;

		if (byte < ' ' || byte > '~' || byte == '\\')
			fprintf(stream, "\\x%02x", byte);
		else
			fputc(byte, stream);
	}
}
