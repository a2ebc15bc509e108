// A stream gives the same events whether it comes whole or in pieces, and any bytes are survived:
// by the reader, and by what makes methods, markers and samples of its events.
#include "collector/runtimes/dotnet/state.h"
#include "collector/runtimes/runtimes.h"
#include "collector/sampling/charge.h"

#include <xxhash.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t digest(const uint8_t *data, size_t size, size_t piece, struct dotnet *dotnet)
{
	struct nettrace *reader = nettrace_create();
	enum nettrace_status status = NETTRACE_HUNGRY;
	struct nettrace_event event;
	uint64_t hash = 0;

	for (size_t at = 0; at < size && status == NETTRACE_HUNGRY; at += piece) {
		nettrace_feed(reader, data + at, piece < size - at ? piece : size - at);
		while ((status = nettrace_next(reader, &event)) == NETTRACE_EVENT) {
			hash += event.id + event.thread + (uint64_t)event.time;
			hash = XXH3_64bits_withSeed(event.stack.at, cursor_left(&event.stack),
						    hash);
			hash = XXH3_64bits_withSeed(event.payload.at, cursor_left(&event.payload),
						    hash);
			if (dotnet && !methods_take(dotnet->methods, &event))
				backlog_hold_event(dotnet, &event);
		}
	}
	hash += status + nettrace_take_lost(reader);
	nettrace_destroy(reader);
	return hash;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct collector collector = { .options = { .exceptions = true,
							   .locks = true,
							   .alloc_interval = 1,
							   .alloc_types = true,
							   .follows_dotnet_objects = true } };
	struct output output = { .batch = batch_create(), .batch_serial = 1 };
	struct process *process = process_create(INT32_MAX, "none", 0); // No such process exists.
	struct dotnet dotnet;

	process->output = &output;
	charge_create_marks(&collector);
	dotnet_init(&dotnet, &collector, process);
	if (digest(data, size, size, &dotnet) != digest(data, size, 1 + size % 61, NULL))
		abort();
	while (!methods_place(dotnet.methods))
		continue;
	backlog_release(&dotnet, INT64_MAX / 2, true);
	objects_state(&dotnet, INT64_MAX / 2, true);
	dotnet_deinit(&dotnet);
	runtimes_end_image(&collector, process, false, 0);
	process_destroy(process);
	batch_destroy(output.batch);
	charge_destroy_marks(&collector);
	return 0;
}
