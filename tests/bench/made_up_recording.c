// Usage: made_up_recording PREFIX SEED STACKS SAMPLES FRAMES
//
// Writes a made-up recording as PREFIX.pb.zst, and the frames of its journal as PREFIX.0 and so on.
// Prints the CPU time that this took.
#include "common/profile/store.h"
#include "tests/unit/made_up.h"

#include <inttypes.h>

static void save(char *path, struct bytes bytes)
{
	FILE *file = fopen(path, "w");

	if (!file || fwrite(bytes.data, 1, bytes.size, file) != bytes.size || fclose(file)) {
		perror(path);
		exit(1);
	}
	free(bytes.data);
	free(path);
}

int main(int argc, char **argv)
{
	if (argc != 6)
		return 2;
	int64_t samples = atoll(argv[4]), frames = atoll(argv[5]);
	struct made_up made;

	made_up_start(&made, (uint64_t)atoll(argv[2]), (size_t)atoll(argv[3]));
	struct store_journal *journal = store_journal_create(made.profile);
	int64_t start = clock_read(CLOCK_PROCESS_CPUTIME_ID);

	for (int frame = 0; frame < frames; frame++) {
		made_up_record(&made, samples / frames);
		save(xasprintf("%s.%d", argv[1], frame), store_journal_next_frame(journal));
	}
	made_up_record(&made, samples - made.events);
	save(xasprintf("%s.pb.zst", argv[1]), store_encode(made.profile));
	printf("%" PRId64 "\n", clock_read(CLOCK_PROCESS_CPUTIME_ID) - start);
	store_journal_destroy(journal);
	made_up_free(&made);
	return 0;
}
