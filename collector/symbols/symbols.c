#include "collector/symbols/symbols.h"

#include "collector/binary/linkage.h"
#include "collector/symbols/dwarf/cache.h"
#include "collector/symbols/function_names.h"
#include "collector/symbols/go_names.h"
#include "collector/symbols/running_kernel.h"
#include "collector/symbols/variables.h"
#include "common/names/demangle.h"

struct namer {
	struct debug_file separate;
	struct debug_file dwarf; // Borrowed: the binary, the separate file, or nothing.
	struct cached_info cached;
	struct function_names functions;
	struct go_table go;
	struct variables *variables; // NULL until one is asked for.
	bool keeps_discriminators;
};

static void destroy_namer(void *data)
{
	struct namer *namer = data;

	debug_info_destroy(cache_take(&namer->cached));
	variables_destroy(namer->variables);
	function_names_close(&namer->functions);
	debug_file_close(&namer->separate);
	free(namer);
}

static struct namer *namer_of(struct binary *binary)
{
	struct binary_state *state = binary_state(binary, BINARY_NAMER);
	const struct elf *elf = binary_elf(binary);

	if (state->data)
		return state->data;
	struct namer *namer = xcalloc(1, sizeof(*namer));

	if (elf_section_named(elf, ".debug_info")) {
		// With no root, no path that the binary gives may be followed.
		namer->dwarf = (struct debug_file){ .elf = (struct elf *)elf,
						    .root = binary_root(binary),
						    .path = binary_root(binary)
								    ? (char *)binary_path(binary)
								    : NULL };
	} else {
		namer->separate = debug_file_find(binary);
		if (namer->separate.elf && elf_section_named(namer->separate.elf, ".debug_info"))
			namer->dwarf = namer->separate;
	}
	function_names_open(&namer->functions, binary, &namer->separate);
	go_table_open(&namer->go, elf);
	go_table_find_inlined(&namer->go);
	*state = (struct binary_state){ namer, destroy_namer };
	return namer;
}

static struct source_frame *add_frame(struct frame_list *list, const char *name)
{
	vec_push(&list->frames, (struct source_frame){ .name = frame_list_keep(list, name),
						       .system_name = "",
						       .file = "" });
	return &list->frames.items[list->frames.count - 1];
}

static void name_in_file(struct binary *binary, uint64_t address, struct frame_list *list)
{
	struct namer *namer = namer_of(binary);

	if (go_names_lookup(&namer->go, address, list))
		return;
	// The linker's stubs are in no unit, and finding that out would mean reading every one.
	if (namer->dwarf.elf && !linkage_plt_at(binary_elf(binary), address)) {
		struct debug_info *info = cache_take(&namer->cached);

		if (!info)
			info = debug_info_create(&namer->dwarf, binary_path(binary),
						 namer->keeps_discriminators);
		debug_info_lookup(info, address, list);
		if (debug_info_problem(info))
			binary_report(binary, debug_info_problem(info));
		cache_put(&namer->cached, info);
	}
	if (!list->frames.count)
		add_frame(list, "");
	for (size_t i = 0; i + 1 < list->frames.count; i++)
		function_names_apply_inlined(&namer->functions, &list->frames.items[i], list);
	function_names_apply(&namer->functions, address,
			     &list->frames.items[list->frames.count - 1], list);
}

static void name_in_kernel(struct binary *binary, uint64_t address, struct frame_list *list)
{
	struct binary_state *state = binary_state(binary, BINARY_NAMER);
	char name[SYMBOL_NAME_MAX];

	if (!state->data)
		*state = (struct binary_state){ running_kernel_create(), running_kernel_destroy };
	const char *symbol = running_kernel_find(state->data, address);

	readable_name(symbol ? symbol : binary_path(binary), name);
	add_frame(list, name)->system_name = frame_list_keep(list, symbol);
}

static void name_as_a_whole(const struct binary *binary, struct frame_list *list)
{
	const char *path = binary_path(binary);
	char *name = path[0] == '[' ? xstrdup(path) : xasprintf("[%s]", basename(path));

	add_frame(list, name);
	free(name);
}

static struct frame_list answer;

size_t symbols_lookup(struct binary *binary, uint64_t offset, const struct source_frame **frames)
{
	uint64_t address;

	frame_list_clear(&answer);
	if (binary_kind(binary) == BINARY_KERNEL)
		name_in_kernel(binary, offset, &answer);
	else if (binary_elf(binary) && elf_address_of(binary_elf(binary), offset, &address))
		name_in_file(binary, address, &answer);
	else
		name_as_a_whole(binary, &answer);
	*frames = answer.frames.items;
	return answer.frames.count;
}

size_t symbols_lookup_address(struct binary *binary, uint64_t address,
			      const struct source_frame **frames)
{
	frame_list_clear(&answer);
	name_in_file(binary, address, &answer);
	*frames = answer.frames.items;
	return answer.frames.count;
}

bool symbols_extent(struct binary *binary, uint64_t address, struct extent *ret)
{
	struct namer *namer = namer_of(binary);
	struct go_function function;

	if (!go_table_find(&namer->go, address, &function))
		return function_names_extent(&namer->functions, address, ret);
	*ret = (struct extent){ function.start, function.end };
	return true;
}

bool symbols_have_lines(struct binary *binary)
{
	return namer_of(binary)->dwarf.elf || binary_has_go_table(binary);
}

void symbols_keep_discriminators(struct binary *binary)
{
	namer_of(binary)->keeps_discriminators = true;
}

char *symbols_variable(struct binary *binary, uint64_t address)
{
	struct namer *namer = namer_of(binary);

	if (!namer->variables)
		namer->variables = variables_create(binary_elf(binary), namer->separate.elf);
	return variables_name(namer->variables, address);
}

struct profile_line source_frame_line(struct profile *profile, const struct source_frame *frame)
{
	struct profile_function function = {
		.name = profile_string(profile, frame->name),
		.system_name = profile_string(profile, frame->system_name),
		.file = profile_string(profile, frame->file),
		.start_line = frame->start_line,
		.start_column = frame->start_column,
		.start_file = profile_string(profile, frame->start_file),
		.entry_size = frame->entry_size,
		.entry_shape = frame->entry_shape,
	};

	return (struct profile_line){ profile_function(profile, &function), frame->line,
				      frame->column };
}
