#include "agent/interpose/imports.h"

#include "agent/arch/base/cpu.h"
#include "agent/base/modules.h"
#include "agent/base/next.h"
#include "agent/base/state.h"

#define INTERPOSED_MAX 112

struct patching {
	struct {
		const char *name;
		uintptr_t ours, libcs;
		bool is_versioned; // Then a name alone does not say that it is the one meant.
	} interposed[INTERPOSED_MAX];
	size_t count;
	struct module agent;
	void *program; // Its search order. RTLD_DEFAULT would start with the agent itself.
	bool has_failed;
};

static void find_agent(const struct module *module, void *data)
{
	if (module_holds(module, (uintptr_t)patch_imports))
		*(struct module *)data = *module;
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

// They are whatever the agent exports under a name that libc has too.
static void add_interposed(const struct module *self, size_t index, struct patching *patching)
{
	const char *name = module_name(self, index);
	bool is_function = ELF64_ST_TYPE(module_symbol(self, index)->st_info) == STT_FUNC;
	bool is_own = !strncmp(name, "ringside_", 9);
	void *libcs = is_function && !is_own ? dlsym(RTLD_NEXT, name) : NULL;

	if (!libcs || patching->count == INTERPOSED_MAX ||
	    (patching->program && is_replaced(patching->program, name, libcs)))
		return;
	patching->interposed[patching->count++] = (__typeof__(patching->interposed[0])){
		name, self->bias + module_symbol(self, index)->st_value, (uintptr_t)libcs,
		self->versions[index] > VER_NDX_GLOBAL
	};
}

static void each_export(const struct module *module, struct patching *patching,
			void (*visit)(const struct module *, size_t index, struct patching *))
{
	const uint32_t *hash = module->hash;

	for (uint32_t bucket = 0; hash && bucket < hash[0]; bucket++) {
		const uint32_t *buckets = hash + 4 + (size_t)2 * hash[2],
			       *chains = buckets + hash[0];

		for (uint32_t index = buckets[bucket]; index; index++) {
			visit(module, index, patching);
			if (chains[index - hash[1]] & 1)
				break;
		}
	}
}

static void redirect_export(const struct module *libc, size_t index, struct patching *patching)
{
	const Elf64_Sym *symbol = module_symbol(libc, index);

	for (size_t i = 0; i < patching->count; i++)
		if (libc->bias + symbol->st_value == patching->interposed[i].libcs &&
		    !strcmp(module_name(libc, index), patching->interposed[i].name))
			patching->has_failed |= !module_redirect(
				libc, symbol, (void *)patching->interposed[i].ours);
}

// A function that another library has replaced, between us and libc, is not found here. That
// library may yet ask for libc's, and must not be led back to us.
static void redirect_libc(const struct module *module, void *patching)
{
	if (strstr(module->path, "/libc.so.6"))
		each_export(module, patching, redirect_export);
}

static uintptr_t replacement(const struct module *module, const Elf64_Rela *relocation,
			     uintptr_t bound, void *data)
{
	const struct patching *patching = data;
	const char *name = NULL;

	if (ELF64_R_TYPE(relocation->r_info) == RELOCATION_POINTER)
		return 0;
	// Until its first call, a lazy slot points back into its own module.
	if (ELF64_R_TYPE(relocation->r_info) == RELOCATION_PLT && module_holds(module, bound) &&
	    module_symbol(module, ELF64_R_SYM(relocation->r_info))->st_shndx == SHN_UNDEF)
		name = module_name(module, ELF64_R_SYM(relocation->r_info));
	for (size_t i = 0; i < patching->count; i++) {
		const char *ours = patching->interposed[i].name;

		if (name ? *name == *ours && !strcmp(name, ours) &&
				    !patching->interposed[i].is_versioned
			 : bound == patching->interposed[i].libcs)
			return patching->interposed[i].ours;
	}
	return 0;
}

static void patch_module(const struct module *module, void *data)
{
	if (module->start != ((struct patching *)data)->agent.start)
		module_rebind(module, replacement, data);
}

static bool patch(bool rebinds)
{
	static atomic_bool is_done, has_failed;

	if (is_done)
		return !has_failed;
	struct patching patching = { .program = rebinds ? next()->dlopen(NULL, RTLD_LAZY) : NULL };

	modules_visit(find_agent, &patching.agent);
	each_export(&patching.agent, &patching, add_interposed);
	modules_visit(redirect_libc, &patching);
	if (rebinds)
		modules_visit(patch_module, &patching);
	has_failed = patching.has_failed;
	is_done = true;
	return !has_failed;
}

bool patch_libc(void)
{
	return patch(false);
}

void patch_imports(void)
{
	patch(true);
}
