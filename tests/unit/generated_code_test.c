// The map of generated code, its two kinds of file, and what is made of a function's bytes.
#include "collector/runtimes/generated/advice.h"
#include "collector/runtimes/generated/generated.h"
#include "collector/runtimes/generated/growing_file.h"
#include "common/base/clock.h"
#include "tests/unit/lone_process.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#define SPACE 4096 // The addresses that random pieces take.
#define PIECES 200

typedef VEC(uint8_t) byte_list;

// A random history of pieces, and the two files that tell it. Piece i is from time i + 1.
struct history {
	struct {
		uint64_t address, size;
		size_t map_end, dump_end;
	} pieces[PIECES];
	byte_list map, dump;
};

static void put_bytes(byte_list *list, const void *bytes, size_t size)
{
	vec_reserve(list, size);
	memcpy(list->items + list->count, bytes, size);
	list->count += size;
}

static void put_words(byte_list *list, size_t count, const uint64_t *words)
{
	put_bytes(list, words, 8 * count);
}

static void put_header(byte_list *dump, uint64_t padding)
{
	put_words(dump, 5, (uint64_t[]){ 0x14a695444, 40, padding, 0, 0 });
}

static void put_load(byte_list *dump, uint64_t time, uint64_t address, uint64_t size,
		     const char *name)
{
	static const uint8_t code[64];

	put_words(dump, 7,
		  (uint64_t[]){ (56 + strlen(name) + 1 + size) << 32, time, 0, address, address,
				size, 0 });
	put_bytes(dump, name, strlen(name) + 1);
	put_bytes(dump, code, size);
}

static void make_history(struct history *history, long seed)
{
	static const char *const forms[] = { "%lx %lx %s\n", "0x%016lx 0x%lx %s\r\n",
					     "0X%lX\t%lX  %s \n\n" };
	char name[32], line[128];

	srand48(seed);
	*history = (struct history){ 0 };
	put_bytes(&history->map, "\xef\xbb\xbf", 3);
	put_header(&history->dump, 0);
	for (size_t i = 0; i < PIECES; i++) {
		uint64_t address = (uint64_t)lrand48() % SPACE, size = 1 + (uint64_t)lrand48() % 64;

		snprintf(name, sizeof(name), "piece %zu", i);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
		snprintf(line, sizeof(line), forms[lrand48() % 3], address, size, name);
#pragma GCC diagnostic pop
		history->pieces[i].map_end = history->map.count + strcspn(line, "\n") + 1;
		put_bytes(&history->map, line, strlen(line));
		put_load(&history->dump, i + 1, address, size, name);
		history->pieces[i].address = address;
		history->pieces[i].size = size;
		history->pieces[i].dump_end = history->dump.count;
	}
}

static void free_history(struct history *history)
{
	vec_free(&history->map);
	vec_free(&history->dump);
}

// Which of the first `count` pieces is at the address and has not been overlapped, or -1.
static long expected_at(const struct history *history, size_t count, uint64_t address)
{
	__auto_type pieces = history->pieces;
	long found = -1;

	for (size_t i = 0; i < count; i++) {
		if (address - pieces[i].address < pieces[i].size)
			found = (long)i;
		else if (found >= 0 &&
			 pieces[i].address < pieces[found].address + pieces[found].size &&
			 pieces[found].address < pieces[i].address + pieces[i].size)
			found = -1;
	}
	return found;
}

static const char *name_at(struct code_map *map, uint64_t address)
{
	const struct code_piece *piece = code_map_find(map, address);

	return piece ? piece->name.name : "";
}

static long found_at(struct code_map *map, uint64_t address)
{
	const char *name = name_at(map, address);

	return *name ? strtol(name + strlen("piece "), NULL, 10) : -1;
}

static struct listing read_in_portions(listing_parser *parse, const void *bytes, size_t size)
{
	struct listing listing = { .parse = parse, .map = code_map_create(), .now = INT64_MAX };

