// Binaries that are damaged, that change while they are open, or that come in thousands.
#include "collector/binary/instruction.h"
#include "collector/binary/sorted.h"
#include "tests/unit/code_exercise.h"

#include <setjmp.h>
#include <sys/resource.h>

#include <cmocka.h>

static struct sample samples[SAMPLE_COUNT];

static uint64_t offset_of_section(const char *name)
{
	return elf_section_named(binary_elf(samples[0].whole), name)->sh_offset;
}

static void write_sample(const char *path)
{
	FILE *file = fopen(path, "we");

	assert_int_equal(fwrite(samples[0].bytes, samples[0].size, 1, file), 1);
	fclose(file);
}

static const char *name_of_entry_point(struct binary *binary)
{
	uint64_t offset;

	REQUIRE(elf_offset_of(binary_elf(samples[0].whole), binary_elf(samples[0].whole)->entry,
			      &offset));
	return function_name(binary, offset);
}

static void survives_random_damage(void **state)
{
	uint64_t seed = 1;
	size_t reported = 0, written = 0;

	(void)state;
	for (int round = 0; round < 1200; round++) {
		const struct sample *sample = &samples[round % SAMPLE_COUNT];
		uint8_t *bytes = memcpy(xcalloc(sample->size, 1), sample->bytes, sample->size);

		for (int left = 1 + round % 23; left--;) {
			uint64_t part = next_random(&seed), distance = next_random(&seed);

			bytes[place_to_damage(sample, part, distance)] =
				left % 3 ? (uint8_t)next_random(&seed) : 0xff;
		}
		struct binary *binary = binary_of_bytes(
			bytes, round % 16 ? sample->size : next_random(&seed) % sample->size,
			"/damaged");

		if (round % 7 == 0)
			written += exercise_code(binary, seed);
		exercise(binary, seed, 30);
		reported += binary_problem(binary) != NULL;
		binary_unref(binary);
		free(bytes);
	}
	assert_true(reported > 300 && written > 100);
}

static void finds_no_fault_in_sound_files(void **state)
{
	(void)state;
	for (size_t i = 0; i < SAMPLE_COUNT; i++) {
		exercise(samples[i].whole, 1, 1000);
		assert_null(binary_problem(samples[i].whole));
		assert_int_equal(strlen(binary_build_id(samples[i].whole)), 40);
	}
}

static void says_which_part_is_damaged(void **state)
{
	const struct {
		uint64_t offset;
		const char *problem;
	} cases[] = {
		{ 0, "not an ELF file" },
		{ offsetof(Elf64_Ehdr, e_phoff), "program headers" },
		{ offsetof(Elf64_Ehdr, e_shoff), "section headers" },
		{ offset_of_section(".eh_frame"), "unwind tables" },
		{ offset_of_section(".debug_info"), "debug information" },
		{ offset_of_section(".debug_line"), "debug information" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint8_t *bytes =
			memcpy(xcalloc(samples[0].size, 1), samples[0].bytes, samples[0].size);

		memset(bytes + cases[i].offset, 0xee, 8);
		struct binary *binary = binary_of_bytes(bytes, samples[0].size, "/bin/damaged");

		exercise(binary, 1, 200);
		assert_non_null(binary_problem(binary));
		assert_non_null(strstr(binary_problem(binary), cases[i].problem));
		assert_int_equal(binary_kind(binary), i < 2 ? BINARY_OPAQUE : BINARY_FILE);
		if (i != 2)
			assert_string_equal(name_of_entry_point(binary),
					    i < 2 ? "[damaged]" : "_start");
		binary_unref(binary);
		free(bytes);
	}
}

static void notices_a_file_changing_under_it(void **state)
{
	static const struct {
		const char *command;
		bool is_stale, is_lost;
	} cases[] = {
		{ "rm program", false, false },
		{ "cp /bin/sh new && mv new program", false, false },
		{ "touch -d yesterday program", true, false },
		{ "cat /bin/sh >program", true, true },
		{ ": >program", true, true },
	};

	(void)state;
	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		write_sample("program");
		struct binary *binary = open_binary("program");

		exercise(binary, 1, i % 2 ? 3 : 0);
		shell("%s", cases[i / 2].command);
		exercise(binary, 2, 100);
		assert_int_equal(binary_is_stale(binary), cases[i / 2].is_stale);
		bool is_named = !strcmp(name_of_entry_point(binary), "_start");

		assert_int_equal(binary_problem(binary) == NULL, is_named);
		// What was read before the change may be enough to go on with.
		assert_true(is_named == !cases[i / 2].is_lost || (is_named && i % 2));
		binary_unref(binary);
	}
}

