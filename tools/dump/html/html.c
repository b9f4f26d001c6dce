// SPDX-License-Identifier: MIT
#include "html.h"

void write_html(FILE *out, const struct record *record)
{
	fputs("<!DOCTYPE html>\n", out);
}

void write_comparison_html(FILE *out, const struct comparison *comparison)
{
	fputs("<!DOCTYPE html>\n", out);
}
