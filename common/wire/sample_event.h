// The perf event that makes an agent's handler run. The agent opens it, except on threads that were
// there before the agent, where the collector does.
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define SAMPLE_MARK UINT64_C(0x72696e67) // Upper half of a sample's value; the lower is its period.

static inline uint64_t sample_value(uint64_t period)
{
	return SAMPLE_MARK << 32 | period;
}

static inline struct perf_event_attr sample_event(uint64_t period)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period,
		.disabled = 1,
		.inherit = 1,
		.inherit_thread = 1,
		.remove_on_exec = 1,
		.sigtrap = 1,
		.sig_data = sample_value(period),
		// A sample inside execve() would outlive our handler and kill the new program.
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}
