#include "collector/runtimes/jvm/code.h"

#include "collector/binary/named_code.h"
#include "collector/runtimes/jvm/frames.h"
#include "collector/runtimes/jvm/scopes.h"
#include "common/base/clock.h"

#include <string.h>
#include <sys/param.h>

#define SITES_MAX 100000 // Beyond this, or four frames for each, the cache starts again.
// Compiled code is freed only by a collection that finds it on no stack.
#define TRUSTED_FOR (200 * MILLISECOND)
#define THREAD_ENTRY "jdk.internal.vm.Continuation.enterSpecial"
#define RESUMING_STUBS "StubRoutines (continuation"

void java_code_init(struct java_code *code, struct hotspot *vm)
{
	*code = (struct java_code){ .vm = vm, .methods.names = named_code_create("jvm") };
}

static void forget_sites(struct java_code *code)
{
	vec_free(&code->sites);
	vec_free(&code->frame_offsets);
	table_free(&code->site_numbers);
	table_free_with_values(&code->strays);
}

static void forget_names(struct java_code *code)
{
	forget_sites(code);
	methods_forget(&code->methods);
	binary_unref(code->methods.names);
}

void java_code_deinit(struct java_code *code)
{
	forget_names(code);
	java_stubs_free(&code->stubs);
}

void java_code_trim(struct java_code *code)
{
	if (!named_code_is_large(code->methods.names))
		return;
	forget_names(code);
	code->methods.names = named_code_create("jvm");
}

struct frame java_code_mark(struct java_code *code, const char *name)
{
	struct code_name whole = { .name = name, .kind = FRAME_STANDARD_LIBRARY };

	return (struct frame){ code->methods.names,
			       named_code_offset(named_code_add(code->methods.names, &whole), 0) };
}

static const struct stray_scopes *strays_of(struct java_code *code, const struct blob *blob)
{
	uint64_t key = blob->address * UINT64_C(0x9e3779b97f4a7c15) +
		       blob_identity(code->vm, blob->address);
	struct stray_scopes *strays = table_get_pointer(&code->strays, key);

	if (!strays) {
		strays = table_get_or_create(&code->strays, key, sizeof(*strays));
		scopes_find_strays(code->vm, blob, strays);
	}
	return strays;
}

static void add_frames(struct java_code *code, struct blob *blob, uint64_t pc, bool is_return)
{
	struct java_scope scopes[SCOPES_MAX];
	size_t first = code->frame_offsets.count;
	size_t count = 0;

	// A call to another method has an exact record. The jump that closes a loop may have none,
	// and belongs with the instruction before it and not with what follows the loop.
	if (blob->kind == BLOB_METHOD)
		count = scopes_at(code->vm, blob, pc, is_return || frames_closes_loop(code->vm, pc),
				  is_return ? NULL : strays_of(code, blob), scopes);
	for (const struct java_scope *scope = scopes; scope < scopes + count; scope++) {
		uint64_t offset =
			methods_frame(&code->methods, code->vm, scope->method, scope->bytecode);

		if (offset)
			vec_push(&code->frame_offsets, offset);
	}
	if (code->frame_offsets.count > first)
		return;
	bool is_call_stub = pc == hotspot_get(code->vm, 0, FIELD_CALL_STUB_RETURN);

	if (!is_call_stub)
		java_stubs_name(&code->stubs, code->vm, pc - is_return, blob);
	vec_push(&code->frame_offsets,
		 java_code_mark(code, is_call_stub ? "call_stub" : blob->name).offset);
}

static bool is_thread_entry(const struct java_code *code, const struct java_site *site)
{
	struct code_name name;
	uint32_t line;

	named_code_find(code->methods.names, code->frame_offsets.items[site->first_frame], &name,
			&line);
	return !strcmp(name.name, THREAD_ENTRY);
}

static enum site_kind kind_of(const struct blob *blob)
{
	if (blob->kind != BLOB_STUB)
		return blob->kind == BLOB_METHOD ? SITE_METHOD : SITE_INTERPRETER;
	return strncmp(blob->name, RESUMING_STUBS, strlen(RESUMING_STUBS)) ? SITE_STUB
									   : SITE_RESUMING;
}

static const struct java_site *add_site(struct java_code *code, uint64_t key, uint64_t pc,
					bool is_return)
{
	struct hotspot *vm = code->vm;
	struct blob blob;

	if (!code_cache_find(&code->cache, vm, pc - is_return, &blob))
		return NULL;
	if (code->sites.count >= SITES_MAX || code->frame_offsets.count >= 4 * SITES_MAX)
		forget_sites(code);
	struct java_site site = { .kind = kind_of(&blob),
				  .advice = frames_advice(vm, &blob, pc, is_return),
				  .first_frame = (uint32_t)code->frame_offsets.count,
				  .blob = blob.address,
				  .identity = blob_identity(vm, blob.address),
				  .frame_size = blob.frame_size,
				  .checked_at = vm->memory.epoch };

	add_frames(code, &blob, pc, is_return);
	site.frame_count = (uint32_t)code->frame_offsets.count - site.first_frame;
	if (site.kind == SITE_METHOD) {
		site.method = hotspot_get(vm, blob.address, FIELD_NMETHOD_METHOD);
		site.kind = is_thread_entry(code, &site) ? SITE_THREAD_ENTRY : SITE_METHOD;
	}
	vec_push(&code->sites, site);
	table_put(&code->site_numbers, key, code->sites.count);
	return &code->sites.items[code->sites.count - 1];
}

// Once the process has ended, what was read last is the best there is.
static bool is_current(struct hotspot *vm, struct java_site *site)
{
	if (vm->memory.epoch - site->checked_at < TRUSTED_FOR)
		return true;
	vm->memory.failed = false;
	if (blob_identity(vm, site->blob) != site->identity && !vm->memory.failed)
		return false;
	site->checked_at = vm->memory.epoch;
	return true;
}

const struct java_site *java_code_find(struct java_code *code, uint64_t pc, bool is_return)
{
	uint64_t key = pc << 1 | is_return, number = table_get(&code->site_numbers, key);

	if (number && is_current(code->vm, &code->sites.items[number - 1]))
		return &code->sites.items[number - 1];
	return add_site(code, key, pc, is_return);
}

size_t java_code_frames(struct java_code *code, const struct java_site *site,
			const struct java_scope *interpreted, struct frame *frames, size_t limit)
{
	size_t count = MIN(site->frame_count, limit);

	for (size_t i = 0; i < count; i++)
		frames[i] = (struct frame){ code->methods.names,
					    code->frame_offsets.items[site->first_frame + i] };
	if (interpreted)
		frames->offset = methods_frame(&code->methods, code->vm, interpreted->method,
					       interpreted->bytecode)
					 ?: frames->offset;
	return count;
}
