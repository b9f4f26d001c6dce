// SPDX-License-Identifier: MIT
#include "formats/prometheus/sums.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "base/errors.h"
#include "model/record.h"

#define BILLION 1000000000U
#define MAX_AMOUNT ((amount_t)UINT64_MAX * BILLION + BILLION - 1)

/* Programs name themselves and their stages, so without limits the file could grow for ever. */
#define MAX_PROGRAMS 256
#define MAX_NAMES 1024
#define IDLE_S (24 * UINT64_C(3600))
#define OTHER "\"(other)\""
#define PROGRAM "program="
#define USE_NOTE "# used "

struct program {
	char *label;
	uint64_t used_s;
	htab_t names; /* the labels, with their values, that the program has chosen */
	size_t name_count;
};

/* @key is the line without its amount. */
struct series {
	char *key;
	struct program *program; /* or NULL */
	amount_t amount;
	struct series *next;
};

/* A family. Its series stay in the order in which they came, which keeps a histogram's together. */
struct group {
	char *name;
	char *help;
	char *type;
	struct series *first;
	struct series **end;
	struct group *next;
};

struct sums {
	struct group *groups;
	struct group *announced;
	htab_t series;
	LIST(struct program *) programs;
};

const char *amount_parse(const char *text, amount_t *amount)
{
	if (!isdigit((unsigned char)*text))
		return NULL;
	for (*amount = 0; isdigit((unsigned char)*text); text++)
		*amount = MIN(*amount * 10 + (amount_t)(*text - '0') * BILLION, MAX_AMOUNT);
	if (*text != '.')
		return text;
	for (uint32_t unit = BILLION / 10; isdigit((unsigned char)*++text); unit /= 10)
		*amount += (amount_t)(*text - '0') * unit;
	return text;
}

void amount_write(FILE *out, amount_t amount)
{
	unsigned int fraction = (unsigned int)(amount % BILLION);
	int digits = 9;

	fprintf(out, "%" PRIu64, (uint64_t)(amount / BILLION));
	if (!fraction)
		return;
	for (; fraction % 10 == 0; fraction /= 10)
		digits--;
	fprintf(out, ".%0*u", digits, fraction);
}

static bool begins_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* The length of the label at @text, with its quoted value; 0 if there is none. */
static size_t label_length(const char *text)
{
	size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz_");

	if (!length || !begins_with(text + length, "=\""))
		return 0;
	for (length += 2; text[length] && text[length] != '"'; length++)
		length += text[length] == '\\' && text[length + 1];
	return text[length] ? length + 1 : 0;
}

bool sample_parse(char *line, struct sample *sample)
{
	char *labels = strchr(line, '{'), *end = labels;
	const char *rest;
	size_t length;

	if (!labels)
		return false;
	do {
		length = label_length(++end);
		end += length;
	} while (length && *end == ',');
	rest = length && begins_with(end, "} ") ? amount_parse(end + 2, &sample->amount) : NULL;
	if (!rest || *rest)
		return false;
	end[1] = '\0';
	*labels++ = '\0';
	*sample = (struct sample){ line, "", labels, sample->amount };
	if (begins_with(labels, PROGRAM)) {
		/* The space before the amount has left room for one more terminator. */
		char *split = labels + label_length(labels);

		memmove(split + 1, split, strlen(split) + 1);
		*split = '\0';
		sample->program = labels;
		sample->labels = split + 1;
	}
	return true;
}

static hashval_t hash_series(const void *series)
{
	return htab_hash_string(((const struct series *)series)->key);
}

static int same_series(const void *a, const void *b)
{
	return !strcmp(((const struct series *)a)->key, ((const struct series *)b)->key);
}

static int same_text(const void *a, const void *b)
{
	return !strcmp(a, b);
}

static void free_series(void *series)
{
	free(((struct series *)series)->key);
	free(series);
}

struct sums *sums_new(void)
{
	struct sums *sums = allocated(calloc(1, sizeof(*sums)));

	sums->series = hash_table_new(hash_series, same_series, free_series);
	return sums;
}

static void free_program(struct program *program)
{
	htab_delete(program->names);
	free(program->label);
	free(program);
}

void sums_free(struct sums *sums)
{
	while (sums->groups) {
		struct group *group = sums->groups;

		sums->groups = group->next;
		free(group->name);
		free(group->help);
		free(group->type);
		free(group);
	}
	htab_delete(sums->series);
	for_each_row(program, sums->programs)
		free_program(*program);
	free(sums->programs.row);
	free(sums);
}

bool sums_announce(struct sums *sums, const char *line)
{
	const bool is_help = begins_with(line, "# HELP ");
	struct group **link = &sums->groups;
	const char *name;
	char *copy, **text;

	if (!is_help && !begins_with(line, "# TYPE "))
		return false;
	name = line + strlen("# HELP ");
	copy = allocated(strndup(name, strcspn(name, " ")));
	while (*link && strcmp((*link)->name, copy) != 0)
		link = &(*link)->next;
	if (*link) {
		free(copy);
	} else {
		*link = allocated(calloc(1, sizeof(**link)));
		(*link)->name = copy;
		(*link)->end = &(*link)->first;
	}
	sums->announced = *link;
	text = is_help ? &(*link)->help : &(*link)->type;
	free(*text);
	*text = allocated(strdup(line));
	return true;
}

