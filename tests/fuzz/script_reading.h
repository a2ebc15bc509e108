// Any bytes as a source map and as a script, read in every way that a frame can cause.
#pragma once

#include "collector/runtimes/node/script.h"
#include "collector/runtimes/node/source_map.h"
#include "common/base/memory.h"

#include <string.h>

static inline struct script_text text_from(const char *bytes, size_t size)
{
	struct script_text text = { xcalloc(size + 1, sizeof(uint16_t)), (uint32_t)size };

	for (size_t i = 0; i < size; i++)
		text.units[i] = (uint8_t)bytes[i];
	return text;
}

// What the symbolizer makes of a frame.
static inline struct code_name finished(struct binary *names, uint64_t frame, uint32_t *line)
{
	struct code_name name;

	named_code_find(names, frame, &name, line);
	name.source->finish(name.source, &name, line);
	return name;
}

// A script that names a file as its map is left out, so that none is opened.
static inline void read_any_script(const char *bytes, size_t size)
{
	const char *problem;
	struct source_map *map = source_map_parse(bytes, size, "/app/dist/a.map", &problem);

	for (uint32_t i = 0; map && i < 64; i++)
		source_map_find(map, (struct text_place){ i / 8, i % 8 });
	source_map_destroy(map);
	if (memmem(bytes, size, "URL=", 4) && !memmem(bytes, size, "URL=data:", 9))
		return;
	struct binary *names = named_code_create("node");
	struct script *script = script_create(names, "", text_from(bytes, size), -1, NULL);
	uint32_t line;

	for (int32_t start = 0; start < 200; start += 3)
		finished(names,
			 script_frame_at(script_frame(script, names, "f", start), 2 * start - 1),
			 &line);
	binary_unref(names);
}
