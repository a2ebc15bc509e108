// Puts a binary, however damaged, through everything that reads it.
#pragma once

#include "collector/binary/contents.h"
#include "tests/unit/binaries.h"

enum {
	EXERCISE_BASE = 0x10000000,
	EXERCISE_STACK = 0x7000000
};

static inline void check_names(struct binary *binary, uint64_t offset)
{
	const struct source_frame *frames;
	size_t count = symbols_lookup(binary, offset, &frames);

	REQUIRE(count >= 1);
	for (size_t i = 0; i < count; i++)
		REQUIRE(frames[i].name[0] && strlen(frames[i].name) < 4096 &&
			strlen(frames[i].system_name) < 4096 && strlen(frames[i].file) < 4096);
}

static inline uint64_t random_code_offset(struct binary *binary, uint64_t *seed)
{
	const struct elf *elf = binary_elf(binary);

	for (size_t i = 0; elf && i < elf->segments.count; i++) {
		const Elf64_Phdr *segment = &elf->segments.items[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && segment->p_filesz)
			return segment->p_offset + next_random(seed) % segment->p_filesz;
	}
	return next_random(seed) % 4096;
}

// Names and unwinds from `rounds` places, over a stack of pointers into the code and into itself.
static inline void exercise(struct binary *binary, uint64_t seed, int rounds)
{
	struct address_space *space = address_space_create();
	uint64_t words[48];
	struct raw_stack stack = { .parts = {
					   { EXERCISE_STACK, (uint8_t *)words, sizeof(words) } } };
	struct frame frames[16];
	size_t count;

	address_space_map(space, EXERCISE_BASE, 2 * (uint64_t)EXERCISE_BASE, 0, binary);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = i % 3 ? EXERCISE_BASE + random_code_offset(binary, &seed)
				 : EXERCISE_STACK + 8 * (i + 5);
	for (int round = 0; round < rounds; round++) {
		uint64_t offset = random_code_offset(binary, &seed);

		for (size_t i = 0; i < REGISTER_COUNT; i++)
			stack.registers[i] = EXERCISE_STACK + 8 * (i == REGISTER_SP ? 0 : i);
		stack.registers[REGISTER_PC] = EXERCISE_BASE + offset;
		stack.known = round % 2 ? REGISTERS_ALL : ONLY_SP_AND_PC;
		unwind(space, &stack, frames, ARRAY_SIZE(frames), &count);
		REQUIRE(count >= 1 && count <= ARRAY_SIZE(frames));
		check_names(binary, offset);
	}
	address_space_destroy(space);
}

struct sample {
	uint8_t *bytes;
	size_t size;
	struct binary *whole;
};

static inline struct sample read_sample(const char *path)
{
	struct sample sample = { .whole = open_binary(path) };

	sample.size = binary_size(sample.whole);
	sample.bytes = xcalloc(sample.size, 1);
	REQUIRE(file_read(binary_elf(sample.whole)->file, 0, sample.bytes, sample.size));
	return sample;
}

// An offset in the headers or in a section, each as likely as any other whatever its size.
static inline size_t place_to_damage(const struct sample *sample, uint64_t part, uint64_t distance)
{
	const struct elf *elf = binary_elf(sample->whole);
	const Elf64_Shdr *section = elf_section_at(elf, part % (elf->sections.count + 4));

	if (section)
		return section->sh_offset + distance % section->sh_size;
	return part % 2 ? distance % 800 : sample->size - 1 - distance % (64 * elf->sections.count);
}

#define SAMPLE_COUNT 4

// Small programs that between them have every table we read. Run it in the scratch folder.
static inline void build_samples(struct sample samples[static SAMPLE_COUNT])
{
	static const char *const commands[SAMPLE_COUNT] = {
		"gcc -gdwarf-5 -D_GNU_SOURCE \"$SOURCE/tests/programs/steps.c\"",
		"gcc -gdwarf-4 -m32 -gz -D_GNU_SOURCE \"$SOURCE/tests/programs/steps.c\"",
		"clang -gdwarf-5 -fno-asynchronous-unwind-tables \"$SOURCE/tests/programs/steps.c\"",
		"g++ -gdwarf-4 -I\"$SOURCE\" \"$SOURCE/tests/programs/names.cc\"",
	};

	for (size_t i = 0; i < SAMPLE_COUNT; i++) {
		shell("rm -f sample && %s -O2 -pthread -Dnoinline=unused -o sample", commands[i]);
		samples[i] = read_sample("sample");
	}
}
