#include "agent/interpose/generated_code.h"

#include "agent/arch/base/code.h"
#include "agent/base/next.h"
#include "agent/base/runtimes.h"
#include "agent/signals/fallback.h"
#include "common/wire/own_calls.h"

// A JIT that has more may protect all of it anew for each function.
#define SEARCH_MAX (1u << 20)
#define POPULATE_READ 22 // For madvise; not in every libc's headers.
#define GENERATORS_MAX 32
#define CALLER ((uintptr_t)__builtin_return_address(0))

// The modules that are known to generate no system call instruction. An allocator or a signal
// handler may ask, so it cannot be left to the loader to say whose an address is.
static struct {
	_Atomic uintptr_t start, end;
} generators[GENERATORS_MAX];

void generated_code_note_module(const struct dl_phdr_info *module)
{
	uintptr_t start = UINTPTR_MAX, end = 0;

	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &module->dlpi_phdr[i];
		uintptr_t at = module->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD) {
			start = at < start ? at : start;
			end = at + segment->p_memsz;
		}
	}
	bool is_due = runtime_is_known_generator(module->dlpi_name, start, end);

	for (size_t i = 0; i < GENERATORS_MAX; i++) {
		if (generators[i].start < end && generators[i].end > start) // It was unloaded.
			generators[i].end = 0;
		if (is_due && !generators[i].end) {
			generators[i].start = start;
			generators[i].end = end;
			is_due = false;
		}
	}
}

// A call that libffi passes on is the wish of whoever uses libffi.
static bool is_known_generator(uintptr_t caller)
{
	for (size_t i = 0; i < GENERATORS_MAX; i++)
		if (caller < generators[i].end && caller >= generators[i].start)
			return !is_after_foreign_call((const void *)caller);
	return false;
}

static void hand_over(bool is_harmless)
{
	if (is_harmless)
		fallback_yield(FALLBACK_GENERATED_CODE);
	else
		fallback_distrust(FALLBACK_UNSEARCHED_CODE);
}

void generated_code_note_earlier(void)
{
	if (!generators[0].end)
		hand_over(false);
}

void generated_code_note_protection(int protection)
{
	if (protection & PROT_EXEC)
		hand_over(false);
}

// Code that cannot be written to is finished, and can be searched after all.
__attribute__((noinline)) static bool is_finished_and_harmless(const uint8_t *code, size_t size,
							       int protection)
{
	struct own_calls calls = { 0 };
	uint8_t start[OWN_CALLS_OVERLAP] = { 0 }; // The search wants bytes before an instruction.

	// That call fails where a read would fault.
	if (protection & PROT_WRITE || !size || size > SEARCH_MAX || !fallback_minds_code() ||
	    agent_syscall(SYS_madvise, code, size, POPULATE_READ))
		return !size;
	memcpy(start + sizeof(start) / 2, code, sizeof(start) / 2);
	own_calls_search(&calls, start, sizeof(start));
	own_calls_search(&calls, code, size + -size % page_bytes());
	if (calls.is_found || calls.has_wrapper)
		fallback_withdraw(FALLBACK_OWN_CALLS);
	return !calls.prefers_kernel;
}

static void *map(__typeof__(mmap) *function, void *address, size_t size, int protection, int flags,
		 int fd, off_t offset, uintptr_t caller)
{
	void *memory = function ? function(address, size, protection, flags, fd, offset)
				: (void *)with_errno(raw_syscall(SYS_mmap, address, size,
								 protection, flags, fd, offset));

	// What is shared can be written to through another mapping.
	if (protection & PROT_EXEC && memory != MAP_FAILED)
		hand_over(is_known_generator(caller) ||
			  (!(flags & MAP_SHARED) &&
			   is_finished_and_harmless(memory, size, protection)));
	return memory;
}

INTERPOSED void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	return map(next_found.mmap, address, size, protection, flags, fd, offset, CALLER);
}

INTERPOSED void *mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	return map(next_found.mmap64, address, size, protection, flags, fd, offset, CALLER);
}

static int protect(void *address, size_t size, int protection, int key, uintptr_t caller)
{
	// With a key, the kernel may be able to read what this thread cannot.
	if (protection & PROT_EXEC)
		hand_over(is_known_generator(caller) ||
			  (key == -1 && is_finished_and_harmless(address, size, protection)));
	if (key == -1 && next_found.mprotect)
		return next_found.mprotect(address, size, protection);
	return (int)with_errno(raw_syscall(key == -1 ? SYS_mprotect : SYS_pkey_mprotect, address,
					   size, protection, key));
}

INTERPOSED int mprotect(void *address, size_t size, int protection)
{
	return protect(address, size, protection, -1, CALLER);
}

INTERPOSED int pkey_mprotect(void *address, size_t size, int protection, int key)
{
	return protect(address, size, protection, key, CALLER);
}
