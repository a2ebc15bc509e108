// A library that is loaded late comes last in every search, so an injected agent puts its stand-ins
// into the other modules' tables of imports (their GOTs) itself.
#include "agent/agent.h"
#include "agent/stand_ins/next.h"

#include <link.h>

#define STAND_INS_MAX 128
#define PAGE_MASK (~(uintptr_t)4095)

struct module {
	uintptr_t bias, start, end;
	uintptr_t locked_start, locked_end; // Made read-only after relocation.
	uintptr_t tags[DT_NUM];
	const uint32_t *hash;
	const Elf64_Versym *versions;
	size_t relative_count;
};

struct patching {
	struct {
		const char *name;
		uintptr_t ours, libcs;
		bool is_versioned; // Then a name alone does not say that it is the one meant.
	} stand_ins[STAND_INS_MAX];
	size_t count;
	struct module agent;
	void *program;       // Its search order. RTLD_DEFAULT would start with the agent itself.
	size_t modules_left; // Of those that are known to be completely loaded.
	unsigned long long unloads;
};

static bool holds(const struct module *module, uintptr_t address)
{
	return address >= module->start && address < module->end;
}

// The loader has relocated these addresses, unless the dynamic section is read-only.
static const void *table(const struct module *module, uintptr_t address)
{
	return (const void *)(holds(module, address) ? address : module->bias + address);
}

static struct module read_module(const struct dl_phdr_info *info)
{
	struct module module = { .bias = info->dlpi_addr, .start = UINTPTR_MAX };
	const Elf64_Dyn *entry = NULL;

	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];
		uintptr_t start = module.bias + segment->p_vaddr, end = start + segment->p_memsz;

		if (segment->p_type == PT_LOAD) {
			module.start = start < module.start ? start : module.start;
			module.end = end;
		} else if (segment->p_type == PT_GNU_RELRO) {
			module.locked_start = start & PAGE_MASK;
			module.locked_end = end & PAGE_MASK;
		} else if (segment->p_type == PT_DYNAMIC) {
			entry = (const Elf64_Dyn *)start;
		}
	}
	for (; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag < DT_NUM)
			module.tags[entry->d_tag] = entry->d_un.d_val;
		else if (entry->d_tag == DT_GNU_HASH)
			module.hash = table(&module, entry->d_un.d_ptr);
		else if (entry->d_tag == DT_VERSYM)
			module.versions = table(&module, entry->d_un.d_ptr);
		else if (entry->d_tag == DT_RELACOUNT)
			module.relative_count = entry->d_un.d_val;
	}
	return module;
}

static const Elf64_Sym *symbol_at(const struct module *module, size_t index)
{
	return (const Elf64_Sym *)table(module, module->tags[DT_SYMTAB]) + index;
}

static const char *name_at(const struct module *module, size_t index)
{
	return (const char *)table(module, module->tags[DT_STRTAB]) +
	       symbol_at(module, index)->st_name;
}

static int count_module(struct dl_phdr_info *info, size_t size, void *data)
{
	struct patching *patching = data;
	struct module module = read_module(info);

	(void)size;
	if (holds(&module, (uintptr_t)patch_imports))
		patching->agent = module;
	patching->modules_left++;
	patching->unloads = info->dlpi_subs;
	return 0;
}

// Where the program has put something of its own in front of libc's function, that stays in charge.
// An undefined symbol is just a program's own jump to libc's.
static bool is_replaced(void *program, const char *name, const void *libcs)
{
	void *first = dlsym(program, name);
	const Elf64_Sym *symbol = NULL;
	Dl_info info;

	return first != libcs && !(dladdr1(first, &info, (void **)&symbol, RTLD_DL_SYMENT) &&
				   symbol && symbol->st_shndx == SHN_UNDEF);
}

