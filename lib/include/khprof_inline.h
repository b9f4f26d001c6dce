/* SPDX-License-Identifier: MIT */
/*
 * The inline part of khprof.h. Do not include it yourself.
 *
 * Everything declared here is compiled into programs, so none of it can change.
 * Bindings that cannot use the inline functions call the khprof_call_* ones,
 * which are complete by themselves.
 */
#ifndef KHPROF_INLINE_H
#define KHPROF_INLINE_H

/* Nonzero while a run is going. */
extern uint32_t khprof_epoch;

#if (defined(__x86_64__) || defined(__AARCH64EL__)) && defined(__LP64__) && defined(__GLIBC__)
#if __GLIBC_PREREQ(2, 35)
#define KHPROF_HAVE_RSEQ 1
#endif
#endif

#ifdef KHPROF_HAVE_RSEQ
/* Where glibc keeps a thread's rseq area, from the thread pointer. */
extern const ptrdiff_t khprof_rseq_offset __asm__("__rseq_offset");

/*
 * For each counter id, the address of the counter's cell for CPU 0. The cell for each further CPU
 * is 4,096 bytes on. The address is 0 between runs, in a forked child, and in a run that is laid
 * out otherwise. An address that has just been withdrawn is still safe to add to.
 */
extern uint64_t khprof_counter_cells[1024];

/* The thread may add inline on CPUs whose number is below this. It is 0 at first, and in a job. */
extern __thread uint32_t khprof_inline_cpus __attribute__((tls_model("initial-exec")));

/*
 * Starts a restartable sequence that ends at label 2. The kernel sends a thread
 * that is preempted or signalled within it to label 4, which the signature
 * that glibc registers must precede. The "?" keeps the pieces in the section
 * group of a C++ inline function, so that they are discarded with it.
 */
#ifdef __x86_64__
/* An instruction is written as {AT&T|Intel}, and the compiler takes the one that -masm names. */
/* clang-format off */
#define KHPROF_RSEQ_BEGIN(rseq_offset, aborted)				\
	".pushsection .data.rel.ro.khprof, \"aw?\"\n\t"			\
	".balign 32\n"							\
	"3:\t.long 0, 0\n\t"						\
	".quad 1f, 2f - 1f, 4f\n\t"					\
	".popsection\n\t"						\
	".pushsection .text.khprof_abort, \"ax?\"\n\t"			\
	".byte 0x0f, 0xb9, 0x3d\n\t"					\
	".long 0x53053053\n"						\
	"4:\t" KHPROF_RSEQ_FORGET(rseq_offset) "jmp " aborted "\n\t"	\
	".popsection\n\t"						\
	"{leaq 3b(%%rip), %%rax|lea rax, [rip + 3b]}\n\t"		\
	"{movq %%rax, %%fs:8(" rseq_offset ")"				\
	"|mov fs:[" rseq_offset " + 8], rax}\n"				\
	"1:\t"

#define KHPROF_RSEQ_CLEAR(rseq_offset)					\
	"{movq $0, %%fs:8(" rseq_offset ")"				\
	"|mov qword ptr fs:[" rseq_offset " + 8], 0}\n\t"
/* clang-format on */
#else
/*
 * Leaves the rseq area's address in x9, and uses x10. Label 4 is in line, since
 * a conditional branch may not reach another section.
 */
/* clang-format off */
#define KHPROF_RSEQ_BEGIN(rseq_offset, aborted)				\
	".pushsection .data.rel.ro.khprof, \"aw?\"\n\t"			\
	".balign 32\n"							\
	"3:\t.long 0, 0\n\t"						\
	".quad 1f, 2f - 1f, 4f\n\t"					\
	".popsection\n\t"						\
	"mrs x9, tpidr_el0\n\t"						\
	"add x9, x9, " rseq_offset "\n\t"				\
	"b 0f\n\t"							\
	".inst 0xd428bc00\n"						\
	"4:\t" KHPROF_RSEQ_FORGET(rseq_offset) "b " aborted "\n"	\
	"0:\tadrp x10, 3b\n\t"						\
	"add x10, x10, :lo12:3b\n\t"					\
	"str x10, [x9, #8]\n"						\
	"1:\t"
/* clang-format on */

#define KHPROF_RSEQ_CLEAR(rseq_offset) "str xzr, [x9, #8]\n\t"
#endif

/* The kernel must not be left pointing into code that dlclose() may unmap. */
#if defined(__PIC__) && !defined(__PIE__)
#define KHPROF_RSEQ_FORGET(rseq_offset) KHPROF_RSEQ_CLEAR(rseq_offset)
#else
#define KHPROF_RSEQ_FORGET(rseq_offset)
#endif
#endif