	for (size_t at = 0, portion; at < size; at += portion) {
		portion = 1 + (size_t)lrand48() % 200;
		portion = MIN(portion, size - at);
		listing_feed(&listing, (const uint8_t *)bytes + at, portion);
	}
	return listing;
}

static void finish(struct listing *listing)
{
	code_map_release(listing->map);
	listing_reset(listing);
}

static void a_file_cut_anywhere_gives_all_its_whole_records(void **state)
{
	struct history history;

	(void)state;
	for (long seed = 0; seed < 60; seed++) {
		make_history(&history, seed);
		bool is_dump = seed % 2;
		const byte_list *file = is_dump ? &history.dump : &history.map;
		size_t size = seed < 2 ? file->count : (size_t)lrand48() % file->count, whole = 0;
		struct listing listing = read_in_portions(is_dump ? jitdump_parse : perf_map_parse,
							  file->items, size);

		while (whole < PIECES && (is_dump ? history.pieces[whole].dump_end
						  : history.pieces[whole].map_end) <= size)
			whole++;
		code_map_advance(listing.map, INT64_MAX);
		assert_null(listing.problem);
		for (uint64_t address = 0; address < SPACE; address += 3)
			assert_int_equal(found_at(listing.map, address),
					 expected_at(&history, whole, address));
		finish(&listing);
		free_history(&history);
	}
}

static void a_sample_gets_the_code_of_its_own_time(void **state)
{
	struct history history;

	(void)state;
	make_history(&history, 1);
	struct listing listing =
		read_in_portions(jitdump_parse, history.dump.items, history.dump.count);

	for (size_t time = 1; time <= PIECES; time++) {
		code_map_advance(listing.map, (int64_t)time);
		for (uint64_t address = time % 7; address < SPACE; address += 7) {
			long expected = expected_at(&history, time, address);

			if (expected >= 0)
				assert_int_equal(found_at(listing.map, address), expected);
		}
	}
	finish(&listing);
	free_history(&history);
}

static void damage_costs_nothing_that_came_before_it(void **state)
{
	struct history history;

	(void)state;
	for (long seed = 0; seed < 400; seed++) {
		make_history(&history, seed);
		bool is_dump = seed % 2;
		byte_list *file = is_dump ? &history.dump : &history.map;
		byte_list whole = { 0 };
		const uint64_t apart = UINT64_C(0x123456789abc);

		if (is_dump) {
			put_header(&whole, 0);
			put_load(&whole, 1, apart, 8, "apart");
		} else {
			put_bytes(&whole, "123456789abc 8 apart\n", 21);
		}
		for (int i = 0; i < 20; i++)
			file->items[(size_t)lrand48() % file->count] = (uint8_t)lrand48();
		put_bytes(&whole, file->items + 40, file->count - 40);
		struct listing listing = read_in_portions(is_dump ? jitdump_parse : perf_map_parse,
							  whole.items, whole.count);

		code_map_advance(listing.map, INT64_MAX);
		assert_string_equal(name_at(listing.map, apart), "apart");
		finish(&listing);
		vec_free(&whole);
		free_history(&history);
	}
}

static void an_endless_line_is_skipped_and_not_kept(void **state)
{
	struct listing listing = { .parse = perf_map_parse, .map = code_map_create() };
	char junk[4096];

	(void)state;
	memset(junk, 'a', sizeof(junk));
	for (int i = 0; i < 100; i++) {
		listing_feed(&listing, junk, sizeof(junk));
		assert_true(listing.rest.count <= PERF_MAP_LINE_MAX);
	}
	listing_feed(&listing, " 1 tail\n10 1 next\n", 18);
	assert_non_null(listing.problem);
	assert_string_equal(name_at(listing.map, 0x10), "next");
	finish(&listing);
}

