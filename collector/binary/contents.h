// What the unwinder and the symbols see of a binary, beyond what everyone does.
#pragma once

#include "collector/binary/binary.h"
#include "collector/binary/elf.h"

// Each of these is used by one thread, and keeps its own state in the binary.
enum binary_user {
	BINARY_UNWINDER,
	BINARY_NAMER,
	BINARY_USER_COUNT
};

struct binary_state {
	void *data;
	void (*destroy)(void *data); // Called on the thread that drops the last reference.
};

struct binary *binary_create(enum binary_kind kind, const char *path);

struct binary_state *binary_state(struct binary *binary, enum binary_user user);

const struct elf *binary_elf(const struct binary *binary);   // NULL unless it is a BINARY_FILE.
const struct root *binary_root(const struct binary *binary); // May be NULL.

// `problem` must outlive the binary. The first one reported stays.
void binary_report(struct binary *binary, const char *problem);
