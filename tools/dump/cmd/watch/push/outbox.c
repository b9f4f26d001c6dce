// SPDX-License-Identifier: MIT
#include "cmd/watch/push/outbox.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/random.h>

#include "cmd/watch/push/split.h"
#include "base/waiting.h"

#define FIRST_DELAY_NS (SECOND_NS / 4)
#define LONGEST_DELAY_NS (60 * SECOND_NS)
/* How long the exit waits for the server, and how many failures it puts up with. */
#define GRACE_NS (20 * SECOND_NS)
#define LAST_FAILURES 3
/* The least time between two messages of one kind. */
#define QUIET_NS (60 * SECOND_NS)
/*
 * A larger profile is split before it is sent. This is half of Pyroscope's default burst limit, so
 * that a profile can pass while some of that allowance is in use.
 */
#define PART_BYTES (1 << 20)
/* After "too many requests", a profile of this size or less is not split further. */
#define SMALLEST_PART_BYTES (16 << 10)
/* After this many failures, a profile goes to the back of the queue. */
#define TURNS 4
/* A profile is dropped once it has failed this often just after the server took another. */
#define LONE_FAILURES 8

struct item {
	STAILQ_ENTRY(item) link;
	struct upload upload;
	unsigned int failures; /* counts only those in which the server answered */
	unsigned int lone_failures;
};

struct amount {
	uint64_t profiles;
	uint64_t bytes;
};

struct outbox {
	const struct push_options *options;
	pthread_t thread;

	/* Only the sending thread uses these: */
	struct server *server;
	struct amount refused;
	/* The size at which to split; a refusal lowers it until the queue empties. */
	size_t part_bytes;
	uint64_t delay_ns;
	unsigned int last_failures; /* failures in a row since outbox_finish() was called */
	bool taken; /* the server took the last profile that was posted */
	bool failing;
	enum outcome last_outcome; /* of the last trouble that was reported, with last_status */
	long last_status;
	uint64_t quiet_until_ns;
	uint64_t drops_told;
	uint64_t drops_quiet_until_ns;

	pthread_mutex_t mutex;
	pthread_cond_t changed;
	STAILQ_HEAD(, item) queue; /* without the one that is being sent */
	struct amount queued;
	struct amount dropped;
	/* NEVER until outbox_finish(). server_post() reads it without the mutex. */
	uint64_t deadline_ns;
};

static void count(struct amount *amount, const struct item *item)
{
	amount->profiles++;
	amount->bytes += item->upload.size;
}

static void tell(const char *what, struct amount amount)
{
	if (amount.profiles)
		complain("%s: %" PRIu64 " profile%s, %" PRIu64 " bytes", what, amount.profiles,
			 amount.profiles == 1 ? "" : "s", amount.bytes);
}

static struct item *item_new(struct upload upload)
{
	struct item *item = allocated(malloc(sizeof(*item)));

	*item = (struct item){ .upload = upload };
	return item;
}

static void item_free(struct item *item)
{
	free(item->upload.name);
	free(item->upload.pprof);
	free(item);
}

static struct item *take_first(struct outbox *outbox)
{
	struct item *item = STAILQ_FIRST(&outbox->queue);

	STAILQ_REMOVE_HEAD(&outbox->queue, link);
	outbox->queued.profiles--;
	outbox->queued.bytes -= item->upload.size;
	return item;
}

/*
 * Drops the oldest profiles while the buffer is over its limit. The newest stays whatever its size,
 * or a small buffer would let nothing through.
 */
static void make_room(struct outbox *outbox)
{
	while (outbox->queued.bytes > outbox->options->buffer_bytes &&
	       outbox->queued.profiles > 1) {
		struct item *oldest = take_first(outbox);

		count(&outbox->dropped, oldest);
		item_free(oldest);
	}
}

static bool is_finishing(const struct outbox *outbox)
{
	return outbox->deadline_ns != NEVER;
}

/* Returns NULL once outbox_finish() has been called and the queue is empty or the time is up. */
static struct item *await_item(struct outbox *outbox)
{
	struct item *item = NULL;

	pthread_mutex_lock(&outbox->mutex);
	if (!outbox->queued.profiles)
		outbox->part_bytes = PART_BYTES;
	while (!outbox->queued.profiles && !is_finishing(outbox))
		pthread_cond_wait(&outbox->changed, &outbox->mutex);
	if (outbox->queued.profiles && monotonic_ns() < outbox->deadline_ns)
		item = take_first(outbox);
	pthread_mutex_unlock(&outbox->mutex);
	return item;
}

