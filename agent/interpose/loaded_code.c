#include "agent/interpose/loaded_code.h"

#include "agent/arch/base/code.h"
#include "agent/interpose/generated_code.h"
#include "agent/signals/fallback.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>

#define SMALL_BUDGET (512u << 10) // Of code, which is searched where it lies.
#define PIECE_SIZE (32u << 10)

struct code_search {
	enum {
		SMALL_MODULES,
		LARGE_MODULES,
		NEW_MODULES,
		NO_MODULES
	} scope;
	struct own_calls calls;
	size_t budget;
	size_t old_count; // The modules at the start of the list that need no look.
	unsigned long long loads;
};

static unsigned long long loads_seen;
static bool is_watching;

static bool is_settled(struct code_search *search)
{
	const struct shared_header *shared = search->scope == LARGE_MODULES ? agent_shared() : NULL;
	bool is_searched = shared && shared->is_searched;

	search->calls.is_found |= shared && shared->has_own_calls;
	search->calls.prefers_kernel |= is_searched && shared->prefers_kernel;
	return is_searched || search->calls.is_found;
}

// Reading the mapping would make all of a large module resident. The loader has just made the same
// calls, and its lock guards the buffer.
static bool search_file(struct code_search *search, const char *path, const Elf64_Phdr *segment)
{
	static uint8_t piece[PIECE_SIZE + OWN_CALLS_OVERLAP];
	long fd = agent_syscall(SYS_openat, AT_FDCWD, *path ? path : "/proc/self/exe",
				O_RDONLY | O_CLOEXEC);
	long got = fd < 0 ? 0 : 1;

	for (size_t done = 0; got > 0 && done < segment->p_filesz && !is_settled(search);) {
		size_t left = segment->p_filesz - done;
		bool had_wrapper = search->calls.has_wrapper;

		got = agent_syscall(SYS_pread64, fd, piece,
				    left < sizeof(piece) ? left : sizeof(piece),
				    segment->p_offset + done);
		own_calls_search(&search->calls, piece, got > 0 ? got : 0);
		done = search->calls.has_wrapper && !had_wrapper ? 0 : done + PIECE_SIZE;
	}
	if (fd >= 0)
		agent_syscall(SYS_close, fd);
	return got > 0;
}

static void search_segment(struct code_search *search, const struct dl_phdr_info *module,
			   const Elf64_Phdr *segment)
{
	bool is_small = segment->p_filesz <= search->budget;

	search->budget -= is_small ? segment->p_filesz : 0;
	if (is_small != (search->scope == SMALL_MODULES) || is_settled(search))
		return;
	// Started as the loader's argument, the program is not the file that /proc names.
	bool has_file = !is_small && (*module->dlpi_name || getauxval(AT_BASE));

	if (!(has_file && search_file(search, module->dlpi_name, segment)) &&
	    segment->p_flags & PF_R)
		own_calls_search(&search->calls,
				 (const uint8_t *)(module->dlpi_addr + segment->p_vaddr),
				 segment->p_filesz);
}

static int search_module(struct dl_phdr_info *module, size_t size, void *data)
{
	struct code_search *search = data;

	(void)size;
	loads_seen = module->dlpi_adds;
	if (search->old_count) {
		search->old_count--;
		return 0;
	}
	if (search->scope >= NEW_MODULES)
		generated_code_note_module(module);
	if (search->scope == NO_MODULES || own_calls_are_expected(module->dlpi_name))
		return 0;
	search->calls.has_wrapper = false;
	for (size_t i = 0; i < module->dlpi_phnum; i++)
		if (module->dlpi_phdr[i].p_type == PT_LOAD && module->dlpi_phdr[i].p_flags & PF_X)
			search_segment(search, module, &module->dlpi_phdr[i]);
	return 0;
}

struct own_calls loaded_code_search_small(void)
{
	struct code_search search = { .scope = SMALL_MODULES, .budget = SMALL_BUDGET };

	dl_iterate_phdr(search_module, &search);
	return search.calls;
}

static void search_and_act(struct code_search *search)
{
	// The collector is searching the same modules.
	this_thread.must_finish = !agent.is_withdrawn;
	dl_iterate_phdr(search_module, search);
	if (search->calls.is_found)
		fallback_withdraw(FALLBACK_OWN_CALLS);
	else if (search->calls.prefers_kernel)
		fallback_distrust(FALLBACK_OWN_WAITS);
	this_thread.must_finish = false;
}

void loaded_code_search_large(struct own_calls small)
{
	search_and_act(&(struct code_search){
		.scope = LARGE_MODULES, .calls = small, .budget = SMALL_BUDGET });
}

static int count_module(struct dl_phdr_info *module, size_t size, void *data)
{
	struct code_search *search = data;

	(void)size;
	search->loads = module->dlpi_adds - loads_seen;
	search->old_count++;
	return !search->loads;
}

// New modules are added at the end of the list.
static void on_loader_change(void)
{
	struct code_search search = { .scope = NEW_MODULES };

	if (agent.is_withdrawn || !fallback_minds_code())
		return;
	dl_iterate_phdr(count_module, &search);
	if (!search.loads)
		return;
	search.old_count -= search.loads < search.old_count ? search.loads : search.old_count;
	search_and_act(&search);
}

// The loader calls an empty function, for debuggers, when it has mapped modules and before their
// constructors run. Nothing else comes between the two for every module, so that function is made
// to jump to ours. /proc writes it without any page becoming writable. The part that replaces the
// return goes last, since another thread may be loading a module.
static bool hook_loader(void)
{
	struct jump jump;

	if (!jump_make(&jump, (const void *)_r_debug.r_brk, (uintptr_t)on_loader_change))
		return false;
	long fd =
		agent_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_WRONLY | O_CLOEXEC);
	const long rest = sizeof(jump.code) - RETURN_SIZE;

	if (fd < 0)
		return false;
	bool is_done = agent_syscall(SYS_pwrite64, fd, jump.code + RETURN_SIZE, rest,
				     jump.at + RETURN_SIZE) == rest &&
		       agent_syscall(SYS_pwrite64, fd, jump.code, RETURN_SIZE, jump.at) > 0;

	agent_syscall(SYS_close, fd);
	return is_done;
}

void loaded_code_watch(void)
{
	dl_iterate_phdr(search_module, &(struct code_search){ .scope = NO_MODULES });
	is_watching = is_watching || (fallback_minds_code() && hook_loader());
}

void loaded_code_before_dlopen(void)
{
	if (!is_watching)
		fallback_distrust(FALLBACK_UNSEARCHED_CODE);
}
