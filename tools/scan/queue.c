// SPDX-License-Identifier: MIT
/*
 * The bounded queue between the walk and the workers. Its two spans show which side holds the other
 * up: the walk sleeps in source-queue-wait when the workers are too slow, and the workers sleep in
 * scanner-queue-wait when the walk is.
 */
#include <pthread.h>

#include "scan.h"

/* Each entry holds a descriptor, and the kernel sleeps when it grows a table of more than 64. */
#define QUEUE_SIZE 32

static struct {
	pthread_mutex_t lock; /* covers all that follows */
	pthread_cond_t has_room;
	pthread_cond_t has_work;
	struct source ring[QUEUE_SIZE];
	unsigned int head;
	unsigned int count;
	bool closed;
} queue = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.has_room = PTHREAD_COND_INITIALIZER,
	.has_work = PTHREAD_COND_INITIALIZER,
};

void queue_push(const struct source *source)
{
	const struct khprof_span wait = khprof_span_begin_as(KHPROF_STAGE_SOURCE_QUEUE_WAIT,
							     KHPROF_SPAN_BLOCKED);

	pthread_mutex_lock(&queue.lock);
	while (queue.count == QUEUE_SIZE)
		pthread_cond_wait(&queue.has_room, &queue.lock);
	queue.ring[(queue.head + queue.count++) % QUEUE_SIZE] = *source;
	khprof_enqueue(KHPROF_QUEUE_SCANNER_WORK, source->id);
	pthread_mutex_unlock(&queue.lock);
	pthread_cond_signal(&queue.has_work);
	khprof_span_end(wait);
}

bool queue_pop(struct source *source)
{
	const struct khprof_span wait = khprof_span_begin_as(KHPROF_STAGE_SCANNER_QUEUE_WAIT,
							     KHPROF_SPAN_BLOCKED);
	bool popped;

	pthread_mutex_lock(&queue.lock);
	while (!queue.count && !queue.closed)
		pthread_cond_wait(&queue.has_work, &queue.lock);
	popped = queue.count > 0;
	if (popped) {
		*source = queue.ring[queue.head];
		queue.head = (queue.head + 1) % QUEUE_SIZE;
		queue.count--;
		khprof_dequeue(KHPROF_QUEUE_SCANNER_WORK, source->id);
		/* Waking the walk for each free entry would cost a switch per file. */
		if (queue.count == QUEUE_SIZE / 2)
			pthread_cond_signal(&queue.has_room);
	}
	pthread_mutex_unlock(&queue.lock);
	khprof_span_end(wait);
	return popped;
}

void queue_close(void)
{
	pthread_mutex_lock(&queue.lock);
	queue.closed = true;
	pthread_mutex_unlock(&queue.lock);
	pthread_cond_broadcast(&queue.has_work);
}
