#include "collector/inject/libc.h"

#include "collector/inject/cpu.h"

#include <errno.h>
#include <string.h>

static int read_libc(struct target *target, const struct module *module, struct error *error)
{
	struct libc *libc = &target->libc;
	uint64_t dlerror_state = module_find(module, "__libc_dlerror_result").start;

	libc->code = module->extent;
	libc->dlopen = module_find(module, "dlopen").start;
	libc->dlsym = module_find(module, "dlsym").start;
	libc->dlerror = module_find(module, "dlerror").start;
	libc->snprintf = module_find(module, "snprintf").start;
	libc->errno_location = module_find(module, "__errno_location").start;
	libc->dlerror_state =
		dlerror_state ? dlerror_state - module_find(module, "errno").start : 0;
	libc->uncancellable_read = module_find(module, "__read_nocancel");
	libc->uncancellable_write = module_find(module, "__write_nocancel");
	libc->waits[0] = module_find(module, "__read");
	libc->waits[1] = module_find(module, "__poll");
	libc->waits[2] = module_find(module, "__select");
	libc->code_ends[0] = module->code_end;
	// For debuggers: the field's size, count and offset.
	memory_read(module->memory, module_find(module, "_thread_db_pthread_tid").start + 8,
		    &libc->tid_offset, sizeof(libc->tid_offset));
	memory_read(module->memory, module_find(module, "_thread_db_sizeof_pthread").start,
		    &libc->descriptor_size, sizeof(libc->descriptor_size));

	if (!libc->dlopen)
		return fail_as_unsafe(target->pid, "its glibc is older than 2.34", error);
	if (!libc->dlsym || !libc->dlerror || !libc->snprintf || !libc->errno_location ||
	    !find_sigreturn(module, &libc->sigreturn))
		return fail_as_unsafe(target->pid, "its glibc is built in an unknown way", error);
	return 0;
}

static uint64_t program_entry(const struct target *target)
{
	Elf64_auxv_t values[64] = { 0 };

	procfs_read(target->live_thread, 0, "auxv", (char *)values, sizeof(values));
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		if (values[i].a_type == AT_ENTRY)
			return values[i].a_un.a_val;
	return 0;
}

int libc_find(struct target *target, struct error *error)
{
	const struct module *libc = NULL;
	uint64_t entry = program_entry(target);
	bool needs_loader = false;

	target->unsafe_code.count = 0;
	vec_each(module, &target->modules) {
		struct range loader_state = module_find(module, "_rtld_global");

		needs_loader |= module->needs_loader;
		if (range_holds(module->extent, entry))
			target->libc.code_ends[2] = module->code_end;
		if (loader_state.start) {
			target->libc.loader_state = loader_state;
			target->libc.code_ends[1] = module->code_end;
		}
		if (module_find(module, "gnu_get_libc_version").start)
			libc = module;
		else if (loader_state.start || module_find(module, "malloc").start)
			vec_push(&target->unsafe_code, module->extent);
	}
	// jemalloc reads the clock with its locks held.
	vec_each(region, &target->regions)
		if (!strcmp(region->name, "[vdso]"))
			vec_push(&target->unsafe_code, region->range);

	if (libc && target->libc.loader_state.start)
		return read_libc(target, libc, error);
	if (!needs_loader)
		return fail_as_unsafe(target->pid,
				      "it is statically linked, as most Go programs also are",
				      error);
	fail_as_unsafe(target->pid, "it has not loaded glibc", error);
	return -EAGAIN;
}
