// SPDX-License-Identifier: MIT
#include "capture/perf/ring.h"

#include <string.h>
#include <sys/sysmacros.h>

/* Who made a record, and when. A sample has this after its IP, and any other record at its end. */
struct origin {
	uint32_t pid;
	uint32_t tid;
	uint64_t time_ns;
	uint64_t event_id;
	uint32_t cpu;
	uint32_t reserved;
};

#define SAMPLE_ORIGIN_OFFSET (sizeof(struct perf_event_header) + sizeof(uint64_t))

struct mmap2_body {
	uint32_t pid;
	uint32_t tid;
	uint64_t start;
	uint64_t size;
	uint64_t file_offset;
	union {
		struct {
			uint32_t major;
			uint32_t minor;
			uint64_t inode;
			uint64_t generation;
		};
		struct {
			uint8_t build_id_size;
			uint8_t reserved[3];
			uint8_t build_id[BUILD_ID_ROOM];
		};
	};
	uint32_t protection;
	uint32_t flags;
};

struct cursor {
	const unsigned char *next;
	size_t left;
};

/* Returns the next @size bytes, or NULL if there are fewer. */
static const void *skip(struct cursor *cursor, uint64_t size)
{
	const unsigned char *start = cursor->next;

	if (size > cursor->left)
		return NULL;
	cursor->next += size;
	cursor->left -= size;
	return start;
}

static bool fetch(struct cursor *cursor, void *to, size_t size)
{
	const void *from = skip(cursor, size);

	if (from)
		memcpy(to, from, size);
	return from;
}

#define FETCH(cursor, object) fetch(cursor, &(object), sizeof(object))

static bool parse_sample(struct cursor *body, size_t registers, struct perf_record *record)
{
	struct thread_image *image = &record->sample.image;
	uint64_t length, room, used;

	if (!FETCH(body, record->sample.ip) || !skip(body, sizeof(struct origin)) ||
	    !FETCH(body, length) || length > body->left / sizeof(uint64_t))
		return false;
	image->chain = skip(body, length * sizeof(uint64_t));
	image->chain_length = length;
	if (!FETCH(body, record->sample.abi))
		return false;
	image->narrow = record->sample.abi == PERF_SAMPLE_REGS_ABI_32;
	if (record->sample.abi != PERF_SAMPLE_REGS_ABI_NONE) {
		image->registers = skip(body, registers * sizeof(uint64_t));
		if (!image->registers)
			return false;
	}
	if (!FETCH(body, room))
		return false;
	image->bytes = skip(body, room);
	if (!room)
		return true;
	if (!image->bytes || !FETCH(body, used) || used > room)
		return false;
	image->size = used;
	return true;
}

static bool parse_raw_sample(struct cursor *body, struct perf_record *record)
{
	if (!FETCH(body, record->raw.ip) || !skip(body, sizeof(struct origin)))
		return false;
	record->raw.bytes = body->next;
	record->raw.size = body->left;
	return true;
}

static bool parse_mapping(struct cursor *body, struct perf_record *record)
{
	struct mapping *mapping = &record->mapping;
	struct mmap2_body from;

	if (!FETCH(body, from) || !memchr(body->next, '\0', body->left) || !from.size ||
	    from.size > UINT64_MAX - from.start)
		return false;
	mapping->start = from.start;
	mapping->size = from.size;
	mapping->file_offset = from.file_offset;
	mapping->path = (const char *)body->next;
	if (!(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		mapping->device = makedev(from.major, from.minor);
		mapping->inode = from.inode;
		return true;
	}
	if (from.build_id_size > BUILD_ID_ROOM)
		return false;
	mapping->build_id_size = from.build_id_size;
	memcpy(mapping->build_id, from.build_id, from.build_id_size);
	return true;
}

static bool parse_name(struct cursor *body, struct perf_record *record)
{
	if (!FETCH(body, record->pid) || !FETCH(body, record->tid))
		return false;
	memcpy(record->name, body->next,
	       strnlen((const char *)body->next,
		       body->left < THREAD_NAME_ROOM ? body->left : THREAD_NAME_ROOM - 1));
	return true;
}

static bool parse_body(struct cursor *body, const struct perf_ring *ring,
		       struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return ring->raw_samples ? parse_raw_sample(body, record) :
					   parse_sample(body, ring->registers, record);
	case PERF_RECORD_MMAP2:
		return parse_mapping(body, record);
	case PERF_RECORD_COMM:
		return parse_name(body, record);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return FETCH(body, record->pid) && FETCH(body, record->parent.pid) &&
		       FETCH(body, record->tid) && FETCH(body, record->parent.tid);
	case PERF_RECORD_LOST:
		/* The kernel writes a LOST record in the name of the event that was opened. */
		record->notice.stream_id = record->event_id;
		return FETCH(body, record->notice.id) && FETCH(body, record->notice.lost);
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return FETCH(body, record->time_ns) && FETCH(body, record->notice.id) &&
		       FETCH(body, record->notice.stream_id);
	default:
		return true;
	}
}

