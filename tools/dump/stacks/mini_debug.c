// SPDX-License-Identifier: MIT
#include "stacks/mini_debug.h"

#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_UNPACKED_BYTES (UINT64_C(256) << 20)
#define MAX_DECODER_BYTES (UINT64_C(128) << 20)

static bool unpack(const Elf_Data *packed, int fd)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, MAX_DECODER_BYTES, 0);
	uint8_t block[1 << 16];

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (result == LZMA_OK && stream.total_out < MAX_UNPACKED_BYTES) {
		ssize_t size;

		stream.next_out = block;
		stream.avail_out = sizeof(block);
		result = lzma_code(&stream, LZMA_FINISH);
		size = stream.next_out - block;
		if (write(fd, block, (size_t)size) != size)
			result = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}

int mini_debug_open(Elf *binary)
{
	GElf_Shdr header;
	const Elf_Data *packed = elf_rawdata(elf_file_section(binary, ".gnu_debugdata", &header),
					     NULL);
	const int fd = packed && packed->d_buf ? memfd_create("symbols", MFD_CLOEXEC) : -1;

	if (fd < 0 || unpack(packed, fd))
		return fd;
	close(fd);
	return -1;
}
