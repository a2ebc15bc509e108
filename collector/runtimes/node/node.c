#include "collector/runtimes/node/node.h"

#include "collector/binary/contents.h"
#include "collector/binary/linkage.h"
#include "collector/processes/procfs.h"
#include "collector/runtimes/node/hazards.h"
#include "collector/runtimes/node/logs.h"
#include "collector/unwind/rules.h"

#include <fnmatch.h>

#define VARIABLE "NODE_OPTIONS"
// V8 takes - and _ alike, and this spelling, which nobody would type, shows in any descendant that
// the map is there for our sake.
#define OUR_MAP_OPTION "--perf_basic_prof-only-functions"
// Without it, all interpreted functions share one piece of code.
#define FRAMES_OPTION "--interpreted-frames-native-stack"
#define CODE_SIZE_MIN (8u << 20) // V8 alone has more.
#define LOG_OPTIONS "--@(prof|prof[-_]*|ll?prof|perf[-_]*|log|logfile*|log[-_]!(level*))"
#define TRIES_MAX 8

#define ATTACHED_NOTE                                                                              \
	"JavaScript frames are shown as [generated code], because Node was started without the "   \
	"options that name them. Start it with 'ringside record', or with "                        \
	"--perf-basic-prof-only-functions " FRAMES_OPTION " in " VARIABLE "."

#define LAUNCHED_NOTE                                                                              \
	"JavaScript frames are shown as [generated code], because Node did not get the options "   \
	"that name them. A script may have replaced " VARIABLE ". ringside also leaves them out "  \
	"with --no-node-options or a startup snapshot, and when /tmp is read-only or holds other users' perf-*.map."

#define SNAPSHOT_NOTE                                                                              \
	"Node loads a startup snapshot only under the V8 options that it was built under, and "    \
	"ringside adds two. If it refused one, record with --no-node-options."

struct node {
	struct process *process;
	struct generated *generated;
	unsigned tries_left; // To read its options.
	struct logs *logs;   // NULL if they are the user's.
};

static unsigned count_map_options(const char *text)
{
	unsigned count = 0;

	for (; (text = strstr(text, "-perf")); text++)
		count += !fnmatch("-perf[-_]basic[-_]prof*", text, 0);
	return count;
}

static bool is_safe(const char *own_options, char *const *command)
{
	while (*command && !hazards_mentions_snapshot(*command))
		command++;
	return !*command && !hazards_mentions_snapshot(own_options) && !hazards_may_block_map();
}

// The user's options come last, where they overrule ours.
static void prepare(struct collector *collector, struct environment *environment)
{
	const char *own = environment_get(environment, VARIABLE) ?: "";

	if (collector->options.spares_node_options || !is_safe(own, environment->command))
		return;
	char *all =
		xasprintf("%s" FRAMES_OPTION "%s%s",
			  count_map_options(own) ? "" : OUR_MAP_OPTION " ", *own ? " " : "", own);

	environment_set(environment, VARIABLE, all);
	free(all);
}

// What a process's options say of its files.
struct request {
	bool is_known, has_our_option;
	bool wants_map, wants_log, uses_snapshot; // The user does.
};

static struct request read_request(int pid)
{
	size_t arguments_size = 0, variables_size = 0;
	char *variables = procfs_read_whole(pid, 0, "environ", &variables_size);
	char *arguments = procfs_read_whole(pid, 0, "cmdline", &arguments_size);
	struct request request = { .is_known = arguments_size && variables_size };
	bool may_be_value = false;

	for (size_t at = 0; at < variables_size; at += strlen(variables + at) + 1) {
		if (strncmp(variables + at, VARIABLE "=", strlen(VARIABLE "=")) != 0)
			continue;
		request.has_our_option = strstr(variables + at, OUR_MAP_OPTION);
		request.wants_map = count_map_options(variables + at) > 1;
	}
	for (size_t at = 0; at < arguments_size; at += strlen(arguments + at) + 1) {
		const char *word = arguments + at;

		if (at && *word != '-' && !may_be_value)
			break; // The script, and the rest is for it.
		may_be_value = *word == '-' && !strchr(word, '=');
		request.wants_map |= *word == '-' && count_map_options(word);
		request.wants_log |= !fnmatch(LOG_OPTIONS, word, FNM_EXTMATCH);
		request.uses_snapshot |= hazards_mentions_snapshot(word);
	}
	free(arguments);
	free(variables);
	return request;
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
	struct binary *binary = address_space_find(process->space, mapping->start, &offset);

	if (!binary || !is_node(binary))
		return NULL;
	struct generated *generated = generated_of(collector, process);

	rules_of(binary)->keeps_frame_pointers = true; // V8's builtins.
	generated_set_language(generated, "node", node_tidy_name);
	generated_set_unlisted_note(generated,
				    collector->has_launched ? LAUNCHED_NOTE : ATTACHED_NOTE);
	struct node *node = xcalloc(1, sizeof(*node));

	// After an attach, the files are another recording's or the user's.
	*node = (struct node){ process, generated,
			       .tries_left = collector->has_launched ? TRIES_MAX : 0 };
	return node;
}

// An exec reports its first mappings before it has put the options in place. If they cannot be read
// at all, as when the process is gone already, the files count as the user's.
static void note_mapping(void *state, const struct mapping *mapping)
{
	struct node *node = state;

	(void)mapping;
	if (!node->tries_left)
		return;
	struct request request = read_request(node->process->pid);

	node->tries_left = request.is_known ? 0 : node->tries_left - 1;
	if (!request.is_known || !request.has_our_option)
		return;
	if (request.uses_snapshot)
		batch_note(node->process->output->batch, SNAPSHOT_NOTE);
	if (!request.wants_map)
		generated_own_perf_map(node->generated);
	if (!request.wants_map && !request.wants_log)
		node->logs = logs_create(generated_writer(node->generated), node->process->pid,
					 generated_inner_pid(node->generated));
}

static int64_t review(void *state)
{
	struct node *node = state;

	return node->logs ? logs_review(node->logs) : INT64_MAX;
}

static void end(void *state, bool is_exec, int64_t time)
{
	struct node *node = state;

	(void)is_exec, (void)time;
	logs_destroy(node->logs);
	free(node);
}

const struct runtime node_runtime = {
	.prepare = prepare,
	.recognises = recognises,
	.start = start,
	.note_mapping = note_mapping,
	.review = review,
	.end = end,
};
