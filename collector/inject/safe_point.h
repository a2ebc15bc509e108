// Which thread to borrow, and whether it may call the loader and malloc from where it stopped.
#pragma once

#include "collector/inject/tracee.h"

// From the least disturbed by a stop to the most.
enum thread_kind {
	THREAD_WAITING, // Its wait goes on exactly as before.
	THREAD_RUNNING,
	THREAD_IN_TIMED_WAIT, // Its timeout starts again.
	THREAD_IN_TRANSFER,   // It may have to be helped through the rest (transfer.h).
	THREAD_KIND_COUNT,    // Best left alone.
};

// These two stop nothing.
enum thread_kind thread_kind(pid_t tid);
bool loader_is_locked(const struct target *target);

// Whether the memory below the stack pointer is known to be the unused part of a stack.
bool has_room_for_frame(const struct tracee *tracee);

// NULL at a safe point, and otherwise what to tell the user.
const char *obstacle_at(const struct tracee *tracee);
