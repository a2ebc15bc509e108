#include "common/base/clock.h"
#include "tools/cli/units.h"
#include "tools/recording/recording.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

const struct recording_settings recording_defaults = {
	.output = "ringside.pb.zst",
	.measures = TIME_MEASURES | MEASURE_BIT(MEASURE_LOCK_BLAME),
	.alloc_interval = 512 << 10,
	.push.timeout = 10 * SECOND,
};

static double value_of(struct chosen chosen, double otherwise)
{
	return chosen.is_given ? chosen.value : otherwise;
}

struct collector_options recording_collector_options(const struct recording_settings *settings,
						     const char *agent_path)
{
	bool rotates = settings->rotation.period;
	// Tests and comparisons need their samples, and the same cost in every run.
	bool limits_switches = !rotates && !settings->has_own_outputs && !settings->hz.is_given &&
			       !settings->max_overhead.is_given;

	// No round rates, so as not to fall in step with a program's own timers.
	return (struct collector_options){
		.measures = settings->measures,
		.events = settings->events,
		.alloc_interval = settings->measures & HEAP_MEASURES ? settings->alloc_interval : 0,
		.alloc_types = !settings->no_alloc_types,
		.shows_interpreter = settings->interpreter_frames,
		.follows_managed_objects = settings->dotnet_live_heap,
		.hz = value_of(settings->hz, rotates ? 99 : 997),
		.wall_hz = value_of(settings->wall_hz, rotates ? 19 : 99),
		.max_overhead = value_of(settings->max_overhead, rotates ? 0.01 : 0),
		.limits_switches = limits_switches,
		.keeps_wall_rate = limits_switches && settings->wall_hz.is_given,
		.engine = settings->engine,
		.stays_outside = settings->stays_outside,
		.trigger = settings->trigger,
		.agent_path = agent_path,
		.place = settings->place,
		.observe = settings->observe,
		.seeks_cases = settings->seeks_cases,
		.context = settings->context,
	};
}

static int parse_modes(const char *text, void *field, struct error *error)
{
	unsigned measures = 0;
	char *copy = xstrdup(text), *rest = copy;
	int choice = 0;

	for (char *name; choice >= 0 && (name = strsep(&rest, ","));) {
		choice = cli_choose(name + strspn(name, " "), mode_names, error);
		if (choice >= 0)
			measures |= mode_measures[choice];
	}
	free(copy);
	*(unsigned *)field = measures;
	return choice < 0 ? choice : 0;
}

// Up to a comma that is not among an event's terms, which lie between slashes. In a watchpoint, a
// slash before a number gives its length instead.
static size_t event_length(const char *text)
{
	bool is_in_terms = false;
	size_t length = 0;

	for (; text[length] && (is_in_terms || text[length] != ','); length++)
		if (text[length] == '/')
			is_in_terms = !is_in_terms && !isdigit((unsigned char)text[length + 1]);
	return length;
}

static int parse_events(const char *text, void *field, struct error *error)
{
	struct event_list *events = field;

	do {
		text += strspn(text, " ");
		size_t length = event_length(text);

		if (!length || length >= EVENT_TEXT_SIZE)
			return fail(
				error, EINVAL,
				"expected an event of up to %d bytes, such as page-faults; 'ringside doctor' lists those that work here",
				EVENT_TEXT_SIZE - 1);
		if (events->count == EVENT_LIST_MAX)
			return fail(error, E2BIG,
				    "expected at most %d events; record the others in another run",
				    EVENT_LIST_MAX);
		snprintf(events->texts[events->count++], EVENT_TEXT_SIZE, "%.*s", (int)length,
			 text);
		text += length;
	} while (*text++);
	return 0;
}

static int parse_hz(const char *text, void *field, struct error *error)
{
	struct chosen *hz = field;
	int err = parse_rate(text, &hz->value, error);

	hz->is_given = true;
	if (!err && (hz->value < COLLECTOR_HZ_MIN || hz->value > COLLECTOR_HZ_MAX))
		return fail(error, ERANGE, "expected a rate from %d to %d a second",
			    COLLECTOR_HZ_MIN, COLLECTOR_HZ_MAX);
	return err;
}

