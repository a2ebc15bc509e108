#include "common/wire/records.h"
#include "tests/support/ring_consumer.h"

#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum {
	RINGS = 2,
	RECORDS = 20000,
	GARBAGE_ROUNDS = 3000
};

static struct merge merge;
static uint64_t next_number[RINGS];
static int64_t latest_time;

// Mostly short, and now and then far beyond what perf's 16 bits could describe.
static size_t stack_size(uint64_t number)
{
	return number % 211 == 0 ? STACK_COPY_MAX - number % 8 : number * 37 % 3001;
}

static bool try_to_write(struct shared_header *shared, int index, uint64_t number)
{
	static __thread uint8_t stack[STACK_COPY_MAX];
	struct ring ring = shared_ring(shared, index);
	size_t size = (sizeof(struct sample_record) + stack_size(number) + 7) & ~7ul;
	uint64_t position;

	if (ring_room(&ring, &position) < size)
		return false;
	struct sample_record record = {
		.record = { ring_long_header(RECORD_SAMPLE, size), clock_now(), index, 0 },
		.weight = 1,
		.registers = { number },
		.parts = { { .size = stack_size(number) } },
	};

	memset(stack, (uint8_t)number, stack_size(number));
	ring_write(&ring, position, &record, sizeof(record));
	ring_write(&ring, position + sizeof(record), stack, stack_size(number));
	ring_publish(&ring, position + size);
	return true;
}

struct producer {
	struct shared_header *shared;
	int index;
};

static void *produce(void *argument)
{
	const struct producer *producer = argument;

	for (uint64_t number = 0; number < RECORDS; number++)
		while (!try_to_write(producer->shared, producer->index, number))
			sched_yield();
	return NULL;
}

static void check_sample(const struct task_event *event)
{
	const struct stack_copy *stack = &event->sample.stack.parts[0];
	uint64_t number = next_number[event->tid]++;

	assert_int_equal(event->sample.stack.registers[0], number);
	assert_int_equal(stack->size, stack_size(number));
	if (stack->size) {
		assert_int_equal(stack->bytes[0], (uint8_t)number);
		assert_false(memcmp(stack->bytes, stack->bytes + 1, stack->size - 1));
	}
}

static int set_up(void **state)
{
	struct agent *agent = consumer_create(RINGS);

	agent->has_started = true;
	agent->shared->rings_used = (1u << RINGS) - 1;
	memset(next_number, 0, sizeof(next_number));
	merge = (struct merge){ 0 };
	*state = agent;
	return 0;
}

static int tear_down(void **state)
{
	agent_destroy(*state);
	merge_free(&merge);
	return 0;
}

static void consume_all(struct agent *agent)
{
	while (next_number[0] < RECORDS || next_number[1] < RECORDS) {
		consumer_drain(agent, &merge, check_sample);
		assert_int_equal(agent_take_losses(agent).damaged, 0);
		sched_yield();
	}
}

static void every_record_arrives_whole_from_other_processes(void **state)
{
	struct agent *agent = *state;
	int status;

	for (int i = 0; i < RINGS; i++) {
		if (fork())
			continue;
		alarm(200);
		produce(&(struct producer){ agent->shared, i });
		_exit(0);
	}
	consume_all(agent);
	for (int i = 0; i < RINGS; i++)
		assert_true(wait(&status) > 0 && status == 0);
}

// This is the one in which TSan sees both sides.
static void every_record_arrives_whole_from_other_threads(void **state)
{
	struct agent *agent = *state;
	struct producer producers[RINGS];
	pthread_t threads[RINGS];

	for (int i = 0; i < RINGS; i++) {
		producers[i] = (struct producer){ agent->shared, i };
		assert_false(pthread_create(&threads[i], NULL, produce, &producers[i]));
	}
	consume_all(agent);
	for (int i = 0; i < RINGS; i++)
		pthread_join(threads[i], NULL);
}

static void check_order(const struct task_event *event)
{
	check_sample(event);
	assert_true(event->time >= latest_time);
	latest_time = event->time;
}

static void rings_are_merged_in_time_order(void **state)
{
	struct agent *agent = *state;
	uint64_t written[RINGS] = { 0 };
	unsigned seed = 1;

	for (int i = 0; i < 300; i++) {
		int index = rand_r(&seed) % RINGS;

		assert_true(try_to_write(agent->shared, index, written[index]++));
	}
	consumer_drain(agent, &merge, check_order);
	assert_memory_equal(next_number, written, sizeof(written));
}

static void a_full_ring_refuses_and_recovers(void **state)
{
	struct agent *agent = *state;
	uint64_t written = 0;

	while (try_to_write(agent->shared, 0, written))
		written++;
	assert_in_range(agent->shared->rings[0].head, RING_SIZE - STACK_COPY_MAX - 256, RING_SIZE);
	consumer_drain(agent, &merge, check_sample);
	assert_int_equal(next_number[0], written);
	assert_true(try_to_write(agent->shared, 0, written));
}

static void check_bounds(const struct task_event *event)
{
	consumer_check_bounds(event, &merge);
}

// True records with bytes changed, and a head that is anywhere, while the reader is at work.
static void scribble(struct shared_header *shared, unsigned *seed)
{
	struct ring ring = shared_ring(shared, 0);
	uint64_t start = *ring.head;

	try_to_write(shared, 0, rand_r(seed));
	for (int i = rand_r(seed) % 12; i > 0; i--)
		*ring_at(&ring, start + rand_r(seed) % sizeof(struct sample_record)) = rand_r(seed);
	if (rand_r(seed) % 16 == 0)
		*ring.head += (uint64_t)rand_r(seed) << rand_r(seed) % 33 >> rand_r(seed) % 33;
	if (rand_r(seed) % 64 == 0)
		*ring.tail = rand_r(seed);
}

static void garbage_is_counted_and_survived(void **state)
{
	struct agent *agent = *state;
	struct ring ring = shared_ring(agent->shared, 0);
	int child = fork();

	if (!child) {
		for (unsigned seed = 7, round = 0; round < GARBAGE_ROUNDS; round++) {
			scribble(agent->shared, &seed);
			usleep(20);
		}
		_exit(0);
	}
	while (!waitpid(child, NULL, WNOHANG))
		consumer_drain(agent, &merge, check_bounds);
	assert_true(agent_take_losses(agent).damaged > 0);

	// Once the producer writes sense again, it is read again.
	*ring.head = (*ring.head + UINT64_C(2) * RING_SIZE) & ~UINT64_C(7);
	consumer_drain(agent, &merge, check_bounds);
	assert_true(try_to_write(agent->shared, 0, 0));
	consumer_drain(agent, &merge, check_sample);
	assert_int_equal(next_number[0], 1);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(every_record_arrives_whole_from_other_processes),
		TEST(every_record_arrives_whole_from_other_threads),
		TEST(rings_are_merged_in_time_order),
		TEST(a_full_ring_refuses_and_recovers),
		TEST(garbage_is_counted_and_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
