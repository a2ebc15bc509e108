// What can be learned about the process without stopping it.
#pragma once

#include "collector/inject/failures.h"
#include "collector/inject/module.h"
#include "collector/os/procfs.h"

#include <sys/types.h>

struct memory_region {
	struct range range;
	char permissions[5];
	uint64_t offset, inode;
	char *name;
};

// Addresses in the target's C library and loader.
struct libc {
	struct range code;
	uint64_t dlopen, dlsym, dlerror, snprintf, errno_location;
	int64_t dlerror_state; // From errno, in the thread's own storage. Zero when unknown.
	struct range uncancellable_read, uncancellable_write;
	struct range waits[3]; // Typical ones.
	struct range loader_state;
	uint64_t sigreturn;       // Where signal handlers return to.
	uint64_t code_ends[3];    // Of the library, the loader and the program, which stay loaded.
	uint32_t tid_offset;      // In a thread's descriptor. Zero when unknown.
	uint32_t descriptor_size; // The same.
};

struct target {
	pid_t pid;
	pid_t live_thread; // The main thread may have ended, and then /proc/PID is empty.
	int memory;
	id_list threads; // The main thread is last.
	VEC(struct memory_region) regions;
	VEC(struct module) modules;
	struct libc libc;
	VEC(struct range) unsafe_code; // The loader, the vDSO and any allocator outside libc.
	int filters;                   // The most seccomp filters on any thread.
};

// Reads the threads and the regions again.
int target_refresh(struct target *target, struct error *error);

// False after an exec.
bool target_is_same_image(const struct target *target);

const struct memory_region *target_region(const struct target *target, uint64_t address);
