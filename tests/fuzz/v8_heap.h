// Any bytes as a V8 heap in our own process, read in every way that a sample can cause.
#pragma once

#include "collector/runtimes/node/compiled.h"
#include "collector/runtimes/node/interpreted.h"
#include "collector/runtimes/node/positions.h"
#include "collector/runtimes/node/regexps.h"

#include <sys/param.h>
#include <unistd.h>

#define HEAP_WORDS 512
#define MAP_COUNT 32 // The first words of the heap, two for each.

// Node 24's offsets. The types are made up, so that few maps cover them all.
static const struct layout made_up_layout = {
	.values = { [TYPE_BYTECODE] = 128,        [TYPE_BYTES] = 129,
		    [TYPE_TRUSTED_BYTES] = 130,   [TYPE_CODE] = 131,
		    [TYPE_INSTRUCTIONS] = 132,    [TYPE_INTERPRETER_DATA] = 133,
		    [TYPE_SCOPE] = 134,           [TYPE_SCRIPT] = 135,
		    [TYPE_SHARED] = 136,          [AT_BYTECODE_START] = 64,
		    [AT_BYTECODE_POSITIONS] = 24, [AT_CLOSURE_SHARED] = 32,
		    [AT_CODE_DETAILS] = 8,        [AT_CODE_FLAGS] = 52,
		    [AT_CODE_POSITIONS] = 16,     [AT_CODE_SIZE] = 56,
		    [AT_INSTRUCTIONS_START] = 32, [AT_SHARED_FLAGS] = 56,
		    [AT_SHARED_NAME] = 24,        [AT_SHARED_SCRIPT] = 40,
		    [DETAILS_INLININGS] = 8,      [DETAILS_LITERALS] = 3,
		    [DETAILS_SERIAL] = 6,         [DETAILS_SHARED] = 7,
		    [SCOPE_FIRST_LOCAL] = 5,      [KIND_BASELINE] = 10,
		    [HEAP_STATE_DISTANCE] = 24,   [VERSION_MAJOR] = 13 }
};

static uint64_t heap_words[HEAP_WORDS] __attribute__((aligned(PAGE_BYTES)));

static inline uint64_t object_at(size_t index)
{
	return (uintptr_t)&heap_words[index % HEAP_WORDS] + 1;
}

static inline uint64_t map_for(unsigned type)
{
	return object_at((size_t)2 * (type < 128 ? type : type - 128 + 16));
}

static inline struct v8 own_heap(void)
{
	static struct process process;
	static struct thread thread;

	process.pid = thread.tid = getpid();
	table_put_pointer(&process.threads, (uint32_t)process.pid, &thread);
	for (uint64_t i = 0; i < MAP_COUNT; i++) {
		heap_words[2 * i] = object_at(0);
		heap_words[2 * i + 1] = (i < 16 ? i : i - 16 + 128) << 32;
	}
	return (struct v8){ .memory = { .process = &process, .epoch = 1 },
			    .layout = made_up_layout };
}

// Two bytes make a word, so that most words are something that V8 could have written.
static inline uint64_t word_from(uint16_t bits)
{
	uint64_t rest = bits >> 3;

	switch (bits & 7) {
	case 0:
	case 1:
		return object_at(2 * (rest % MAP_COUNT));
	case 2:
	case 3:
	case 4:
		return object_at(rest);
	case 5:
		return object_at(rest) - 1;
	case 6:
		return rest % 64 << 32;
	default:
		return rest * UINT64_C(0x9e3779b97f4a7c15);
	}
}

static inline void read_any_object(struct v8 *v8, struct functions *functions,
				   struct interpreted *interpreted, struct compiled *compiled,
				   size_t i)
{
	struct bytecode_frame frame = { .bytecode = object_at(i),
					.closure = heap_words[i - 1],
					.offset = (int32_t)i % 8 - 1 };
	struct known_code *known =
		i % 64 ? NULL : compiled_find(compiled, functions, v8, object_at(i), &frame);
	char text[NAMED_TEXT_MAX];
	uint64_t name;

	string_text(v8, object_at(i), text);
	functions_frame(functions, v8, object_at(i));
	interpreted_frame(interpreted, functions, v8, &frame);
	regexp_frame(functions->names, v8, &(struct v8_code){ .object = heap_words[i] },
		     object_at(i - 5), &name);
	if (known)
		compiled_site(compiled, known, object_at(i), i & 64);
}

static inline void read_any_heap(const uint8_t *data, size_t size)
{
	struct v8 v8 = own_heap();
	struct functions functions = { .names = named_code_create("node") };
	struct interpreted interpreted = { 0 };
	struct compiled compiled = { 0 };
	struct cursor input = cursor_over(data, size);

	position_find(input, 13 + size % 2, (uint32_t)size);
	for (size_t i = (size_t)2 * MAP_COUNT; i < HEAP_WORDS; i++)
		heap_words[i] = word_from((uint16_t)cursor_unsigned(&input, 2));
	// Without a heap's counters, it takes a second reading to be believed.
	for (int reading = 0; reading < 2; reading++) {
		v8.sample.time = v8.memory.epoch = clock_now();
		for (size_t i = (size_t)2 * MAP_COUNT; i < MIN(HEAP_WORDS, size); i++)
			read_any_object(&v8, &functions, &interpreted, &compiled, i);
	}
	compiled_forget(&compiled);
	interpreted_forget(&interpreted);
	scripts_forget(&functions.scripts);
	binary_unref(functions.names);
	table_free_with_values(&v8.heaps.by_address);
	memory_cache_free(&v8.memory);
}