/* If @item can be split, frees it, puts its halves at the head of the queue and returns true. */
static bool split_item(struct outbox *outbox, struct item *item)
{
	struct upload halves[2];

	if (!upload_split(&item->upload, halves))
		return false;
	item_free(item);
	pthread_mutex_lock(&outbox->mutex);
	for (size_t i = ARRAY_SIZE(halves); i--;) {
		item = item_new(halves[i]);
		STAILQ_INSERT_HEAD(&outbox->queue, item, link);
		count(&outbox->queued, item);
	}
	pthread_mutex_unlock(&outbox->mutex);
	return true;
}

/*
 * Queues a profile again after a failure, and returns whether to go on sending. If the server
 * @answered, the trouble may be this profile's alone.
 */
static bool put_back(struct outbox *outbox, struct item *item, bool answered)
{
	bool go_on;

	pthread_mutex_lock(&outbox->mutex);
	if (answered && (item->failures >= TURNS || is_finishing(outbox)))
		STAILQ_INSERT_TAIL(&outbox->queue, item, link);
	else
		STAILQ_INSERT_HEAD(&outbox->queue, item, link);
	count(&outbox->queued, item);
	make_room(outbox);
	outbox->last_failures += is_finishing(outbox);
	go_on = outbox->last_failures < MAX(LAST_FAILURES, answered ? outbox->queued.profiles : 0);
	pthread_mutex_unlock(&outbox->mutex);
	return go_on;
}

/* Lengthens a delay by up to a half, at random, so that many machines do not all retry at once. */
static uint64_t with_jitter(uint64_t delay_ns)
{
	uint64_t noise;

	if (getrandom(&noise, sizeof(noise), GRND_NONBLOCK) != sizeof(noise))
		noise = monotonic_ns();
	return delay_ns + noise % (delay_ns / 2);
}

/* outbox_finish() cuts a long pause short. */
static void pause_for(struct outbox *outbox, uint64_t delay_ns)
{
	const uint64_t start = monotonic_ns();
	int timed_out = 0;

	pthread_mutex_lock(&outbox->mutex);
	while (!timed_out) {
		const uint64_t end = start + (is_finishing(outbox) ? FIRST_DELAY_NS : delay_ns);
		const struct timespec until = { (time_t)(end / SECOND_NS),
						(long)(end % SECOND_NS) };

		timed_out = pthread_cond_clockwait(&outbox->changed, &outbox->mutex,
						   CLOCK_MONOTONIC, &until);
	}
	pthread_mutex_unlock(&outbox->mutex);
}

/* A trouble that goes on is told once a minute, so that it does not flood the log. */
static void tell_answer(struct outbox *outbox, const struct answer *answer)
{
	const char *url = outbox->options->url;
	const uint64_t now = monotonic_ns();

	if (answer->outcome == UPLOAD_TAKEN) {
		if (outbox->failing)
			complain("pushing to %s again", url);
		outbox->failing = false;
		return;
	}
	if (answer->outcome == outbox->last_outcome && answer->status == outbox->last_status &&
	    now < outbox->quiet_until_ns)
		return;
	outbox->last_outcome = answer->outcome;
	outbox->last_status = answer->status;
	outbox->quiet_until_ns = now + QUIET_NS;
	outbox->failing = answer->outcome == UPLOAD_FAILED;
	if (outbox->failing)
		complain("cannot push to %s: %s; trying again", url, answer->cause.text);
	else
		complain("%s refused a profile: %s", url, answer->cause.text);
}

static void tell_drops(struct outbox *outbox, bool last)
{
	const uint64_t now = monotonic_ns();
	struct amount dropped;

	pthread_mutex_lock(&outbox->mutex);
	dropped = outbox->dropped;
	pthread_mutex_unlock(&outbox->mutex);
	if (dropped.profiles == outbox->drops_told || (!last && now < outbox->drops_quiet_until_ns))
		return;
	outbox->drops_told = dropped.profiles;
	outbox->drops_quiet_until_ns = now + QUIET_NS;
	tell("--push-buffer was full; the oldest were dropped, in all", dropped);
}

/*
 * Splits @item if the server may take a smaller profile, and returns whether it did. A first
 * failure is not enough, since it may only mean that the profile came too soon.
 */
