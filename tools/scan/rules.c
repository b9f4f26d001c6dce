// SPDX-License-Identifier: MIT
/* What a credential looks like: a pattern, and how random its secret part is. */
#define PCRE2_CODE_UNIT_WIDTH 8

#include <limits.h>
#include <math.h>
#include <pcre2.h>
#include <stdlib.h>

#include "scan.h"

/*
 * Group 1 of a pattern is the secret part. Every repeat has a bound, to keep a
 * match within RULE_AHEAD bytes, and no pattern crosses a line's end.
 */
static const struct rule {
	const char *name;
	const char *pattern;
	double min_entropy; /* bits a byte; placeholders such as "xxxx" fall below it */
} rules[] = {
	{ "aws-access-key", "\\b(?:AKIA|ASIA)([A-Z2-7]{16})\\b", 2.5 },
	{ "github-token", "\\bgh[pousr]_([A-Za-z0-9]{36,255})", 3.0 },
	{ "github-fine-grained-token", "\\bgithub_pat_(\\w{82})", 3.0 },
	{ "gitlab-token", "\\bglpat-([\\w-]{20,255})", 3.0 },
	{ "google-api-key", "\\bAIza([\\w-]{35})", 3.0 },
	{ "npm-token", "\\bnpm_([A-Za-z0-9]{36})\\b", 3.0 },
	{ "slack-token", "\\bxox[abprs]-(\\d{8,16}-[A-Za-z0-9-]{10,255})", 3.0 },
	{ "stripe-key", "\\b[rs]k_live_([A-Za-z0-9]{24,255})", 3.0 },
	{ "json-web-token", "\\beyJ[\\w-]{8,255}\\.eyJ([\\w-]{16,512})", 3.0 },
	{ "private-key", "-----BEGIN ((?:[A-Z0-9]{2,10} )?PRIVATE KEY(?: BLOCK)?)-----", 0 },
	{ "url-password", "://[\\w.%+-]{1,64}:([\\w.~%+=!*-]{10,255})@\\w", 3.0 },
	{ "assigned-secret",
	  "(?i)(?:secret|token|passw(?:or)?d|api[_-]?key)\\w{0,32}[\"']?[ \\t]{0,16}(?::=|=>|[:=])"
	  "[ \\t]{0,16}[\"']?(?=[a-z_+/-]{0,254}\\d)([\\w+/-]{20,255})",
	  3.7 },
};

_Static_assert(sizeof(rules) / sizeof(rules[0]) == RULE_COUNT, "RULE_COUNT is wrong");

static pcre2_code *compiled[RULE_COUNT];

struct matcher {
	pcre2_match_data *data;
};

__attribute__((noreturn)) static void rule_failed(unsigned int rule, int code)
{
	PCRE2_UCHAR message[128];

	pcre2_get_error_message(code, message, sizeof(message));
	die("rule %s: %s", rules[rule].name, (const char *)message);
}

void rules_load(void)
{
	KHPROF_SCOPE(KHPROF_STAGE_DETECTOR_LOAD);

	for (unsigned int rule = 0; rule < RULE_COUNT; rule++) {
		PCRE2_SIZE offset;
		int code;

		compiled[rule] = pcre2_compile((PCRE2_SPTR)rules[rule].pattern,
					       PCRE2_ZERO_TERMINATED, 0, &code, &offset, NULL);
		if (!compiled[rule])
			rule_failed(rule, code);
		/* Where executable memory is refused, PCRE2 interprets the pattern. */
		pcre2_jit_compile(compiled[rule], PCRE2_JIT_COMPLETE);
	}
}

void rules_free(void)
{
	KHPROF_SCOPE(KHPROF_STAGE_TEARDOWN);

	for (unsigned int rule = 0; rule < RULE_COUNT; rule++)
		pcre2_code_free(compiled[rule]);
}

const char *rule_name(unsigned int rule)
{
	return rules[rule].name;
}

struct matcher *matcher_new(void)
{
	struct matcher *matcher = need(malloc(sizeof(*matcher)));

	matcher->data = need(pcre2_match_data_create(2, NULL));
	return matcher;
}

void matcher_free(struct matcher *matcher)
{
	pcre2_match_data_free(matcher->data);
	free(matcher);
}

/* Shannon entropy, in bits a byte. */
static double entropy(const char *text, size_t length)
{
	KHPROF_SCOPE(KHPROF_STAGE_ENTROPY);
	unsigned int counts[UCHAR_MAX + 1] = { 0 };
	double bits = 0;

	for (size_t i = 0; i < length; i++)
		counts[(unsigned char)text[i]]++;
	for (size_t byte = 0; byte <= UCHAR_MAX; byte++) {
		const double share = counts[byte] / (double)length;

		if (counts[byte])
			bits -= share * log2(share);
	}
	return bits;
}

bool matcher_find(struct matcher *matcher, unsigned int rule, const char *text, size_t length,
		  size_t from, size_t limit, struct match *match)
{
	const PCRE2_SIZE *group = pcre2_get_ovector_pointer(matcher->data);

	while (from < limit) {
		const int code = pcre2_match(compiled[rule], (PCRE2_SPTR)text, length, from, 0,
					     matcher->data, NULL);

		if (code == PCRE2_ERROR_NOMATCH)
			break;
		if (code < 0)
			rule_failed(rule, code);
		if (group[0] >= limit)
			break;
		khprof_add(profile.candidates, 1);
		if (entropy(text + group[2], group[3] - group[2]) >= rules[rule].min_entropy) {
			*match = (struct match){ group[0], group[1] };
			return true;
		}
		/* A placeholder may run on into a real credential. */
		from = group[0] + 1;
	}
	return false;
}
