// What an injection is asked to do, and what comes of it.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define INJECTION_NAME_MAX 256           // Of the function's name, with the NUL.
#define INJECTION_LIBRARY_MAX (64 << 20) // Bytes.

struct injection_request {
	pid_t pid;
	// A path of ours; the target need not see it. The library stays loaded for good, and a
	// library with the same file name that is there already is used instead.
	const char *library;
	// An exported `int function(const char *argument)`. It runs with every signal blocked, on a
	// stack of 256 KB that goes away afterwards, as does the argument. It may use malloc and
	// the loader. It must not sleep: its time is part of the pause, and the kernel remembers
	// only one interrupted sleep for each thread.
	const char *function;
	const char *argument;
	// A handler is to come that must resume the waits which its signal ends.
	bool must_resume_waits;
};

struct injection_result {
	int value;                // What the function returned.
	bool was_loaded;          // The library was there already.
	int64_t longest_pause_ns; // Of any thread. Also set when the injection failed.
};

struct injection_thread {
	pid_t tid;
	int64_t patience; // A running thread is known to be safe only after a clock tick or two.
	int signal;       // If not zero, the thread is of no use while it blocks this one.
};
