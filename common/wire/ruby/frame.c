// Names one frame as Ruby 3.4's backtraces do: "block in Shop::Cart#total", with its file and line.
#include "common/wire/ruby/stack.h"

#include <string.h>

#define BODY_OF_METHOD 1
#define DEFINITION_TYPE_MASK 15 // Zero is a method that is written in Ruby.

enum memo_type {
	MEMO_MATCHES = 2, // $~ and $_, which take the method's place in an environment.
	MEMO_METHOD = 6,
	MEMO_CODE,
};

// The words of a method's entry.
enum {
	METHOD_DEFINITION,
	METHOD_OWNER = 2,
};

struct definition {
	uint64_t type, code, unused[2], name;
};

struct lines {
	uint64_t entries, unused;
	uint32_t count;
	uint64_t index;
};

struct body {
	uint32_t type, size;
	uint64_t instructions, unused[6];
	uint64_t paths, base_label, label, first_line;
	uint64_t rest[7]; // The lines are somewhere in here.
};

// The index of the lines has a bit for each word of the bytecode, set where an entry starts. The
// first counts are given outright, and each later block has sums beside its bits.
enum {
	DIRECT_POSITIONS = 54,
	DIRECT_BYTES = DIRECT_POSITIONS / 9 * 8,
	BLOCK_POSITIONS = 512,
	LINE_ENTRY_SIZE = 12,
};

struct index_block {
	uint32_t before;
	uint64_t sums, bits[BLOCK_POSITIONS / 64];
};

static bool is_memo(const struct ruby_object *object, enum memo_type type)
{
	return ruby_type_of(object) == RUBY_MEMO && (object->flags >> 12 & 15) == type;
}

// Returns where it is, or zero.
static uint64_t read_method(const struct ruby_reader *reader, uint64_t address,
			    struct ruby_object *method)
{
	if (!ruby_read_object(reader, &address, method))
		return 0;
	if (is_memo(method, MEMO_MATCHES)) {
		address = method->class;
		if (!ruby_read_object(reader, &address, method))
			return 0;
	}
	return is_memo(method, MEMO_METHOD) ? address : 0;
}

uint64_t ruby_method_entry(const struct ruby_reader *reader, uint64_t address)
{
	return read_method(reader, address, &(struct ruby_object){ 0 });
}

static bool read_body(const struct ruby_reader *reader, uint64_t address, struct body *body)
{
	struct ruby_object code;

	return ruby_read_object(reader, &address, &code) && is_memo(&code, MEMO_CODE) &&
	       ruby_read(reader, code.words[0], body, sizeof(*body));
}

static uint64_t entries_up_to(const struct ruby_reader *reader, uint64_t index, uint64_t position)
{
	struct index_block block;

	if (position < DIRECT_POSITIONS)
		return ruby_read_word(reader, index + position / 9 * 8) >> position % 9 * 7 & 127;
	position -= DIRECT_POSITIONS;
	if (!ruby_read(reader, index + DIRECT_BYTES + position / BLOCK_POSITIONS * sizeof(block),
		       &block, sizeof(block)))
		return 0;
	uint64_t word = position % BLOCK_POSITIONS / 64;

	return block.before + (word ? block.sums >> (word - 1) * 9 & 511 : 0) +
	       __builtin_popcountll(block.bits[word] << (63 - position % 64));
}

// Zero if the pc is not this code's: YJIT may have left an older frame's there.
static uint32_t line_at(const struct ruby_reader *reader, const struct body *body, uint64_t pc)
{
	uint64_t position = (pc - body->instructions) / 8, entry = 1;
	struct lines lines;
	int32_t line = 0;

	memcpy(&lines, (const char *)body + reader->layout->body_lines, sizeof(lines));
	if (position > body->size)
		return 0;
	if (lines.count > 1) // The pc is past the instruction that is running.
		entry = entries_up_to(reader, lines.index, position - (position > 0));
	if (entry - 1 < lines.count)
		ruby_read(reader, lines.entries + (entry - 1) * LINE_ENTRY_SIZE, &line,
			  sizeof(line));
	return line > 0 ? line : 0;
}

