// Each byte of the input stands for a word of a Ruby process's memory, which repeats without end.
// The words are mostly such as Ruby has, so that pointers lead somewhere and objects have types.
#include "collector/runtimes/ruby/process.h"

#include <sys/uio.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct text memory;

static uint64_t word_at(uint64_t address)
{
	static const uint64_t flags[] = {
		RUBY_STRING | 9 << 14,
		RUBY_STRING | 1 << 13,
		RUBY_ARRAY,
		RUBY_ARRAY | 1 << 13,
		RUBY_CLASS,
		RUBY_CLASS | 3 << 12,
		RUBY_MODULE,
		RUBY_MOVED,
		RUBY_MEMO | 2 << 12,
		RUBY_MEMO | 6 << 12,
		RUBY_MEMO | 7 << 12,
		0x55550001,
		0x6161616161616161,
		UINT64_MAX,
		1000,
		56 * 3000,
	};
	uint8_t byte = memory.bytes[address / 8 % memory.size];

	if (byte < 16)
		return byte;
	return byte < 128 ? flags[byte % ARRAY_SIZE(flags)] : 4096 + 8 * (uint64_t)byte;
}

static long read_memory(long number, long pid, long local, long one, long remote, long also_one,
			long flags)
{
	const struct iovec *to = (const struct iovec *)local, *from = (const struct iovec *)remote;

	(void)number, (void)pid, (void)one, (void)also_one, (void)flags;
	for (size_t i = 0; i < to->iov_len; i++) {
		uintptr_t address = (uintptr_t)from->iov_base + i;

		((uint8_t *)to->iov_base)[i] = (uint8_t)(word_at(address) >> address % 8 * 8);
	}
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

	if (!size)
		return 0;
	memory = (struct text){ (const char *)bytes, size };
	reader.layout = ruby_layout_of(versions[bytes[0] % ARRAY_SIZE(versions)]);
	reader.survey.symbols = reader.survey.shapes = 4096;
	reader.survey.class_path = reader.survey.attached_object =
		(struct ruby_class_field){ .offset = bytes[0] & 8, .variable = 1 };
	cache.salt++;
	ruby_copy_stack(&reader, 4096, &stack);
	for (uint64_t i = 0; stack.count < 4; i++) // Few inputs hold a whole stack.
		stack.frames[stack.count++] = (struct ruby_frame){ 4096 + 8 * i, word_at(i),
								   i % 2 * 4096, word_at(8 * i) };
	ruby_name_stack(&(struct ruby_namer){ &reader, &cache, 0, &name, check_name, NULL }, &stack,
			&record);
	return 0;
}
