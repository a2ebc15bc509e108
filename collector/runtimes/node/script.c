#include "collector/runtimes/node/script.h"

#include "collector/binary/sorted.h"
#include "collector/runtimes/node/classes.h"
#include "collector/runtimes/node/map_search.h"
#include "collector/runtimes/node/paths.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define LINES_MAX (4u << 20)
#define PACKAGE_MAX 256

struct script {
	struct name_source source;
	char *file;
	int32_t skipped_lines;

	// The rest is the symbolizer's. These two are let go once it has studied them.
	struct script_text text;
	struct root *root;

	VEC(uint64_t) line_starts; // Empty if the lines are not known.
	struct classes classes;
	struct source_map *map;
	char *note;
};

// V8 lists the lines itself only when it has to format a stack trace.
static void find_lines(struct script *script)
{
	struct script_text text = script->text;

	vec_push(&script->line_starts, 0);
	for (uint32_t at = 0; at < text.length && script->line_starts.count <= LINES_MAX; at++)
		if (ends_line(text.units[at]) && !script_text_has(text, at, "\r\n"))
			vec_push(&script->line_starts, at + 1);
	if (script->line_starts.count > LINES_MAX)
		vec_free(&script->line_starts);
}

static void let_go_of_text(struct script *script)
{
	free(script->text.units);
	root_release(script->root);
	script->text = (struct script_text){ 0 };
	script->root = NULL;
}

static void study(struct script *script)
{
	const char *problem = NULL;

	find_lines(script);
	script->classes = classes_find(script->text);
	script->map = map_search(script->text, script->file, script->root, &problem);
	// Many packages name a map that they do not ship.
	if (problem && script->file && !path_package(script->file).start)
		script->note = xasprintf("The lines of %s are its own, because its source map %s.",
					 script->file, problem);
	let_go_of_text(script);
}

static struct text_place place_of(const struct script *script, uint64_t position)
{
	size_t line = sorted_rank(&script->line_starts, position) - 1;

	return (struct text_place){ (uint32_t)line,
				    (uint32_t)(position - script->line_starts.items[line]) };
}

static struct origin origin_of(const struct script *script, uint64_t position)
{
	return script->map ? source_map_find(script->map, place_of(script, position))
			   : (struct origin){ 0 };
}

// A minifier records the name that an identifier had.
static const char *original_name(const struct script *script, const char *name, uint64_t position)
{
	return origin_of(script, position).name ?: name;
}

// A function starts at its parameters. A minified one has its name just before, or "name=".
static const char *function_name(const struct script *script, const char *name, uint64_t start)
{
	size_t length = strlen(name);

	if (start <= length)
		return name;
	return origin_of(script, start - length).name
		       ?: original_name(script, name, start - length - 1);
}

static const char *whole_name(const struct script *script, const char *name, uint64_t start)
{
	static char text[2 * NAMED_TEXT_MAX];
	struct class_name owner = classes_owner(&script->classes, start);
	size_t length = owner.text ? strlen(owner.text) : 0;

	// V8 infers "Class.method" itself from an assignment, but knows no original name.
	if (length && !strncmp(name, owner.text, length) && name[length] == '.')
		name += length + 1;
	if (strpbrk(name, "(<.")) // It is made up, or says whose it is.
		return name;
	if (!owner.text)
		return function_name(script, name, start);
	const char *class = original_name(script, owner.text, owner.position);

	if (!strcmp(name, owner.text)) // The constructor.
		return class;
	snprintf(text, sizeof(text), "%s.%s", class, function_name(script, name, start));
	return text;
}

// A file's top level starts in code that the compiler added, and in a bundle it spans many files.
static bool follow_map(const struct script *script, struct code_name *name, uint32_t *line,
		       uint64_t start, uint64_t position)
{
	struct origin first = start ? origin_of(script, start) : (struct origin){ 0 };
	struct origin here = origin_of(script, position);

	if (!first.file)
		first = (struct origin){ .file = here.file };
	if (!first.file)
		return false;
	name->file = first.file;
	name->start_line = first.place.line + 1;
	name->start_column = first.place.column + UINT64_C(1);
	*line = (here.file == first.file ? here : first).place.line + 1;
	return true;
}

static uint32_t own_line(const struct script *script, uint64_t position)
{
	return (uint32_t)MAX((int64_t)place_of(script, position).line + script->skipped_lines + 1,
			     0);
}

static void classify(const struct script *script, struct code_name *name)
{
	static char text[PACKAGE_MAX];
	struct text_span package = path_package(name->file);

	if (!package.start && script->file)
		package = path_package(script->file);
	if (!strncmp(name->file, "node:", strlen("node:")))
		name->kind = FRAME_STANDARD_LIBRARY;
	if (!package.start)
		return;
	snprintf(text, sizeof(text), "%.*s", (int)(package.end - package.start), package.start);
	name->module = text;
	name->kind = FRAME_PACKAGE;
}

// Until now, the column and the line have been positions in the text.
static const char *finish(struct name_source *source, struct code_name *name, uint32_t *line)
{
	struct script *script = (struct script *)source;
	uint64_t start = name->start_column, position = *line;

	if (script->text.units)
		study(script);
	name->start_column = *line = 0;
	if (script->line_starts.count) {
		name->name = whole_name(script, name->name, start);
		if (!follow_map(script, name, line, start, position)) {
			name->start_line = own_line(script, start);
			name->start_column = place_of(script, start).column + UINT64_C(1);
			*line = own_line(script, position);
		}
	}
	classify(script, name);
	return script->note;
}

static void destroy(struct name_source *source)
{
	struct script *script = (struct script *)source;

	let_go_of_text(script);
	vec_free(&script->line_starts);
	classes_free(&script->classes);
	source_map_destroy(script->map);
	free(script->file);
	free(script->note);
	free(script);
}

struct script *script_create(struct binary *names, const char *url, struct script_text text,
			     int32_t skipped_lines, struct root *root)
{
	struct script *script = xcalloc(1, sizeof(*script));

	*script = (struct script){ .source = { finish, destroy },
				   .file = *url ? path_of_url(url) : NULL,
				   .skipped_lines = skipped_lines,
				   .text = text,
				   .root = root_ref(root) };
	// About what is left of it once the text has gone.
	named_code_keep(names, &script->source, sizeof(*script) + strlen(url) + text.length / 4);
	return script;
}

const char *script_file(const struct script *script)
{
	return script->file;
}

uint64_t script_frame(struct script *script, struct binary *names, const char *name, int32_t start)
{
	uint32_t index = named_code_add(names, &(struct code_name){ .name = name,
								    .file = script->file,
								    .kind = FRAME_APPLICATION,
								    .start_column = (uint32_t)start,
								    .source = &script->source });

	return named_code_offset(index, index ? (uint32_t)start : 0);
}

uint64_t script_frame_at(uint64_t first_line, int32_t position)
{
	return position < 0 || !first_line
		       ? first_line
		       : named_code_offset((uint32_t)(first_line >> 32), (uint32_t)position);
}
