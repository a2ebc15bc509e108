// Built under the name "ruby", it writes the Ruby library's records, with nonsense of any length in
// them. The collector is also led to read its blocked stack at places that it chooses.
#include "tests/programs/hostile/shared_memory.h"

#include "common/wire/ruby/records.h"

static uint64_t words[4000];

// Small numbers meet each other as ids and serials, and pointers lead to more of the same.
static uint64_t any_word(void)
{
	uint64_t choices[] = { random() % 32, (uint64_t)random() << 33 ^ random(), UINT64_MAX,
			       (uintptr_t)&words[random() % 4000], (uintptr_t)any_word };

	return choices[random() % 5];
}

static void write_nonsense(struct ring ring)
{
	struct ruby_survey *survey = &((struct ruby_survey_record *)words)->survey;
	uint32_t type = RECORD_RUBY_SURVEY + random() % (RECORD_RUBY_GAP - RECORD_RUBY_SURVEY + 2);
	size_t count = 3 + random() % (random() % 20 ? 16 : 3000);

	for (size_t i = 0; i < count; i++)
		words[i] = any_word();
	if (type == RECORD_RUBY_SURVEY)
		survey->version = random() % 8 ? 301 + random() % 4 : 0;
	write_false_record(ring, type, (struct record *)words, 8 * count);
}

int main(void)
{
	size_t size;
	struct shared_header *shared = find_shared(&size);

	shared->rings_used |= 1u << 3; // One that the agent is not using.
	for (int round = 0; round < 50; round++) {
		for (int i = 0; i < 1000; i++)
			write_nonsense(shared_ring(shared, 3));
		usleep(10000);
	}
	return say_ok();
}