static void add_stand_in(struct patching *patching, size_t index)
{
	const char *name = name_at(&patching->agent, index);
	bool is_function = ELF64_ST_TYPE(symbol_at(&patching->agent, index)->st_info) == STT_FUNC;
	void *libcs = is_function && strncmp(name, "ringside_", 9) ? dlsym(RTLD_NEXT, name) : NULL;

	if (!libcs || is_replaced(patching->program, name, libcs) ||
	    patching->count == STAND_INS_MAX)
		return;
	patching->stand_ins[patching->count++] = (__typeof__(patching->stand_ins[0])){
		name, patching->agent.bias + symbol_at(&patching->agent, index)->st_value,
		(uintptr_t)libcs, patching->agent.versions[index] > VER_NDX_GLOBAL
	};
}

// They are whatever the agent exports under a name that libc has too.
static void list_stand_ins(struct patching *patching)
{
	const uint32_t *hash = patching->agent.hash;

	for (uint32_t bucket = 0; hash && bucket < hash[0]; bucket++) {
		const uint32_t *buckets = hash + 4 + 2 * hash[2], *chains = buckets + hash[0];

		for (uint32_t index = buckets[bucket]; index; index++) {
			add_stand_in(patching, index);
			if (chains[index - hash[1]] & 1)
				break;
		}
	}
}

static uintptr_t replacement(const struct patching *patching, const struct module *module,
			     const Elf64_Rela *relocation, uintptr_t bound)
{
	const char *name = NULL;

	// Until its first call, a lazy slot points back into its own module.
	if (ELF64_R_TYPE(relocation->r_info) == R_X86_64_JUMP_SLOT && holds(module, bound) &&
	    symbol_at(module, ELF64_R_SYM(relocation->r_info))->st_shndx == SHN_UNDEF)
		name = name_at(module, ELF64_R_SYM(relocation->r_info));
	for (size_t i = 0; i < patching->count; i++) {
		const char *ours = patching->stand_ins[i].name;

		if (name ? *name == *ours && !strcmp(name, ours) &&
				    !patching->stand_ins[i].is_versioned
			 : bound == patching->stand_ins[i].libcs)
			return patching->stand_ins[i].ours;
	}
	return 0;
}

static bool protect(const struct module *module, int protection)
{
	return !agent_syscall(SYS_mprotect, module->locked_start,
			      module->locked_end - module->locked_start, protection);
}

static void patch_slots(const struct patching *patching, const struct module *module, int table_tag,
			int size_tag, size_t first)
{
	const Elf64_Rela *relocations = table(module, module->tags[table_tag]);
	bool is_unlocked = false;

	for (size_t i = first; i < module->tags[size_tag] / sizeof(*relocations); i++) {
		uintptr_t address = module->bias + relocations[i].r_offset;
		_Atomic uintptr_t *slot = (_Atomic uintptr_t *)address;
		int type = ELF64_R_TYPE(relocations[i].r_info);

		if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
			continue;
		uintptr_t ours = replacement(patching, module, &relocations[i], *slot);
		bool is_locked = address >= module->locked_start && address < module->locked_end;

		if (ours && is_locked && !is_unlocked)
			is_unlocked = protect(module, PROT_READ | PROT_WRITE);
		if (ours && (!is_locked || is_unlocked))
			*slot = ours;
	}
	if (is_unlocked)
		protect(module, PROT_READ);
}

static int patch_module(struct dl_phdr_info *info, size_t size, void *data)
{
	struct patching *patching = data;
	struct module module = read_module(info);

	(void)size;
	// New modules are added at the end, and each one unloaded may have moved them up.
	if (patching->modules_left-- <= info->dlpi_subs - patching->unloads)
		return 1;
	if (module.start != patching->agent.start) {
		patch_slots(patching, &module, DT_JMPREL, DT_PLTRELSZ, 0);
		patch_slots(patching, &module, DT_RELA, DT_RELASZ, module.relative_count);
	}
	return 0;
}

void patch_imports(void)
{
	struct patching patching = { .program = dlopen(NULL, RTLD_LAZY) };

	// Another thread may be relocating a module that is already listed. The dlsym() calls
	// between the two walks wait for it, since they take the loader's lock.
	dl_iterate_phdr(count_module, &patching);
	list_stand_ins(&patching);
	dl_iterate_phdr(patch_module, &patching);
}
