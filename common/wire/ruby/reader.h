// Reads Ruby's own structures: for the Ruby library in its process, and for the collector from
// outside. The kernel makes every copy, so a frame that is half built, an object that has been
// freed or a page that compaction has protected is at worst a failure, and never a fault.
//
// Nothing here allocates, takes a lock or sets errno, and no result can be trusted beyond its size.
#pragma once

#include "common/wire/ruby/records.h"

#include <stdbool.h>
#include <stddef.h>

enum ruby_type {
	RUBY_OBJECT = 0x01,
	RUBY_CLASS,
	RUBY_MODULE,
	RUBY_STRING = 0x05,
	RUBY_REGEXP,
	RUBY_ARRAY,
	RUBY_HASH,
	RUBY_STRUCT,
	RUBY_BIGNUM,
	RUBY_FILE,
	RUBY_DATA,
	RUBY_MATCH,
	RUBY_MEMO = 0x1a,
	RUBY_NODE,
	RUBY_INCLUDED_CLASS,
	RUBY_MOVED = 0x1e,
	RUBY_TYPE_MASK,
};

// What differs between versions. The offsets are in bytes.
struct ruby_layout {
	uint32_t version;
	uint32_t frame_size;
	uint32_t thread_context, thread_queue; // The second links it to those that await the GVL.
	uint32_t thread_unlocked; // Not zero while it runs without the GVL. Needed only before 3.3.
	uint32_t body_lines;
	uint32_t singleton_flag;
	uint32_t holder_before_queue; // From the pointer to the GVL's holder to the head of its
				      // queue.
};

// Things that are made together lie together, so one system call can serve several reads.
struct ruby_recent_reads {
	uint64_t addresses[64];
	uint8_t bytes[64][512];
};

struct ruby_reader {
	long (*syscall)(long number, long a, long b, long c, long d, long e, long f);
	int pid;
	const struct ruby_layout *layout;
	struct ruby_survey survey;
	struct ruby_recent_reads *recent; // May be NULL.
	// Ruby itself has called us, on the thread whose stack is read. So that stack is all there,
	// and needs no system call.
	bool is_in_hook;
};

// The smallest size that an object has.
struct ruby_object {
	uint64_t flags, class, words[3];
};

static inline enum ruby_type ruby_type_of(const struct ruby_object *object)
{
	return object->flags & RUBY_TYPE_MASK;
}

const struct ruby_layout *ruby_layout_of(uint32_t version); // NULL for one that is not known.

bool ruby_read(const struct ruby_reader *reader, uint64_t address, void *bytes, size_t size);
uint64_t ruby_read_word(const struct ruby_reader *reader, uint64_t address); // Zero on failure.

// If compaction has moved it, `*address` follows.
bool ruby_read_object(const struct ruby_reader *reader, uint64_t *address,
		      struct ruby_object *object);

uint64_t ruby_read_item(const struct ruby_reader *reader, uint64_t array, uint64_t index);

// These append to a terminated text of RUBY_LABEL_SIZE bytes, or of `size`, and cut what does not
// fit. On failure the text is as it was.
bool ruby_append_string(const struct ruby_reader *reader, uint64_t string, char *text, size_t size);
bool ruby_append_symbol(const struct ruby_reader *reader, uint64_t id, char *text);
bool ruby_append_class(const struct ruby_reader *reader, uint64_t class, char *text);
void ruby_append_text(const char *more, char *text);

uint64_t ruby_read_class_field(const struct ruby_reader *reader, uint64_t class,
			       struct ruby_class_field field);

// Goes through the variables of a class, among which Ruby 3.1 and 3.2 hide its fields. It starts as
// all zeros.
struct ruby_variable {
	uint64_t id, value;
	uint64_t visited, next_shape;
};

bool ruby_next_variable(const struct ruby_reader *reader, uint64_t class,
			struct ruby_variable *variable);
