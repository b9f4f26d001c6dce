/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of predict share. */
#ifndef KHPROF_TESTS_PREDICTING_H
#define KHPROF_TESTS_PREDICTING_H

#include "live.h"

/* What predict last printed, on either stream, and what it wrote with -o. */
static const char *said;
static json_object *prediction;

static inline void predict(const char *arguments)
{
	said = squeezed(output_of(text_of("khprof-dump predict -o p.json %s 2>&1", arguments)));
	prediction = json_from("cat p.json");
	fprintf(stderr, "# %s\n", said);
}

/* A figure of the prediction for a stage at a speed-up. */
static inline double figure_at(const char *stage, int speedup, const char *key)
{
	for (size_t i = 0; i < record_length(prediction, "predictions"); i++) {
		json_object *row = record_row(prediction, "predictions", i);

		if (!strcmp(record_string(row, "stage"), stage) &&
		    record_number(row, "speedup_percent") == (uint64_t)speedup)
			return json_object_get_double(record_at(row, key));
	}
	FAIL("no prediction for %s at %d%%", stage, speedup);
}

static inline double gain_at(const char *stage, int speedup)
{
	return figure_at(stage, speedup, "gain_percent");
}

/* Starts a server of hastened's, and returns its run's id. */
static inline const char *start_server(struct command *server, const char *line)
{
	command_start(server, "%s", line);
	REQUIRE(!strcmp("up", command_read_line(server)));
	return text_of(ID, run_read(0)->run.row->id);
}

#endif /* KHPROF_TESTS_PREDICTING_H */
