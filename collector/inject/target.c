#include "collector/inject/target.h"

#include "collector/inject/libc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

int fail_as_gone(pid_t pid, struct error *error)
{
	return fail(error, ESRCH, "process %d has ended, or never was; check the id with `ps`",
		    pid);
}

int fail_as_forbidden(pid_t pid, struct error *error)
{
	return fail(error, EPERM,
		    "not permitted to trace process %d; run as root, or as its user with "
		    "kernel.yama.ptrace_scope=0 (in a container, add CAP_SYS_PTRACE)",
		    pid);
}

int fail_as_stopped(pid_t pid, struct error *error)
{
	return fail(error, EBUSY, "process %d is stopped; resume it with `kill -CONT %d`", pid,
		    pid);
}

int fail_as_unsafe(pid_t pid, const char *reason, struct error *error)
{
	return fail(error, ENOTSUP,
		    "the agent cannot be loaded into process %d: %s; use `--engine kernel`", pid,
		    reason);
}

bool memory_read(int memory, uint64_t address, void *bytes, size_t size)
{
	return pread(memory, bytes, size, address) == (ssize_t)size;
}

bool memory_write(int memory, uint64_t address, const void *bytes, size_t size)
{
	return pwrite(memory, bytes, size, address) == (ssize_t)size;
}

static void read_threads(struct target *target)
{
	id_list *threads = &target->threads;

	threads->count = 0;
	procfs_threads(target->pid, threads);
	if (threads->count) { // The main thread is listed first.
		vec_swap_remove(threads, 0);
		vec_push(threads, target->pid);
	}
}

static void read_regions(struct target *target, pid_t tid)
{
	size_t size;
	char *maps = procfs_read_whole(tid, 0, "maps", &size);
	struct mapping mapping;
	struct region next;

	vec_each(region, &target->regions)
		free(region->name);
	target->regions.count = 0;
	for (char *cursor = maps; procfs_next_region(&cursor, &mapping, next.permissions);) {
		next.range = (struct range){ mapping.start, mapping.end };
		next.offset = mapping.file_offset;
		next.inode = mapping.inode;
		next.name = xstrdup(mapping.path);
		vec_push(&target->regions, next);
	}
	free(maps);
}

int target_refresh(struct target *target, struct error *error)
{
	read_threads(target);
	for (size_t i = target->threads.count; i-- > 0;) {
		target->live_thread = target->threads.items[i];
		read_regions(target, target->live_thread);
		if (target->regions.count)
			return 0;
	}
	if (procfs_open(target->pid, 0, "maps", O_RDONLY) == -EACCES)
		return fail_as_forbidden(target->pid, error);
	return fail_as_gone(target->pid, error);
}

const struct region *target_region(const struct target *target, uint64_t address)
{
	vec_each(region, &target->regions)
		if (range_holds(region->range, address))
			return region;
	return NULL;
}

bool target_is_same_image(const struct target *target)
{
	char byte;

	// The descriptor stays with the address space that it was opened on.
	return memory_read(target->memory, target->libc.sigreturn, &byte, 1);
}

static int check_threads(struct target *target, struct error *error)
{
	pid_t pid = target->pid;
	int fewest_filters = INT32_MAX;

	vec_each(tid, &target->threads) {
		int tracer = procfs_status_number(*tid, 0, "TracerPid", 0);
		if (tracer)
			return fail(
				error, EBUSY,
				"process %d is traced by process %d; detach that debugger first",
				pid, tracer);

		int mode = procfs_status_number(*tid, 0, "Seccomp", 0);
		int filters = procfs_status_number(*tid, 0, "Seccomp_filters", 0);
		char state = *procfs_field(*tid, 0, "status", "State:");
		if (state == 'T')
			return fail_as_stopped(pid, error);
		if (!state || state == 'Z' || state == 'X')
			continue;
		if (mode == SECCOMP_MODE_STRICT || (mode && !filters))
			return fail_as_unsafe(pid, "its seccomp mode might kill it", error);
		if (filters > target->filters)
			target->filters = filters;
		if (filters < fewest_filters)
			fewest_filters = filters;
	}
	if (fewest_filters < target->filters)
		return fail_as_unsafe(pid, "some threads have seccomp filters that might kill it",
				      error);
	if (strstr(procfs_field(target->live_thread, 0, "status", "x86_Thread_features:"), "shstk"))
		return fail_as_unsafe(pid, "it runs with a shadow stack", error);
	return 0;
}

static void find_modules(struct target *target)
{
	const struct region *header = NULL;

	target->modules.count = 0;
	vec_each(region, &target->regions) {
		struct module module;

		if (region->inode && !region->offset && (!header || header->inode != region->inode))
			header = region;
		if (region->permissions[2] != 'x' || !header || header->inode != region->inode)
			continue;
		if (module_read(&module, target->memory, header->range.start)) {
			module.path = xstrdup(region->name);
			vec_push(&target->modules, module);
		}
		header = NULL;
	}
}

static int check_program(const struct target *target, struct error *error)
{
	static const struct {
		const char *symbol, *reason;
	} signs[] = {
		{ "_cgo_topofstack", "it is a Go program" },
		{ "__dls2b", "it uses musl, not glibc" },
		{ "__sanitizer_set_report_path", "it is built with a sanitizer" },
	};
	unsigned char identity[EI_NIDENT] = { 0 };
	int fd = procfs_open(target->live_thread, 0, "exe", O_RDONLY);

	bool is_32_bit =
		read(fd, identity, sizeof(identity)) > 0 && identity[EI_CLASS] == ELFCLASS32;
	close(fd);
	if (is_32_bit)
		return fail_as_unsafe(target->pid, "it is a 32-bit program", error);
	vec_each(module, &target->modules) {
		for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
			if (module_find(module, signs[i].symbol).start)
				return fail_as_unsafe(target->pid, signs[i].reason, error);
	}
	return 0;
}

int target_open(struct target *target, pid_t pid, struct error *error)
{
	if (target->pid)
		close(target->memory);
	target->pid = pid;
	target->memory = -1;
	if (pid <= 0)
		return fail_as_gone(pid, error);

	int status = target_refresh(target, error);
	if (status)
		return status;
	target->memory = procfs_open(target->live_thread, 0, "mem", O_RDWR);
	if (target->memory < 0)
		return target->memory == -EACCES || target->memory == -EPERM
			       ? fail_as_forbidden(pid, error)
			       : fail_as_gone(pid, error);
	// The child of a ringside that was killed may still be at work.
	if (flock(target->memory, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return fail(error, EAGAIN,
			    "another ringside is injecting into process %d; try again", pid);
	if ((status = target_refresh(target, error)) || (status = check_threads(target, error)))
		return status;
	find_modules(target);
	return check_program(target, error) ?: libc_find(target, error);
}