/* A call through the PLT would be one jump more, and its first would run the dynamic linker. */
#ifdef __has_attribute
#if __has_attribute(noplt)
#define KHPROF_CALL __attribute__((noplt))
#endif
#endif
#ifndef KHPROF_CALL
#define KHPROF_CALL
#endif

KHPROF_CALL struct khprof_span khprof_call_span_begin(khprof_stage_t stage);
/* Defines a stage for a place in the code. It returns and stores in *@site an id that is never 0. */
KHPROF_CALL khprof_stage_t khprof_call_site_define(khprof_stage_t *site, const char *name);
KHPROF_CALL void khprof_call_span_end(struct khprof_span span);
KHPROF_CALL struct khprof_span khprof_call_span_next(struct khprof_span span, khprof_stage_t stage);
KHPROF_CALL struct khprof_span khprof_call_span_begin_as(khprof_stage_t stage, unsigned int flags);
KHPROF_CALL struct khprof_span khprof_call_span_begin_labelled(khprof_stage_t stage,
							       unsigned int flags,
							       const struct khprof_label *labels,
							       size_t count);
KHPROF_CALL struct khprof_span khprof_call_span_begin_counter(khprof_counter_t counter);
KHPROF_CALL struct khprof_suspended khprof_call_span_suspend(struct khprof_span span);
KHPROF_CALL struct khprof_span khprof_call_span_resume(const struct khprof_suspended *suspended);
KHPROF_CALL struct khprof_context khprof_call_context_capture(void);
KHPROF_CALL struct khprof_span khprof_call_context_enter(const struct khprof_context *context);
KHPROF_CALL enum khprof_origin khprof_call_set_origin(enum khprof_origin origin);
KHPROF_CALL void khprof_call_add_bytes(khprof_stage_t stage, uint64_t bytes);
KHPROF_CALL void khprof_call_add(khprof_counter_t counter, uint64_t amount);
KHPROF_CALL void khprof_call_add_indexed(khprof_indexed_t counter, uint32_t slot, uint64_t amount);
KHPROF_CALL void khprof_call_set(khprof_gauge_t gauge, uint64_t value);
KHPROF_CALL void khprof_call_observe(khprof_distribution_t distribution, uint64_t value);
KHPROF_CALL void khprof_call_enqueue(khprof_queue_t queue, uint64_t item);
KHPROF_CALL void khprof_call_dequeue(khprof_queue_t queue, uint64_t item);
KHPROF_CALL void khprof_call_set_depth(khprof_queue_t queue, uint64_t depth);
KHPROF_CALL void khprof_call_cache_hit(khprof_cache_t cache);
KHPROF_CALL void khprof_call_cache_miss(khprof_cache_t cache);
KHPROF_CALL void khprof_call_retry(enum khprof_retry_cause cause);
KHPROF_CALL void khprof_call_emit(khprof_event_t event, uint64_t value);
KHPROF_CALL void khprof_call_annotate(khprof_annotation_t annotation, uint64_t value);
KHPROF_CALL int khprof_call_emit_sampled(khprof_event_t event, uint64_t value, uint64_t first,
					 uint64_t every, uint64_t limit);
KHPROF_CALL void khprof_call_route_batch(const char *workload, const char *requested,
					 const char *selected, const char *completed,
					 const char *recovered_from);
KHPROF_CALL uint32_t khprof_call_note_alloc(size_t bytes);
KHPROF_CALL void khprof_call_note_free(uint32_t tag, size_t bytes);
KHPROF_CALL khprof_job_t khprof_call_job_begin(uint64_t id);
KHPROF_CALL void khprof_call_job_name(khprof_job_t job, const char *name);
KHPROF_CALL struct khprof_job_visit khprof_call_job_enter(khprof_job_t job);
KHPROF_CALL void khprof_call_job_leave(struct khprof_job_visit visit);
KHPROF_CALL int khprof_call_job_end(khprof_job_t job, struct khprof_snapshot **numbers);

static inline int khprof_enabled(void)
{
	return __atomic_load_n(&khprof_epoch, __ATOMIC_RELAXED) != 0;
}

/*
 * Marking the call unlikely keeps it off the straight path. In a run, two more jumps cost
 * little.
 */
#define KHPROF_ON __builtin_expect(khprof_enabled(), 0)

static inline struct khprof_span khprof_span_begin(khprof_stage_t stage)
{
	const struct khprof_span none = { { 0, 0 } };

	return KHPROF_ON ? khprof_call_span_begin(stage) : none;
}

