/* SPDX-License-Identifier: GPL-2.0 */
/* What html_browser_test.c does to the timeline, and what must then be seen. */
#ifndef KHPROF_TESTS_TIMELINE_STEPS_H
#define KHPROF_TESTS_TIMELINE_STEPS_H

#include "steps.h"

#define WHOLE_AXIS "|time into the run|0|100 ns|200 ns|300 ns|"

static const struct step timeline_steps[] = {
	{ "look", "spans", "|10-80|15-20|50-75|" },
	/* The mouse */
	{ "point 37 staged 190", "told",
	  "|staged 190: in parse, woken by storage; waiting for I/O|100 ns from 100 ns|" },
	{ "point 17 decode", "told",
	  "|decode on staged 190: job 7; in a span|20.0 ns from 60 ns|" },
	{ "point 50 decode", "told", "|decode on staged 190: nothing|at 200 ns|" },
	{ "point 10 threads not asleep", "told", ": 1 running, 2 waiting for a CPU|" },
	{ "drag 10,30 staged 190", "axis", "|time after 40 ns|0|20 ns|40 ns|60 ns|" },
	{ "look", "course_axis", "|time after 40 ns|0|20 ns|40 ns|60 ns|" },
	{ "look", "spans", "|0-100|25-50|" },
	{ "look", "open_lanes", "|staged 190|worker 191|" },
	{ "wheel 25 decode", "spans", "|0-100|25-75|" },
	{ "click \u2192", "axis", "|time after 60 ns|" },
	{ "click Reset", "axis", WHOLE_AXIS },
	{ "look", "spans", "|10-80|15-20|50-75|" },
	{ "click Zoom out", "axis", WHOLE_AXIS },
	{ "click Zoom in", "axis", "|time after 100 ns|0|50 ns|100 ns|150 ns|" },
	/* Fingers */
	{ "tap 75 staged 190", "told", "|staged 190: in parse; waiting for a CPU|" },
	{ "swipe 25,65 parse", "axis", "|time after 20 ns|0|50 ns|" },
	{ "pinch 20,30,10,60 parse", "spans", "|0-100|10-60|" },
	/* The keyboard */
	{ "focus threads", "open_lanes", "|staged 190|" },
	{ "key Escape", "axis", WHOLE_AXIS },
	{ "key ArrowRight", "told", "|staged 190: running|100 ns from 0|" },
	{ "key ArrowRight", "told", "waiting for I/O|" },
	{ "key ArrowDown", "told", "|parse on staged 190: in a span|280 ns from 40 ns|" },
	{ "key ArrowDown", "told", "|decode on staged 190: nothing|" },
	{ "key ArrowLeft", "told", "|20.0 ns from 60 ns|" },
	{ "key Enter", "axis", "|time after 58 ns|0|5 ns|" },
	{ "key -", "axis", "|0|10 ns|" },
	{ "key +", "axis", "|0|5 ns|" },
	{ "key Escape", "axis", WHOLE_AXIS },
	/* A job, twice, since the second click changes no address */
	{ "click job 7", "axis", "|time after 58 ns|" },
	{ "look", "target", "|job-7 seen|" },
	{ "look", "band", "--from:8%;--to:91%" },
	{ "look", "closed_lanes", "|worker 191|" },
	{ "key -", "axis", "|time after 46 ns|" },
	{ "click Reset", "band", "||" },
	{ "click job 7", "axis", "|time after 58 ns|" },
	{ "back", "axis", "|time after 58 ns|" },
	/* Without a script */
	{ "noscript", "controls", "|0|" },
	{ "look", "axis", WHOLE_AXIS },
	{ "look", "spans", "|10-80|15-20|50-75|" },
	{ "click job 7", "target", "|job-7 seen|" },
	{ 0 },
};

/* One long span among far more short ones than the page has room for. */
static const struct step crowded_steps[] = {
	{ "point 25 parse", "told", "several short pieces; on average " },
	{ "click job 7", "told", "|job 7: running|20.0 us from 3600.0015 s|" },
	{ "point 50 parse", "told", ": job 7; in a span|20.0 us from 3600.0015 s|" },
	{ 0 },
};

static const struct step build_steps[] = {
	{ "point 75 cc1", "told", "|cc1: pid 10099, cc1 -O2|1.00 ms from 1000 us|" },
	{ 0 },
};

/* The small run, whose span of "decode" is all of job 7, and with a span on a second thread. */
static inline void make_timeline_record(void)
{
	small_run_begin();
	set_only_job("60", "20");
	change("timeline.spans", "kept",
	       "[['parse',1,null,40,280,0,190,190,null,'root',false,false],"
	       "['decode',2,1,60,20,0,190,190,7,'root',false,false],"
	       "['idle',3,null,200,100,0,191,190,null,'root',false,false]]");
}

#endif /* KHPROF_TESTS_TIMELINE_STEPS_H */
