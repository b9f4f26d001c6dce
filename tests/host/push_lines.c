// SPDX-License-Identifier: GPL-2.0
/*
 * watch's outbox without the module. It takes watch's options for pushing, and
 * queues each line of its input as a profile. Then it prints the line.
 *
 * For "stages COUNT WIDTH" it queues a real profile, whose stages are named by
 * their numbers, padded to that width, and have as many calls.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/pprof/pprof.h"
#include "cmd/watch/push/outbox.h"

#define STAGES "stages "

static void make_profile(char *words, struct upload *upload)
{
	struct record *record = record_blank();
	const size_t count = strtoul(words, &words, 10);
	const int width = (int)strtol(words, NULL, 10);
	FILE *out = allocated(open_memstream(&upload->pprof, &upload->size));

	record->started_at = "2023-11-14T22:13:20.000000Z";
	record->stages.row = record_alloc(record, count, sizeof(*record->stages.row));
	while (record->stages.count < count) {
		char name[256];

		snprintf(name, sizeof(name), "%0*zu", width, ++record->stages.count);
		record->stages.row[record->stages.count - 1] = (struct stage){
			.name = record_text(record, name), .calls = record->stages.count
		};
	}
	pprof_write(out, record, VIEW_STAGES);
	fclose(out);
	record_free(record);
}

int main(int argc, char **argv)
{
	static const struct option table[] = { PUSH_OPTIONS, { 0 } };
	struct push_options options = push_defaults();
	struct outbox *outbox;
	char line[256];
	int option;

	while ((option = next_option(argc, argv, ":", table)) != -1)
		push_option_take(&options, option);
	outbox = outbox_start(&options);
	if (!outbox)
		return EXIT_TROUBLE;
	while (fgets(line, sizeof(line), stdin)) {
		struct upload upload = {
			.name = series_name(&options.series, "odd {name},=\xc3\xa9"),
			.from_ns = 1700000000 * SECOND_NS + 1,
			.until_ns = 1700000009 * SECOND_NS + 1,
			.size = strcspn(line, "\n"),
		};

		if (!strncmp(line, STAGES, strlen(STAGES)))
			make_profile(line + strlen(STAGES), &upload);
		else
			upload.pprof = allocated(strdup(line));
		outbox_add(outbox, upload);
		fputs(line, stdout);
		fflush(stdout);
	}
	return outbox_finish(outbox) ? EXIT_SUCCESS : EXIT_TROUBLE;
}
