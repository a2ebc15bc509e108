#include "collector/runtimes/node/node.h"

#include "collector/binary/contents.h"
#include "collector/binary/linkage.h"
#include "collector/processes/procfs.h"

#include <fnmatch.h>

#define VARIABLE "NODE_OPTIONS"
// Plain --perf-basic-prof also leaves a log in the working folder. V8 takes - and _ alike, and this
// spelling, which nobody would type, shows in any descendant that the map is there for our sake.
#define OUR_MAP_OPTION "--perf_basic_prof-only-functions"
// Without it, all interpreted functions share one piece of code.
#define FRAMES_OPTION "--interpreted-frames-native-stack"
#define CODE_SIZE_MIN (8u << 20) // V8 alone has more.

#define UNLISTED_NOTE                                                                              \
	"JavaScript frames are shown as [generated code], because Node was started without the "   \
	"options that name them. Start it with 'ringside record', or with "                        \
	"--perf-basic-prof-only-functions " FRAMES_OPTION " in " VARIABLE "."

static unsigned count_map_options(const char *text)
{
	unsigned count = 0;

	for (; (text = strstr(text, "-perf")); text++)
		count += !fnmatch("-perf[-_]basic[-_]prof*", text, 0);
	return count;
}

// Node refuses a snapshot that was built under other V8 options than it is loaded under.
static bool uses_snapshot(const char *text)
{
	return !fnmatch("*--snapshot[-_]blob*", text, 0) ||
	       !fnmatch("*--build[-_]snapshot*", text, 0);
}

static bool mentions_snapshot(char *const *words)
{
	while (*words && !uses_snapshot(*words))
		words++;
	return *words;
}

// The user's options come last, where they overrule ours.
static void prepare(struct collector *collector, struct environment *environment)
{
	const char *own = environment_get(environment, VARIABLE) ?: "";

	if (uses_snapshot(own) || mentions_snapshot(environment->command))
		return;
	char *all =
		xasprintf("%s" FRAMES_OPTION "%s%s",
			  count_map_options(own) ? "" : OUR_MAP_OPTION " ", *own ? " " : "", own);

	(void)collector;
	environment_set(environment, VARIABLE, all);
	free(all);
}

// When in doubt, as for a process that is gone already, the map is the user's.
static bool is_map_ours(int pid)
{
	size_t arguments_size = 0, variables_size = 0;
	char *arguments = procfs_read_whole(pid, 0, "cmdline", &arguments_size);
	char *variables = procfs_read_whole(pid, 0, "environ", &variables_size);
	bool is_ours = false;

	for (size_t at = 0; at < variables_size; at += strlen(variables + at) + 1)
		if (!strncmp(variables + at, VARIABLE "=", strlen(VARIABLE "=")))
			is_ours = strstr(variables + at, OUR_MAP_OPTION) &&
				  count_map_options(variables + at) == 1;
	for (size_t at = 0; at < arguments_size; at += strlen(arguments + at) + 1)
		is_ours &= arguments[at] != '-' || !count_map_options(arguments + at);
	free(arguments);
	free(variables);
	return is_ours && arguments_size;
}

// Node goes by many names, being built into other programs.
static bool recognises(const struct mapping *mapping)
{
	return mapping->inode && mapping->end - mapping->start >= CODE_SIZE_MIN;
}

// The search reads all of a large file's symbols, and a build runs one compiler many times.
static bool is_node(const struct binary *binary)
{
	static struct {
		uint32_t serial;
		bool is_node;
	} answers[64];
	__auto_type answer = &answers[binary_serial(binary) % ARRAY_SIZE(answers)];
	Elf64_Sym symbol;

	if (answer->serial != binary_serial(binary)) {
		answer->serial = binary_serial(binary);
		answer->is_node =
			binary_elf(binary) &&
			linkage_find_export(binary_elf(binary), "node_module_register", &symbol);
	}
	return answer->is_node;
}

static void *start(struct collector *collector, struct process *process,
		   const struct mapping *mapping)
{
	uint64_t offset;
	const struct binary *binary = address_space_find(process->space, mapping->start, &offset);

	if (!binary || !is_node(binary))
		return NULL;
	struct generated *generated = generated_of(collector, process);

	generated_set_language(generated, "node", node_tidy_name);
	generated_set_unlisted_note(generated, UNLISTED_NOTE);
	if (is_map_ours(process->pid))
		generated_own_perf_map(generated);
	return generated;
}

const struct runtime node_runtime = {
	.prepare = prepare,
	.recognises = recognises,
	.start = start,
};