static void drop_program(struct sums *sums, size_t index)
{
	struct program *program = sums->programs.row[index];

	for (struct group *group = sums->groups; group; group = group->next) {
		for (group->end = &group->first; *group->end;) {
			struct series *series = *group->end;

			if (series->program != program) {
				group->end = &series->next;
				continue;
			}
			*group->end = series->next;
			htab_remove_elt(sums->series, series);
		}
	}
	free_program(program);
	sums->programs.row[index] = sums->programs.row[--sums->programs.count];
}

static struct program *find_program(const struct sums *sums, const char *label)
{
	for_each_row(program, sums->programs) {
		if (!strcmp((*program)->label, label))
			return *program;
	}
	return NULL;
}

/* Only a program that has long been idle gives way, so no rate that is still wanted is cut. */
static bool make_room_for_program(struct sums *sums, uint64_t time_s)
{
	const struct program *other = find_program(sums, PROGRAM OTHER);
	uint64_t used_s = UINT64_MAX;
	size_t idlest = 0;

	if (sums->programs.count - !!other < MAX_PROGRAMS)
		return true;
	for (size_t i = 0; i < sums->programs.count; i++) {
		if (sums->programs.row[i] != other && sums->programs.row[i]->used_s < used_s) {
			used_s = sums->programs.row[i]->used_s;
			idlest = i;
		}
	}
	if (time_s < IDLE_S || used_s > time_s - IDLE_S)
		return false;
	drop_program(sums, idlest);
	return true;
}

static struct program *use_program(struct sums *sums, const char *label, uint64_t time_s)
{
	struct program *program = find_program(sums, label);

	if (!program && !make_room_for_program(sums, time_s)) {
		label = PROGRAM OTHER;
		program = find_program(sums, label);
	}
	if (!program) {
		program = allocated(calloc(1, sizeof(*program)));
		program->label = allocated(strdup(label));
		program->names = hash_table_new(htab_hash_string, same_text, free);
		APPEND(sums->programs, program); /* NOLINT(bugprone-sizeof-expression) */
	}
	program->used_s = MAX(program->used_s, time_s);
	return program;
}

bool sums_resume_use(struct sums *sums, const char *line)
{
	struct program *program;
	uint64_t time_s;
	char *label;

	if (!begins_with(line, USE_NOTE))
		return false;
	time_s = strtoull(line + strlen(USE_NOTE), &label, 10);
	program = *label ? find_program(sums, label + 1) : NULL;
	if (program)
		program->used_s = time_s;
	return true;
}

/* Whether @labels begin with one whose values the program chooses, rather than khprof. */
static bool begins_with_name(const char *labels)
{
	static const char *const fixed[] = {
		",activity=", ",cause=", ",direction=", ",kind=", ",outcome=", ",state=", ",what=",
	};

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++) {
		if (begins_with(labels, fixed[i]))
			return false;
	}
	return *labels == ',';
}

static bool make_room_for_name(struct program *program, const char *label, size_t length)
{
	char *name = allocated(strndup(label, length));
	const bool is_known = htab_find(program->names, name);

	if (is_known || program->name_count == MAX_NAMES) {
		free(name);
		return is_known;
	}
	/* "(other)" does not count toward the limit, even when it comes back from a file. */
	program->name_count += strcmp(strchr(name, '=') + 1, OTHER) != 0;
	*htab_find_slot(program->names, name, INSERT) = name;
	return true;
}

static char *key_of(const struct sample *sample, struct program *program)
{
	const char *rest = sample->labels, *value = "";
	int kept = 0;
	char *key;

	if (program && begins_with_name(rest)) {
		const size_t length = 1 + label_length(rest + 1);

		if (!make_room_for_name(program, rest, length)) {
			kept = (int)strcspn(rest, "\"");
			value = OTHER;
			rest += length;
		}
	}
	if (asprintf(&key, "%s{%s%.*s%s%s", sample->name, program ? program->label : "", kept,
		     sample->labels, value, rest) < 0)
		out_of_memory();
	return key;
}

bool sums_add(struct sums *sums, const struct sample *sample, uint64_t time_s)
{
	struct group *group = sums->announced;
	struct series *new, *series;
	void **slot;

	if (!group || !group->help || !group->type || !begins_with(sample->name, group->name))
		return false;
	new = allocated(calloc(1, sizeof(*new)));
	new->program = *sample->program ? use_program(sums, sample->program, time_s) : NULL;
	new->key = key_of(sample, new->program);
	slot = htab_find_slot(sums->series, new, INSERT);
	series = *slot ?: new;
	*slot = series;
	series->amount = MIN(series->amount + sample->amount, MAX_AMOUNT);
	if (series == new) {
		*group->end = new;
		group->end = &new->next;
	} else {
		free_series(new);
	}
	return true;
}

void sums_write(const struct sums *sums, FILE *out)
{
	for (const struct group *group = sums->groups; group; group = group->next) {
		if (group->first)
			fprintf(out, "%s\n%s\n", group->help, group->type);
		for (const struct series *series = group->first; series; series = series->next) {
			fprintf(out, "%s ", series->key);
			amount_write(out, series->amount);
			putc('\n', out);
		}
	}
	for_each_row(program, sums->programs)
		fprintf(out, USE_NOTE "%" PRIu64 " %s\n", (*program)->used_s, (*program)->label);
}