static int parse_overhead(const char *text, void *field, struct error *error)
{
	struct chosen *limit = field;

	*limit = (struct chosen){ .is_given = true };
	if (strcasecmp(text, "none") != 0 &&
	    (parse_percent(text, &limit->value, error) || !limit->value || limit->value > 1))
		return fail(error, EINVAL, "expected a share above 0%% and up to 100%%, or 'none'");
	return 0;
}

static int parse_interval(const char *text, void *field, struct error *error)
{
	uint64_t *bytes = field;
	int err = parse_size(text, bytes, error);

	if (!err && (!*bytes || *bytes > HEAP_INTERVAL_MAX))
		return fail(error, ERANGE, "expected a size from 1 (every allocation) to 1GiB");
	return err;
}

static int parse_engine(const char *text, void *field, struct error *error)
{
	static const char *const names[] = {
		[ENGINE_AUTO] = "auto", [ENGINE_AGENT] = "agent", [ENGINE_KERNEL] = "kernel", NULL
	};
	int choice = cli_choose(text, names, error);

	if (choice >= 0)
		*(enum engine *)field = choice;
	return choice < 0 ? choice : 0;
}

static int parse_trigger(const char *text, void *field, struct error *error)
{
	static const char *const names[] = {
		[TRIGGER_NONE] = "auto", [TRIGGER_PERF] = "perf", [TRIGGER_TIMER] = "timer", NULL
	};
	int choice = cli_choose(text, names, error);

	if (choice >= 0)
		*(enum trigger *)field = choice;
	return choice < 0 ? choice : 0;
}

#define LISTED(name, measures) " " name ","
#define FIELD(name) offsetof(struct recording_settings, name)

const struct cli_option recording_options[] = {
	{ "output", 'o', "FILE",
	  "the profile; the extension picks the format\n(default: ringside.pb.zst)", cli_text,
	  FIELD(output) },
	{ "live", 0, NULL, "meanwhile show a table of the last seconds; ? lists its keys", cli_flag,
	  FIELD(is_live) },
	{ "mode", 0, "LIST",
	  "any of" MODE_TABLE(LISTED) "\nwith commas between (default: cpu,wall)", parse_modes,
	  FIELD(measures) },
	{ "event", 'e', "NAME",
	  "also sample one of perf's events: page-faults, cycles,\nsched:sched_switch, mem:VARIABLE:w and so on; repeatable",
	  parse_events, FIELD(events) },
	{ "hz", 0, "N", "CPU samples a second for each running thread (default: 997)", parse_hz,
	  FIELD(hz) },
	{ "wall-hz", 0, "N", "looks a second at waiting threads (default: 99)", parse_hz,
	  FIELD(wall_hz) },
	{ "max-overhead", 0, "PERCENT",
	  "lower the rates to cost no more CPU time than this, or none\n(default: lower them only while threads switch very often)",
	  parse_overhead, FIELD(max_overhead) },
	{ "alloc-interval", 0, "SIZE",
	  "mean bytes between heap samples; 1 takes all (default: 512K)", parse_interval,
	  FIELD(alloc_interval) },
	{ "no-alloc-types", 0, NULL, "leave out the label 'allocation class'", cli_flag,
	  FIELD(no_alloc_types) },
	{ "interpreter-frames", 0, NULL, "keep Python's own native frames among the others",
	  cli_flag, FIELD(interpreter_frames) },
	{ "dotnet-live-heap", 0, NULL, "with alloc: follow .NET's objects, in longer GC pauses",
	  cli_flag, FIELD(dotnet_live_heap) },
	{ "no-node-options", 0, NULL, "does nothing: NODE_OPTIONS is always left alone", cli_flag,
	  FIELD(no_node_options) },
	{ "engine", 0, "NAME", "who copies the stack: auto, agent or kernel (default: auto)",
	  parse_engine, FIELD(engine) },
	{ "trigger", 0, "NAME", "what interrupts a thread: auto, perf or timer (default: auto)",
	  parse_trigger, FIELD(trigger) },
	{ "metadata", 0, "KEY=VALUE", "stored in the profile; repeatable", cli_pairs,
	  FIELD(metadata) },
	{ "keep-arguments", 0, NULL, "store the whole command line, with any secret in it",
	  cli_flag, FIELD(keeps_arguments) },
	{ "quiet", 'q', NULL, "no progress line and no summary; warnings remain", cli_flag,
	  FIELD(quiet) },
	{ 0 },
};
