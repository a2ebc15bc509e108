#include "agent/arch/aarch64/signals/streams.h"

#include "agent/arch/aarch64/signals/kept_call.h"

#include <stdio.h>
#include <sys/syscall.h>

typedef ssize_t stream_function(FILE *stream, void *data, ssize_t size);

#pragma GCC visibility push(default)
extern stream_function libc_stream_read __asm__("_IO_file_read");
extern stream_function libc_stream_write __asm__("_IO_file_write");
#pragma GCC visibility pop

static ssize_t keep_stream_read(FILE *stream, void *data, ssize_t size)
{
	CALL_KEEP_FIRST(SYS_read, libc_stream_read, stream->_fileno);
	return libc_stream_read(stream, data, size);
}

static ssize_t keep_stream_write(FILE *stream, void *data, ssize_t size)
{
	CALL_KEEP_FIRST(SYS_write, libc_stream_write, stream->_fileno);
	return libc_stream_write(stream, data, size);
}

// Most of the tables have no symbol. They lie among libc's initialised data.
static bool replace_in(const struct module *libc, const Elf64_Phdr *segment)
{
	stream_function **words = (stream_function **)(libc->bias + segment->p_vaddr);

	for (size_t i = 0; i < segment->p_filesz / sizeof(*words); i++) {
		stream_function *ours = words[i] == libc_stream_read    ? keep_stream_read
					: words[i] == libc_stream_write ? keep_stream_write
									: NULL;

		if (ours && !module_store(libc, (uintptr_t)&words[i], (uintptr_t)ours))
			return false;
	}
	return true;
}

bool streams_keep_calls(const struct module *libc)
{
	for (size_t i = 0; i < libc->segment_count; i++)
		if (libc->segments[i].p_type == PT_LOAD && libc->segments[i].p_flags & PF_W &&
		    !replace_in(libc, &libc->segments[i]))
			return false;
	return true;
}