/* @size is at most the ring's. */
static void copy_out(const struct perf_ring *ring, size_t offset, void *to, size_t size)
{
	const size_t start = (ring->tail + offset) & (ring->size - 1);
	const size_t first = size < ring->size - start ? size : ring->size - start;

	memcpy(to, ring->data + start, first);
	memcpy((char *)to + first, ring->data, size - first);
}

/* Without a size to go by, there is no finding the next record. */
static void discard_all(struct perf_ring *ring)
{
	ring->malformed++;
	ring->tail = ring->head;
	perf_ring_release(ring);
}

static bool read_frame(struct perf_ring *ring, struct perf_event_header *header,
		       struct origin *origin)
{
	const uint64_t unread = ring->head - ring->tail;
	size_t offset;

	if (!unread)
		return false;
	copy_out(ring, 0, header, sizeof(*header));
	offset = header->type == PERF_RECORD_SAMPLE ? SAMPLE_ORIGIN_OFFSET : sizeof(*header);
	if (unread > ring->size || (ring->tail | header->size) % sizeof(uint64_t) ||
	    header->size > unread || header->size < offset + sizeof(*origin)) {
		discard_all(ring);
		return false;
	}
	if (header->type != PERF_RECORD_SAMPLE)
		offset = header->size - sizeof(*origin);
	copy_out(ring, offset, origin, sizeof(*origin));
	return true;
}

void perf_ring_refresh(struct perf_ring *ring)
{
	/* Pairs with the kernel's barrier between writing records and moving the head. */
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

bool perf_ring_peek(struct perf_ring *ring, uint64_t *time_ns)
{
	struct perf_event_header header;
	struct origin origin;

	if (!read_frame(ring, &header, &origin))
		return false;
	*time_ns = origin.time_ns;
	return true;
}

void perf_ring_take(struct perf_ring *ring, void *scratch, struct perf_record *record)
{
	const size_t start = ring->tail & (ring->size - 1);
	struct cursor body = { ring->data + start };
	struct perf_event_header header;
	struct origin origin;

	memset(record, 0, sizeof(*record));
	if (!read_frame(ring, &header, &origin))
		return;
	if (header.size > ring->size - start) {
		copy_out(ring, 0, scratch, header.size);
		body.next = scratch;
	}
	body.next += sizeof(header);
	body.left = header.size - sizeof(header);
	if (header.type != PERF_RECORD_SAMPLE)
		body.left -= sizeof(origin);
	ring->tail += header.size;

	record->type = header.type;
	record->misc = header.misc;
	record->pid = (pid_t)origin.pid;
	record->tid = (pid_t)origin.tid;
	record->time_ns = origin.time_ns;
	record->event_id = origin.event_id;
	record->cpu = origin.cpu;
	if (!parse_body(&body, ring, record)) {
		record->type = 0;
		ring->malformed++;
	}
}

void perf_ring_release(struct perf_ring *ring)
{
	/* The records have been read before the kernel can see that their room is free. */
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
