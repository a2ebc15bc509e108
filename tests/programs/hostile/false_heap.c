// Reports nonsense about its heap in well-formed records: overlapping mappings, repeated tokens,
// frees of nothing, and weights that add up to more than a file can hold.
#include "tests/programs/hostile/shared_memory.h"

static uint64_t any_size(void)
{
	return random() % 8 ? (uint64_t)random() % 100000 : TOKEN_ADDRESS >> random() % 4;
}

static uint64_t any_address(void)
{
	return (uint64_t)random() % 2000 * 1024;
}

static void write_nonsense(struct ring ring)
{
	union {
		struct record head;
		struct allocation_record allocation;
		struct free_record free;
		struct unmap_record unmap;
	} record = { 0 };
	uint32_t type = RECORD_ALLOCATION + random() % 3;

	if (type == RECORD_ALLOCATION)
		record.allocation = (struct allocation_record){
			.call = { .pc = (uintptr_t)any_size + random() % 4, .weight = any_size() },
			.token = any_address(),
			.size = any_size(),
			.objects = any_size(),
			.slot = random() % 200000,
			.kind = random() % ALLOCATION_KIND_COUNT,
		};
	else
		record.unmap = (struct unmap_record){ .address = any_address(),
						      .size = any_size(),
						      .new_address = any_address(),
						      .new_size = random() % 2 ? any_size() : 0 };
	write_false_record(ring, type, &record.head, sizeof(record));
}

int main(void)
{
	size_t size;
	struct shared_header *shared = find_shared(&size);

	shared->rings_used |= 1u << 3; // One that the agent is not using.
	for (int round = 0; round < 60; round++) {
		for (int i = 0; i < 4000; i++)
			write_nonsense(shared_ring(shared, 3));
		shared->heap.lost_bytes = round < 50 ? any_size() : UINT64_MAX;
		shared->heap.lost_frees = 1;
		usleep(10000);
	}
	return say_ok();
}
