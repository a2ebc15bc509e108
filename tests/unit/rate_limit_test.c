// The limit on overhead, by a fake clock.
#include "tests/unit/fake_kernel.h"

#define LIMIT 0.01

struct sums {
	int64_t weight, cost, samples;
};

static uint64_t turns_each_period;

static void start(double limit)
{
	turns_each_period = 0;
	fake_start(AS_ROOT, limit);
	assert_int_equal(engines_use_kernel(fake.engines, fake.process, NULL), 0);
}

// The target is busy, there is a pass each period, and each sample costs the collector `cost`.
static struct sums run(int64_t time, int64_t cost)
{
	struct task_event sample = { .sample.perf_id = fake.event_count };
	struct sums sums = { 0 };

	for (int64_t end = fake.now + time; fake.now < end;) {
		bool has_sample = fake.events_are_on;

		fake_pass(PERIOD, PERIOD);
		fake.turns += turns_each_period;
		rate_limit_begin_pass(fake.limit);
		if (has_sample) {
			sample.time = fake.now;
			sums.weight += rate_limit_weigh(fake.limit, fake.thread, &sample, PERIOD,
							fake.now - PERIOD);
			rate_limit_note_sample(
				fake.limit, fake.thread,
				thread_events_source(fake.events, fake.thread, &sample));
			sums.cost += cost;
			sums.samples++;
			fake.own_cpu += cost;
		}
		rate_limit_step(fake.limit, fake.target_cpu, fake.now);
	}
	return sums;
}

static void within_the_limit_the_rate_is_full(void **state)
{
	(void)state;
	start(LIMIT);
	struct sums sums = run(10 * SECOND, 5 * MICROSECOND);

	assert_int_equal(sums.samples, 10 * SECOND / PERIOD);
	assert_int_equal(sums.weight, 10 * SECOND);
	assert_int_equal(rate_limit_rates(fake.limit).lag, 0);
}

static void without_a_limit_no_cost_lowers_it(void **state)
{
	(void)state;
	start(0);
	turns_each_period = 100;
	assert_int_equal(run(10 * SECOND, PERIOD / 2).samples, 10 * SECOND / PERIOD);
}

static void the_limit_holds_and_the_weights_stay_true(void **state)
{
	(void)state;
	start(LIMIT);
	run(5 * SECOND, 50 * MICROSECOND);
	struct sums sums = run(100 * SECOND, 50 * MICROSECOND);

	assert_in_range(sums.cost, SECOND / 2, SECOND);
	assert_in_range(sums.weight, 99 * SECOND, 101 * SECOND);
	rate_limit_describe(fake.limit, fake.output);
	assert_true(fake_has_note("Rates were lowered"));
}

static void the_rate_comes_back(void **state)
{
	(void)state;
	start(LIMIT);
	run(5 * SECOND, 100 * MICROSECOND);
	assert_true(rate_limit_rates(fake.limit).wall_slowdown > 5);
	run(3 * SECOND, MICROSECOND);
	assert_int_equal(run(SECOND, MICROSECOND).samples, SECOND / PERIOD);
}

static void a_pause_is_not_made_up_for(void **state)
{
	(void)state;
	start(LIMIT);
	struct segment *segment = fake.output->segment;

	fake.output->segment = NULL;
	rate_limit_note_pause(fake.limit);
	assert_int_equal(run(10 * SECOND, 0).samples, 0);
	fake.output->segment = segment;
	rate_limit_note_pause(fake.limit);
	assert_int_equal(run(SECOND, 0).weight, SECOND);
}

// Each turn costs 6 microseconds.
static void start_switching(uint64_t turns)
{
	start(0);
	fake.options.limits_switches = true;
	turns_each_period = turns;
}

static void rare_switches_keep_the_full_rate_whatever_else_costs(void **state)
{
	(void)state;
	start_switching(2);
	assert_int_equal(run(20 * SECOND, PERIOD / 2).samples, 20 * SECOND / PERIOD);
	rate_limit_describe(fake.limit, fake.output);
	assert_false(fake_has_note("Rates were lowered"));
}

static void frequent_switches_are_held_to_a_hundredth(void **state)
{
	(void)state;
	start_switching(20);
	run(10 * SECOND, 0);
	struct sums sums = run(100 * SECOND, 0);

	assert_in_range(sums.samples * (20 * 6 + 25) * MICROSECOND, SECOND * 8 / 10,
			SECOND * 11 / 10);
	assert_in_range(sums.weight, 99 * SECOND, 101 * SECOND);
	assert_true(rate_limit_rates(fake.limit).wall_slowdown > 10);
	fake.options.keeps_wall_rate = true;
	assert_true(rate_limit_rates(fake.limit).wall_slowdown == 1);
	rate_limit_describe(fake.limit, fake.output);
	assert_true(fake_has_note("threads switched so often"));
	turns_each_period = 0;
	run(4 * SECOND, 0);
	assert_int_equal(run(SECOND, 0).samples, SECOND / PERIOD);
}

static void a_short_recording_is_not_starved(void **state)
{
	(void)state;
	start_switching(100);
	assert_int_equal(run(2 * SECOND - PERIOD, 0).samples, 2 * SECOND / PERIOD - 1);
	assert_in_range(run(2 * SECOND, 0).samples, 150, 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAKE_TEST(within_the_limit_the_rate_is_full),
		FAKE_TEST(without_a_limit_no_cost_lowers_it),
		FAKE_TEST(the_limit_holds_and_the_weights_stay_true),
		FAKE_TEST(the_rate_comes_back),
		FAKE_TEST(a_pause_is_not_made_up_for),
		FAKE_TEST(rare_switches_keep_the_full_rate_whatever_else_costs),
		FAKE_TEST(frequent_switches_are_held_to_a_hundredth),
		FAKE_TEST(a_short_recording_is_not_starved),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
