// SPDX-License-Identifier: MIT
#include "formats/format.h"

#include <string.h>

#include "base/errors.h"
#include "formats/folded.h"
#include "formats/html/html.h"
#include "formats/pprof/pprof.h"
#include "formats/prometheus/prometheus.h"
#include "formats/text/text.h"
#include "formats/trace/trace.h"
#include "json/json.h"
#include "keyhog/keyhog.h"

static const struct format formats[] = {
	{ "text", .printer = terminal_printer },
	{ "markdown", .printer = markdown_printer },
	{ "json", write_json },
	{ "trace", write_trace },
	{ "html", write_html },
	{ "pprof", .write_view = pprof_write, .binary = true },
	{ "folded", .write_view = write_folded },
	{ "prometheus", write_prometheus },
	{ "keyhog-v1", write_keyhog_v1 },
	{ "keyhog-v2", write_keyhog_v2 },
};

const struct format *format_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcmp(formats[i].name, name))
			return &formats[i];
	}
	usage_error("unknown format '%s'", name);
}

void format_check_selection(const struct format *format, const struct selection *selection)
{
	if (!selection_is_empty(selection) && !format->write_view && !format->printer)
		usage_error("--%s is for the formats text, markdown, pprof and folded, not %s",
			    selection->has_view ? "view" :
			    selection->stage	? "stage" :
			    selection->program	? "program" :
			    selection->thread	? "thread" :
						  "label",
			    format->name);
}

void format_write(FILE *out, const struct format *format, const struct record *record,
		  const struct selection *selection)
{
	if (format->printer) {
		const struct printer printer = format->printer(out);

		print_report(&printer, record, selection);
	} else if (format->write_view) {
		format->write_view(out, record, selection_view(selection, record));
	} else {
		format->write(out, record);
	}
}