static bool split_unwanted(struct outbox *outbox, struct item *item, const struct answer *answer)
{
	const size_t size = upload_plain_size(&item->upload);

	if (!answer->size_matters ||
	    (answer->outcome == UPLOAD_FAILED &&
	     (!item->failures || size <= SMALLEST_PART_BYTES)) ||
	    !split_item(outbox, item))
		return false;
	outbox->part_bytes = MIN(outbox->part_bytes, size / 4 * 3);
	outbox->delay_ns = FIRST_DELAY_NS;
	outbox->last_failures = 0;
	return true;
}

/* Returns whether to go on. */
static bool send_item(struct outbox *outbox, struct item *item)
{
	struct answer answer;

	if (upload_exceeds(&item->upload, outbox->part_bytes) && split_item(outbox, item))
		return true;
	server_post(outbox->server, &item->upload, &answer);
	if (split_unwanted(outbox, item, &answer)) {
		if (answer.retry_after_ns)
			pause_for(outbox, with_jitter(answer.retry_after_ns));
		return true;
	}
	if (answer.outcome == UPLOAD_FAILED && answer.status) {
		item->failures++;
		if (outbox->taken && ++item->lone_failures == LONE_FAILURES)
			answer.outcome = UPLOAD_REFUSED;
	}
	outbox->taken = answer.outcome == UPLOAD_TAKEN;
	tell_answer(outbox, &answer);
	if (answer.outcome == UPLOAD_FAILED) {
		if (!put_back(outbox, item, answer.status))
			return false;
		tell_drops(outbox, false);
		pause_for(outbox, with_jitter(MAX(outbox->delay_ns, answer.retry_after_ns)));
		outbox->delay_ns = MIN(2 * outbox->delay_ns, LONGEST_DELAY_NS);
		return true;
	}
	if (answer.outcome == UPLOAD_REFUSED)
		count(&outbox->refused, item);
	item_free(item);
	tell_drops(outbox, false);
	outbox->delay_ns = FIRST_DELAY_NS;
	outbox->last_failures = 0;
	return true;
}

static void *send_items(void *argument)
{
	struct outbox *outbox = argument;
	struct item *item;
	sigset_t signals;

	/* TLS can write to a connection that the server has closed. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);

	while ((item = await_item(outbox)) && send_item(outbox, item))
		;
	tell_drops(outbox, true);
	server_close(outbox->server);
	return NULL;
}

struct outbox *outbox_start(const struct push_options *options)
{
	struct outbox *outbox = allocated(malloc(sizeof(*outbox)));

	*outbox = (struct outbox){
		.options = options,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.queue = STAILQ_HEAD_INITIALIZER(outbox->queue),
		.part_bytes = PART_BYTES,
		.delay_ns = FIRST_DELAY_NS,
		.deadline_ns = NEVER,
	};
	outbox->server = server_open(options, &outbox->deadline_ns);
	if (outbox->server) {
		const int err = pthread_create(&outbox->thread, NULL, send_items, outbox);

		if (!err)
			return outbox;
		complain("cannot start a thread to push to %s: %s", options->url, strerror(err));
		server_close(outbox->server);
	}
	free(outbox);
	return NULL;
}

void outbox_add(struct outbox *outbox, struct upload upload)
{
	struct item *item = item_new(upload);

	pthread_mutex_lock(&outbox->mutex);
	STAILQ_INSERT_TAIL(&outbox->queue, item, link);
	count(&outbox->queued, item);
	make_room(outbox);
	pthread_cond_signal(&outbox->changed);
	pthread_mutex_unlock(&outbox->mutex);
}

bool outbox_finish(struct outbox *outbox)
{
	bool complete;

	pthread_mutex_lock(&outbox->mutex);
	__atomic_store_n(&outbox->deadline_ns, monotonic_ns() + GRACE_NS, __ATOMIC_RELAXED);
	pthread_cond_signal(&outbox->changed);
	pthread_mutex_unlock(&outbox->mutex);
	pthread_join(outbox->thread, NULL);

	tell("refused by the server, in all", outbox->refused);
	tell("not pushed before the exit", outbox->queued);
	complete = !outbox->dropped.profiles && !outbox->refused.profiles &&
		   !outbox->queued.profiles;
	while (outbox->queued.profiles)
		item_free(take_first(outbox));
	free(outbox);
	return complete;
}