static inline void khprof_span_end(struct khprof_span span)
{
	if (__builtin_expect(span.opaque[0] != 0, 0))
		khprof_call_span_end(span);
}

static inline struct khprof_span khprof_span_next(struct khprof_span span, khprof_stage_t stage)
{
	const struct khprof_span none = { { 0, 0 } };

	return KHPROF_ON ? khprof_call_span_next(span, stage) : none;
}

static inline struct khprof_span khprof_site_begin(khprof_stage_t *site, const char *name)
{
	const struct khprof_span none = { { 0, 0 } };
	khprof_stage_t stage;

	if (!KHPROF_ON)
		return none;
	/* Pairs with the release in khprof_call_site_define(): the stage has its row by now. */
	stage.id = __atomic_load_n(&site->id, __ATOMIC_ACQUIRE);
	if (__builtin_expect(!stage.id, 0))
		stage = khprof_call_site_define(site, name);
	return khprof_call_span_begin(stage);
}

static inline void khprof_scope_end(const struct khprof_span *span)
{
	khprof_span_end(*span);
}

static inline struct khprof_span khprof_span_begin_as(khprof_stage_t stage, unsigned int flags)
{
	const struct khprof_span none = { { 0, 0 } };

	return KHPROF_ON ? khprof_call_span_begin_as(stage, flags) : none;
}

static inline struct khprof_span khprof_span_begin_labelled(khprof_stage_t stage,
							    unsigned int flags,
							    const struct khprof_label *labels,
							    size_t count)
{
	const struct khprof_span none = { { 0, 0 } };

	return KHPROF_ON ? khprof_call_span_begin_labelled(stage, flags, labels, count) : none;
}

static inline struct khprof_span khprof_span_begin_counter(khprof_counter_t counter)
{
	const struct khprof_span none = { { 0, 0 } };

	return KHPROF_ON ? khprof_call_span_begin_counter(counter) : none;
}

static inline struct khprof_suspended khprof_span_suspend(struct khprof_span span)
{
	const struct khprof_suspended none = { { 0 } };

	return __builtin_expect(span.opaque[0] != 0, 0) ? khprof_call_span_suspend(span) : none;
}

static inline struct khprof_span khprof_span_resume(const struct khprof_suspended *suspended)
{
	const struct khprof_span none = { { 0, 0 } };

	return KHPROF_ON ? khprof_call_span_resume(suspended) : none;
}

static inline struct khprof_context khprof_context_capture(void)
{
	const struct khprof_context none = { { 0 } };

	return KHPROF_ON ? khprof_call_context_capture() : none;
}

static inline struct khprof_span khprof_context_enter(const struct khprof_context *context)
{
	const struct khprof_span none = { { 0, 0 } };

	return KHPROF_ON ? khprof_call_context_enter(context) : none;
}

static inline enum khprof_origin khprof_set_origin(enum khprof_origin origin)
{
	return KHPROF_ON ? khprof_call_set_origin(origin) : KHPROF_ORIGIN_ROOT;
}

static inline void khprof_add(khprof_counter_t counter, uint64_t amount)
{
#ifdef KHPROF_HAVE_RSEQ
	const uint64_t cell = __atomic_load_n(&khprof_counter_cells[counter.id], __ATOMIC_RELAXED);

	if (__builtin_expect(cell != 0, 1)) {
		/* clang-format off */
#ifdef __x86_64__
		__asm__ goto(KHPROF_RSEQ_BEGIN("%[rseq]", "%l[call]")
			     "{movl %%fs:4(%[rseq]), %%eax|mov eax, fs:[%[rseq] + 4]}\n\t"
			     "{cmpl %[cpus], %%eax|cmp eax, %[cpus]}\n\t"
			     "jae 4b\n\t"
			     "{shlq $12, %%rax|shl rax, 12}\n\t"
			     "{addq %[amount], (%[cell], %%rax)"
			     "|add qword ptr [%[cell] + rax], %[amount]}\n"
			     "2:\t" KHPROF_RSEQ_FORGET("%[rseq]")
			     :
			     : [rseq] "r"(khprof_rseq_offset), [cpus] "m"(khprof_inline_cpus),
			       [cell] "r"(cell), [amount] "er"(amount)
			     : "rax", "cc"
			     : call);
#else
		__asm__ goto(KHPROF_RSEQ_BEGIN("%[rseq]", "%l[call]")
			     "ldr w10, [x9, #4]\n\t"
			     "ldr w11, %[cpus]\n\t"
			     "cmp w10, w11\n\t"
			     "b.hs 4b\n\t"
			     "add x10, %[cell], x10, lsl #12\n\t"
			     "ldr x11, [x10]\n\t"
			     "add x11, x11, %[amount]\n\t"
			     "str x11, [x10]\n"
			     "2:\t" KHPROF_RSEQ_FORGET("%[rseq]")
			     :
			     : [rseq] "r"(khprof_rseq_offset), [cpus] "m"(khprof_inline_cpus),
			       [cell] "r"(cell), [amount] "r"(amount)
			     : "x9", "x10", "x11", "cc"
			     : call);
#endif
		/* clang-format on */
		return;
call:
		khprof_call_add(counter, amount);
		return;
	}
#endif
	if (KHPROF_ON)
		khprof_call_add(counter, amount);
}