static void lines_and_moves_are_followed(void **state)
{
	byte_list dump = { 0 };

	(void)state;
	put_header(&dump, 0xdeadbeef); // As V8 writes it.
	put_words(&dump, 6,
		  (uint64_t[]){ (uint64_t)(32 + 21 + 18) << 32 | 2, 1, 0x1000, 2, 0x1040, 7 });
	put_bytes(&dump, "a.js", 5);
	put_words(&dump, 2, (uint64_t[]){ 0x1050, 9 });
	put_bytes(&dump, "\xff", 2);
	put_load(&dump, 1, 0x1000, 32, "f");
	put_words(&dump, 8, (uint64_t[]){ (uint64_t)64 << 32 | 1, 2, 0, 0, 0x1000, 0x2000, 32, 0 });
	struct listing listing = read_in_portions(jitdump_parse, dump.items, dump.count);
	const struct code_piece *piece = code_map_find(listing.map, 0x1000);

	assert_null(listing.problem);
	assert_string_equal(piece->name.file, "a.js");
	assert_int_equal(code_piece_line(piece, 0x100f), 7);
	assert_int_equal(code_piece_line(piece, 0x1010), 9);
	assert_string_equal(name_at(listing.map, 0x201f), "f");
	finish(&listing);
	vec_free(&dump);
}

