// The input is a Ruby process's memory, repeated without end, so that every pointer leads
// somewhere.
#include "collector/runtimes/ruby/process.h"

#include <sys/uio.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct text memory;

static long read_memory(long number, long pid, long local, long one, long remote, long also_one,
			long flags)
{
	const struct iovec *to = (const struct iovec *)local, *from = (const struct iovec *)remote;

	(void)number, (void)pid, (void)one, (void)also_one, (void)flags;
	for (size_t i = 0; i < to->iov_len; i++)
		((char *)to->iov_base)[i] =
			memory.bytes[((uintptr_t)from->iov_base + i) % memory.size];
	return (long)to->iov_len;
}

static bool check_name(const struct ruby_namer *namer)
{
	char module[RUBY_PATH_SIZE];

	if (strnlen(namer->name->label, RUBY_LABEL_SIZE) == RUBY_LABEL_SIZE ||
	    strnlen(namer->name->path, RUBY_PATH_SIZE) == RUBY_PATH_SIZE)
		abort();
	ruby_classify(namer->name->path, &(struct code_name){ 0 }, module);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const uint32_t versions[] = { 301, 302, 304 };
	static struct ruby_stack_record record;
	static struct ruby_cache cache;
	static struct ruby_stack stack;
	struct ruby_reader reader = { .syscall = read_memory };
	struct ruby_name name;

	if (size <= sizeof(reader.survey))
		return 0;
	memcpy(&reader.survey, bytes, sizeof(reader.survey));
	reader.layout = ruby_layout_of(versions[bytes[0] % ARRAY_SIZE(versions)]);
	memory = (struct text){ (const char *)bytes, size };
	cache.salt++;
	ruby_copy_stack(&reader, 4096 * size + sizeof(reader.survey), &stack);
	ruby_name_stack(&(struct ruby_namer){ &reader, &cache, 0, &name, check_name, NULL }, &stack,
			&record);
	return 0;
}