static inline void khprof_add_bytes(khprof_stage_t stage, uint64_t bytes)
{
	if (KHPROF_ON)
		khprof_call_add_bytes(stage, bytes);
}

static inline void khprof_add_indexed(khprof_indexed_t counter, uint32_t slot, uint64_t amount)
{
	if (KHPROF_ON)
		khprof_call_add_indexed(counter, slot, amount);
}

static inline void khprof_set(khprof_gauge_t gauge, uint64_t value)
{
	if (KHPROF_ON)
		khprof_call_set(gauge, value);
}

static inline void khprof_observe(khprof_distribution_t distribution, uint64_t value)
{
	if (KHPROF_ON)
		khprof_call_observe(distribution, value);
}

static inline void khprof_enqueue(khprof_queue_t queue, uint64_t item)
{
	if (KHPROF_ON)
		khprof_call_enqueue(queue, item);
}

static inline void khprof_dequeue(khprof_queue_t queue, uint64_t item)
{
	if (KHPROF_ON)
		khprof_call_dequeue(queue, item);
}

static inline void khprof_set_depth(khprof_queue_t queue, uint64_t depth)
{
	if (KHPROF_ON)
		khprof_call_set_depth(queue, depth);
}

static inline void khprof_cache_hit(khprof_cache_t cache)
{
	if (KHPROF_ON)
		khprof_call_cache_hit(cache);
}

static inline void khprof_cache_miss(khprof_cache_t cache)
{
	if (KHPROF_ON)
		khprof_call_cache_miss(cache);
}

static inline void khprof_retry(enum khprof_retry_cause cause)
{
	if (KHPROF_ON)
		khprof_call_retry(cause);
}

static inline void khprof_emit(khprof_event_t event, uint64_t value)
{
	if (KHPROF_ON)
		khprof_call_emit(event, value);
}

static inline void khprof_annotate(khprof_annotation_t annotation, uint64_t value)
{
	if (KHPROF_ON)
		khprof_call_annotate(annotation, value);
}

static inline int khprof_emit_sampled(khprof_event_t event, uint64_t value, uint64_t first,
				      uint64_t every, uint64_t limit)
{
	return KHPROF_ON ? khprof_call_emit_sampled(event, value, first, every, limit) : 0;
}

static inline void khprof_route_batch(const char *workload, const char *requested,
				      const char *selected, const char *completed,
				      const char *recovered_from)
{
	if (KHPROF_ON)
		khprof_call_route_batch(workload, requested, selected, completed, recovered_from);
}

static inline uint32_t khprof_note_alloc(size_t bytes)
{
	return KHPROF_ON ? khprof_call_note_alloc(bytes) : 0;
}

static inline void khprof_note_free(uint32_t tag, size_t bytes)
{
	if (KHPROF_ON)
		khprof_call_note_free(tag, bytes);
}

static inline khprof_job_t khprof_job_begin(uint64_t id)
{
	const khprof_job_t none = { 0 };

	return KHPROF_ON ? khprof_call_job_begin(id) : none;
}

static inline void khprof_job_name(khprof_job_t job, const char *name)
{
	if (KHPROF_ON)
		khprof_call_job_name(job, name);
}

static inline struct khprof_job_visit khprof_job_enter(khprof_job_t job)
{
	const struct khprof_job_visit none = { 0 };

	return KHPROF_ON ? khprof_call_job_enter(job) : none;
}

static inline void khprof_job_leave(struct khprof_job_visit visit)
{
	if (__builtin_expect(visit.opaque != 0, 0))
		khprof_call_job_leave(visit);
}

static inline int khprof_job_end(khprof_job_t job, struct khprof_snapshot **numbers)
{
	if (KHPROF_ON)
		return khprof_call_job_end(job, numbers);
	if (numbers)
		*numbers = NULL;
	return -ENOENT;
}

#undef KHPROF_CALL
#undef KHPROF_ON

#endif /* KHPROF_INLINE_H */