static void write_text(const char *path, const char *mode, const char *text)
{
	FILE *file = fopen(path, mode);

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static const char *name_in(struct growing_file *file, const struct writer *writer, uint64_t address)
{
	growing_file_read(file, writer);
	code_map_advance(file->listing.map, INT64_MAX);
	return name_at(file->listing.map, address);
}

static void only_the_writers_own_file_is_read(void **state)
{
	char folder[] = "/tmp/ringside-generated-XXXXXX";

	(void)state;
	assert_non_null(mkdtemp(folder));
	char *other = xasprintf("%s/other", folder), *path = xasprintf("%s/map", folder);
	struct growing_file file = { .path = path,
				     .fd = -1,
				     .listing = { .parse = perf_map_parse,
						  .map = code_map_create() } };
	struct writer writer = { NULL, { geteuid(), geteuid() }, clock_read(CLOCK_REALTIME) };
	struct writer stranger = { NULL, { geteuid() + 1, geteuid() + 1 }, 0 };

	write_text(other, "w", "10 1 linked\n");
	assert_int_equal(symlink(other, path), 0);
	assert_string_equal(name_in(&file, &writer, 0x10), "");
	unlink(path);
	assert_int_equal(mkfifo(path, 0600), 0);
	assert_string_equal(name_in(&file, &writer, 0x10), "");
	unlink(path);

	write_text(path, "w", "10 1 stale\n");
	utimensat(AT_FDCWD, path, (struct timespec[]){ { 1000, 0 }, { 1000, 0 } }, 0);
	assert_string_equal(name_in(&file, &writer, 0x10), "");
	write_text(path, "w", "10 1 first\n20 1 sec");
	assert_string_equal(name_in(&file, &stranger, 0x10), "");
	assert_true(file.is_foreign);
	assert_string_equal(name_in(&file, &writer, 0x10), "first");
	write_text(path, "a", "ond\n");
	assert_string_equal(name_in(&file, &writer, 0x20), "second");
	write_text(path, "w", "10 1 rewritten, and longer than before\n");
	assert_string_equal(name_in(&file, &writer, 0x10), "rewritten, and longer than before");
	rename(other, path);
	assert_string_equal(name_in(&file, &writer, 0x10), "linked");

	unlink(path);
	assert_int_equal(rmdir(folder), 0);
	code_map_release(file.listing.map);
	growing_file_close(&file);
	free(other);
}

static void a_full_map_keeps_the_new_and_the_sampled(void **state)
{
	struct code_map *map = code_map_create();
	uint8_t *bytes = xcalloc(1, CODE_PIECE_MAX);
	struct code_piece piece = { .size = CODE_PIECE_MAX, .name.name = "f", .bytes = bytes };

	(void)state;
	for (; piece.address <= CODE_MAP_MAX; piece.address += piece.size) {
		assert_true(code_map_add(map, &piece));
		assert_string_equal(name_at(map, 0), "f");
	}
	assert_true(code_map_has_overflowed(map));
	assert_string_equal(name_at(map, CODE_PIECE_MAX), "");
	assert_string_equal(name_at(map, CODE_MAP_MAX), "f");
	code_map_release(map);
	free(bytes);
}

static void names_that_keep_changing_do_not_pile_up(void **state)
{
	struct lone_process lone;
	struct generated *generated = generated_of(lone_process_start(&lone, NULL));
	char text[NAMED_TEXT_MAX];
	struct code_name name;
	struct frame frame;
	uint32_t line;

	(void)state;
	for (unsigned i = 0; i < NAMED_BYTES_MAX / 7 / sizeof(text); i++) {
		snprintf(text, sizeof(text), "%-1020u", i);
		code_map_add(generated_map(generated),
			     &(struct code_piece){ .address = 16, .size = 1, .name.name = text });
		runtimes_step(lone.process, 1);
		assert_true(generated_frame(generated, 16, &frame));
	}
	named_code_find(frame.binary, frame.offset, &name, &line);
	assert_string_equal(name.name, text);
	assert_false(named_code_is_large(frame.binary));
	lone_process_end(&lone);
}

static struct advice advice_at(const char *code, size_t size, uint64_t offset, bool is_return)
{
	struct code_piece piece = { .address = 0x10000,
				    .size = size,
				    .bytes = (const uint8_t *)code };

	return advice_from_code(NULL, &piece, piece.address + offset, is_return);
}

static void assert_rule(struct rule rule, enum rule_kind kind, unsigned offset)
{
	assert_int_equal(rule.kind, kind);
	assert_int_equal(rule.offset, offset);
}

static void a_frame_is_measured_at_every_instruction(void **state)
{
	// push %rbx; sub $16,%rsp; call *%rax; add $16,%rsp; pop %rbx; jmp elsewhere
	static const char frameless[] =
		"\x53\x48\x83\xec\x10\xff\xd0\x48\x83\xc4\x10\x5b\xe9\0\1\0\0";
	static const unsigned sizes[][2] = { { 0, 8 },  { 1, 16 },  { 5, 32 },
					     { 7, 32 }, { 11, 16 }, { 12, 8 } };
	// push %rbp; push %rbx; sub $8,%rsp; lea 16(%rsp),%rbp; call *%rax; int3
	static const char throwing[] = "\x55\x53\x48\x83\xec\x08\x48\x8d\x6c\x24\x10\xff\xd0\xcc";
	// mov 0(%rbp),%rbp; add $48,%rsp; jmp *%rcx
	static const char leaving[] = "\x48\x8b\x6d\x00\x48\x83\xc4\x30\xff\xe1";

	(void)state;
	if (ELF_MACHINE != EM_X86_64)
		skip();
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_rule(advice_at(frameless, 17, sizes[i][0], false).rules[0], RULE_FROM_SP,
			    sizes[i][1]);
	assert_false(advice_at(frameless, 17, 7, true).follows_no_call);
	assert_true(advice_at(frameless, 17, 5, true).follows_no_call);
	assert_rule(advice_at(throwing, 14, 13, true).rules[1], RULE_FROM_FP, 16);
	assert_rule(advice_at(throwing, 14, 6, false).rules[1], RULE_FROM_SP, 32);
	assert_rule(advice_at(leaving, 10, 0, false).rules[0], RULE_FROM_FP, 16);
	assert_rule(advice_at(leaving, 10, 4, false).rules[0], RULE_FROM_SP, 56);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_cut_anywhere_gives_all_its_whole_records),
		cmocka_unit_test(a_sample_gets_the_code_of_its_own_time),
		cmocka_unit_test(damage_costs_nothing_that_came_before_it),
		cmocka_unit_test(an_endless_line_is_skipped_and_not_kept),
		cmocka_unit_test(lines_and_moves_are_followed),
		cmocka_unit_test(only_the_writers_own_file_is_read),
		cmocka_unit_test(a_full_map_keeps_the_new_and_the_sampled),
		cmocka_unit_test(names_that_keep_changing_do_not_pile_up),
		cmocka_unit_test(a_frame_is_measured_at_every_instruction),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
