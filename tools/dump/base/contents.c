// SPDX-License-Identifier: MIT
#include "base/contents.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define GZIP_MAGIC "\x1f\x8b"
#define GZIP_ONLY (MAX_WBITS + 16)
#define CHUNK 65536

static int read_all(int fd, struct contents *contents)
{
	struct stat status;
	size_t room = 0;
	ssize_t got;

	if (!fstat(fd, &status) && status.st_size > (off_t)CONTENTS_MAX_SIZE)
		return -EFBIG;
	do {
		if (contents->size == room) {
			room = MIN(room * 2 + CHUNK, CONTENTS_MAX_SIZE + 1);
			contents->data = allocated(realloc(contents->data, room + 1));
		}
		got = TEMP_FAILURE_RETRY(
			read(fd, contents->data + contents->size, room - contents->size));
		if (got < 0)
			return -errno;
		contents->size += got;
		if (contents->size > CONTENTS_MAX_SIZE)
			return -EFBIG;
	} while (got);
	contents->data[contents->size] = '\0';
	return 0;
}

/* Tapes and archives pad a file with zeros, which gzip accepts. */
static bool only_padding(const z_stream *stream)
{
	for (size_t i = 0; i < stream->avail_in; i++) {
		if (stream->next_in[i])
			return false;
	}
	return true;
}

/* Unpacks every gzip member into @plain. If @plain->data is NULL, only sets @plain->size. */
static bool unpack(const struct contents *packed, struct contents *plain, struct cause *cause)
{
	z_stream stream = { .next_in = (Bytef *)packed->data, .avail_in = (uInt)packed->size };
	Bytef chunk[CHUNK];
	int status = inflateInit2(&stream, GZIP_ONLY);

	plain->size = 0;
	while (status == Z_OK && plain->size <= CONTENTS_MAX_SIZE) {
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		status = inflate(&stream, Z_NO_FLUSH);
		if (plain->data)
			memcpy(plain->data + plain->size, chunk, sizeof(chunk) - stream.avail_out);
		plain->size += sizeof(chunk) - stream.avail_out;
		if (status == Z_STREAM_END && !only_padding(&stream))
			status = inflateReset(&stream);
	}

	if (status == Z_MEM_ERROR)
		out_of_memory();
	if (plain->size > CONTENTS_MAX_SIZE)
		cause_set(cause, "the file is larger than %d MiB when unpacked", CONTENTS_MAX_MIB);
	else if (status == Z_BUF_ERROR)
		cause_set(cause, "the file is cut short, inside its gzip data");
	else if (status != Z_STREAM_END)
		cause_set(cause, "the gzip data is damaged: %s",
			  stream.msg ? stream.msg : zError(status));
	plain->cut = status == Z_BUF_ERROR && plain->size <= CONTENTS_MAX_SIZE;
	inflateEnd(&stream);
	return status == Z_STREAM_END && plain->size <= CONTENTS_MAX_SIZE;
}

/* Measuring first means that a small file which unpacks to a huge one takes no memory. */
static bool gunzip(struct contents *contents, struct cause *cause)
{
	struct contents plain = { 0 };
	bool ok;

	if (!unpack(contents, &plain, cause) && !plain.cut)
		return false;
	plain.data = allocated(calloc(plain.size + 1, 1));
	ok = unpack(contents, &plain, cause);
	free(contents->data);
	*contents = plain;
	return ok;
}

bool contents_read(int fd, struct contents *contents, struct cause *cause)
{
	const int err = read_all(fd, contents);

	if (err == -EFBIG)
		cause_set(cause, "the file is larger than %d MiB", CONTENTS_MAX_MIB);
	else if (err)
		cause_set(cause, "%s", strerror(-err));
	else if (!strncmp(contents->data, GZIP_MAGIC, strlen(GZIP_MAGIC)))
		return gunzip(contents, cause);
	return !err;
}
