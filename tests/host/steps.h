/* SPDX-License-Identifier: GPL-2.0 */
/* Things for tests/browser/inspect-pages to do to a page, and what must be seen after each. */
#ifndef KHPROF_TESTS_STEPS_H
#define KHPROF_TESTS_STEPS_H

#include "html.h"

/* @key is one of those that describeFlame() and describeTimeline() give. A list ends with zeros. */
struct step {
	const char *action;
	const char *key;
	const char *has;
};

/* Writes the page's NAME.steps file into the current directory. */
static inline void write_steps(const char *name, const struct step *steps)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "%s.steps", name);
	file = fopen(path, "we");
	REQUIRE(file);
	for (; steps->action; steps++)
		fprintf(file, "%s\n", steps->action);
	REQUIRE_EQ(0, fclose(file));
}

static inline void expect_steps(struct __test_metadata *_metadata, json_object *page,
				const struct step *steps)
{
	for (size_t i = 0; steps[i].action; i++) {
		EXPECT_HAS(record_string(record_row(page, "steps", i), steps[i].key), steps[i].has)
		TH_LOG("after step %zu, %s", i + 1, steps[i].action);
	}
}

#endif /* KHPROF_TESTS_STEPS_H */
