// scribbler SEED: writes over the memory that its agent shares with the collector. Mostly it
// writes records that look right from outside, so that the collector reads what is in them.
#include "tests/programs/hostile/shared_memory.h"

static uint64_t odd_word(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	const uint64_t words[] = { 0,
				   0,
				   8,
				   random() % 4096,
				   -1,
				   INT64_MAX,
				   INT64_MIN,
				   getpid(),
				   (uintptr_t)odd_word + random() % 256,
				   (uintptr_t)environ,
				   (uint64_t)random() << 33 ^ random(),
				   now.tv_sec * 1000000000 + now.tv_nsec };

	return words[random() % (sizeof words / sizeof *words)];
}

static void write_odd_record(struct ring ring)
{
	uint64_t words[256], position;
	size_t size = (1 + random() % 256) * sizeof *words;
	uint32_t type = (random() % 2 ? RECORD_START : RECORD_LABEL) + random() % 12;
	struct perf_event_header header = ring_long_header(type, size);

	for (size_t i = 0; i < 256; i++)
		words[i] = odd_word();
	if (ring_room(&ring, &position) < size)
		return;
	ring_write(&ring, position, words, size);
	ring_write(&ring, position, &header, sizeof header);
	ring_publish(&ring, position + size);
}

int main(int argc, char **argv)
{
	size_t size;
	struct shared_header *shared = find_shared(&size);
	size_t ring_count = (shared->heap.table_offset - SHARED_HEADER_SIZE) / RING_SIZE;

	CHECK(argc == 2);
	srandom(strtoul(argv[1], NULL, 10));
	marked_work(WORK_US);
	for (int round = 0; round < 300; round++) {
		for (int i = 0; i < 50; i++)
			write_odd_record(shared_ring(shared, random() % ring_count));
		for (int i = 0; round > 200 && i < 100; i++)
			((uint64_t *)shared)[random() % (i % 2 ? 128 : size / 8)] = odd_word();
		burn(500);
		usleep(500);
	}
	return say_ok();
}