// "Class#" or "Class.", or nothing for a class with no name.
static void append_owner(const struct ruby_reader *reader, const struct ruby_object *method,
			 char *label)
{
	uint64_t owner = method->words[METHOD_OWNER];
	struct ruby_object class;

	if (!ruby_read_object(reader, &owner, &class))
		return;
	bool is_singleton =
		ruby_type_of(&class) == RUBY_CLASS && class.flags & reader->layout->singleton_flag;

	if (is_singleton)
		owner = ruby_read_class_field(reader, owner, reader->survey.attached_object);
	if (ruby_append_class(reader, owner, label))
		ruby_append_text(is_singleton ? "." : "#", label);
}

// The method that a frame's code is written in. A block finds it in an outer environment.
static bool find_method(const struct ruby_reader *reader, uint64_t address,
			struct ruby_object *method)
{
	for (int depth = 0; depth < RUBY_NESTING_MAX; depth++) {
		struct ruby_environment environment;
		struct definition definition;

		if (!ruby_read(reader, address + 8 - sizeof(environment), &environment,
			       sizeof(environment)))
			return false;
		address = ruby_outer_environment(&environment);
		if (!address)
			return read_method(reader, environment.method, method) &&
			       ruby_read(reader, method->words[METHOD_DEFINITION], &definition,
					 sizeof(definition)) &&
			       !(definition.type & DEFINITION_TYPE_MASK);
	}
	return false;
}

// The owner goes between "block in " and the method's name.
static bool qualify(const struct ruby_reader *reader, const struct ruby_frame *frame,
		    const struct body *body, struct ruby_name *name)
{
	char *base = name->path; // Not yet in use.
	struct ruby_object method;

	if (!find_method(reader, frame->environment, &method))
		return body->type != BODY_OF_METHOD;
	if (!ruby_append_string(reader, body->base_label, base, RUBY_LABEL_SIZE))
		return false;
	size_t prefix = strlen(name->label) - strlen(base);

	if (prefix < RUBY_LABEL_SIZE && !strcmp(name->label + prefix, base)) {
		name->label[prefix] = '\0';
		append_owner(reader, &method, name->label);
		ruby_append_text(base, name->label);
	}
	*base = '\0';
	return true;
}

static bool describe_code(const struct ruby_reader *reader, const struct ruby_frame *frame,
			  struct ruby_name *name)
{
	struct body body;

	if (!read_body(reader, frame->code, &body) ||
	    !ruby_append_string(reader, body.label, name->label, sizeof(name->label)) ||
	    !qualify(reader, frame, &body, name))
		return false;
	int32_t first_line = (int32_t)(body.first_line >> (reader->layout->version == 301));

	name->first_line = first_line > 0 ? first_line : 0;
	name->line = line_at(reader, &body, frame->pc) ?: name->first_line;
	// Either one path, or the path as it was written and then the real one, if there is a file.
	return ruby_append_string(reader, body.paths, name->path, sizeof(name->path)) ||
	       ruby_append_string(reader, ruby_read_item(reader, body.paths, 1), name->path,
				  sizeof(name->path)) ||
	       ruby_append_string(reader, ruby_read_item(reader, body.paths, 0), name->path,
				  sizeof(name->path));
}

static bool describe_c_method(const struct ruby_reader *reader, const struct ruby_frame *frame,
			      struct ruby_name *name)
{
	struct definition definition;
	struct ruby_object method;

	if (!read_method(reader, frame->code, &method) ||
	    !ruby_read(reader, method.words[METHOD_DEFINITION], &definition, sizeof(definition)))
		return false;
	name->function = definition.code;
	append_owner(reader, &method, name->label);
	return ruby_append_symbol(reader, definition.name, name->label);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	do
		hash = ruby_mix(hash, (unsigned char)*text);
	while (*text++);
	return hash;
}

bool ruby_describe(const struct ruby_reader *reader, const struct ruby_frame *frame,
		   struct ruby_name *name)
{
	const struct ruby_survey *survey = &reader->survey;

	name->function = name->line = name->first_line = 0;
	name->label[0] = name->path[0] = '\0';
	if (!(frame->environment ? describe_code : describe_c_method)(reader, frame, name))
		return false;
	uint64_t numbers = ruby_mix(ruby_mix(1, name->function),
				    (uint64_t)name->first_line << 32 | name->line);

	name->id = hash_text(hash_text(numbers, name->label), name->path) << 2 | 2;
	if (name->function && name->function - survey->interpreter >= survey->interpreter_size)
		name->id |= RUBY_ID_OF_EXTENSION;
	return true;
}