static void holds_more_binaries_than_descriptors(void **state)
{
	struct binary *binaries[1000];
	struct rlimit usual;

	(void)state;
	getrlimit(RLIMIT_NOFILE, &usual);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, usual.rlim_max });
	write_sample("deleted");
	write_sample("program");
	binaries[0] = open_binary("deleted");
	unlink("deleted");
	for (size_t i = 1; i < ARRAY_SIZE(binaries); i++)
		binaries[i] = open_binary("program");
	for (size_t i = 0; i < ARRAY_SIZE(binaries); i++)
		assert_string_equal(name_of_entry_point(binaries[i]), "_start");
	for (size_t i = 0; i < ARRAY_SIZE(binaries); i++)
		binary_unref(binaries[i]);
	setrlimit(RLIMIT_NOFILE, &usual);
}

static void decodes_instructions_as_objdump_does(void **state)
{
	static const char *const flags[] = { "-m64", M32 };

	(void)state;
	if (ELF_MACHINE != EM_X86_64) // Whose instructions differ in length.
		skip();
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		size_t count = 0;
		uint64_t address;
		int length;

		// objdump joins fwait to the instruction after it.
		shell("gcc %s -static -pthread \"$SOURCE/tests/programs/steps.c\" -o static && "
		      "objdump -dw -j .text static | awk -F'\\t' "
		      "'NF > 2 && $2 !~ /^9b/ { print $1, split($2, bytes, \" \") }' >lengths",
		      flags[i]);
		struct binary *binary = open_binary("static");
		struct code code = { .elf = binary_elf(binary) };
		struct instruction instruction;
		FILE *lengths = fopen("lengths", "re");

		for (; fscanf(lengths, "%" SCNx64 ": %d", &address, &length) == 2; count++)
			if (!code_decode(&code, address, &instruction) ||
			    (int)instruction.length != length)
				fail_msg("%s: the instruction at %" PRIx64, flags[i], address);
		assert_true(count > 50000);
		fclose(lengths);
		binary_unref(binary);
	}
}

static int set_up(void **state)
{
	REQUIRE(!enter_scratch_folder(state));
	build_samples(samples);
	return 0;
}

static void sorts_by_address_and_keeps_equals_in_order(void **state)
{
	struct item {
		uint64_t start, index;
	};
	uint64_t seed = 1, starts[500];

	(void)state;
	for (unsigned round = 0; round < 200; round++) {
		uint64_t mask = (next_random(&seed) >> round % 64) << round % 23;
		VEC(struct item) items = { 0 };

		for (size_t i = 0; i < round * 37 % ARRAY_SIZE(starts); i++)
			vec_push(&items, (struct item){ starts[i] = next_random(&seed) & mask, i });
		sorted_sort(&items);
		vec_each(item, &items) {
			assert_int_equal(item->start, starts[item->index]);
			assert_true(
				item == items.items || item[-1].start < item->start ||
				(item[-1].start == item->start && item[-1].index < item->index));
		}
		vec_free(&items);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_no_fault_in_sound_files),
		cmocka_unit_test(says_which_part_is_damaged),
		cmocka_unit_test(survives_random_damage),
		cmocka_unit_test(notices_a_file_changing_under_it),
		cmocka_unit_test(holds_more_binaries_than_descriptors),
		cmocka_unit_test(decodes_instructions_as_objdump_does),
		cmocka_unit_test(sorts_by_address_and_keeps_equals_in_order),
	};

	return cmocka_run_group_tests(tests, set_up, remove_scratch_folder);
}
