#include "collector/runtimes/node/layout.h"

#include "collector/arch/runtimes/host/abi.h"
#include "collector/binary/contents.h"
#include "collector/binary/elf_symbols.h"
#include "collector/binary/section.h"

#include <string.h>

#define OLDEST_VERSION 10 // In Node 18.
#define NEWEST_VERSION 14 // In Node 25 and 26.
#define ABSENT (-1)

// The starts of symbols' names. Their ends give a C++ type, which changes between versions.
static const struct {
	enum constant constant;
	const char *start;
} symbols[] = {
	{ TYPE_BYTECODE, "v8dbg_type_BytecodeArray__" },
	{ TYPE_BYTES, "v8dbg_type_ByteArray__" },
	{ TYPE_TRUSTED_BYTES, "v8dbg_type_TrustedByteArray__" },
	{ TYPE_CODE, "v8dbg_type_Code__" },
	{ TYPE_INSTRUCTIONS, "v8dbg_type_InstructionStream__" },
	{ TYPE_INTERPRETER_DATA, "v8dbg_type_InterpreterData__" },
	{ TYPE_SCOPE, "v8dbg_type_ScopeInfo__" },
	{ TYPE_SCRIPT, "v8dbg_type_Script__" },
	{ TYPE_SHARED, "v8dbg_type_SharedFunctionInfo__" },
	{ AT_BYTECODE_START, "v8dbg_class_BytecodeArray__data__" },
	{ AT_CLOSURE_SHARED, "v8dbg_class_JSFunction__shared__" },
	{ AT_CODE_FLAGS, "v8dbg_class_Code__flags__" },
	{ AT_CODE_SIZE, "v8dbg_class_Code__instruction_size__" },
	{ AT_INSTRUCTIONS_START, "v8dbg_class_InstructionStream__instruction_start__" },
	{ AT_SHARED_FLAGS, "v8dbg_class_SharedFunctionInfo__flags__" },
	{ AT_SHARED_NAME, "v8dbg_class_SharedFunctionInfo__name_or_scope_info__" },
	{ AT_SHARED_SCRIPT, "v8dbg_class_SharedFunctionInfo__script_" },
	{ DETAILS_INLININGS, "v8dbg_DeoptimizationDataInliningPositionsIndex" },
	{ DETAILS_LITERALS, "v8dbg_DeoptimizationDataLiteralArrayIndex" },
	{ DETAILS_SERIAL, "v8dbg_DeoptimizationDataOptimizationIdIndex" },
	{ SCOPE_FIRST_LOCAL, "v8dbg_scopeinfo_idx_first_vars" },
	{ KIND_BASELINE, "v8dbg_CodeKindBaseline" },
	{ MARKER_WEBASSEMBLY, "v8dbg_frametype_WasmFrame" },
	{ POINTER_SIZE_LOG2, "v8dbg_TaggedSizeLog2" },
	{ VERSION_MAJOR, "_ZN2v88internal7Version6major_E" },
};

static void read_symbols(const struct elf *elf, int32_t *values)
{
	struct symbol_reader reader;
	Elf64_Sym symbol;
	size_t size = 0;

	if (!symbol_reader_open(&reader, elf, elf_section_of_type(elf, SHT_DYNSYM)))
		return;
	char *names = section_load(elf, reader.names, &size);

	for (size_t i = 0; names && symbol_reader_get(&reader, i, &symbol); i++) {
		if (symbol.st_name >= size || symbol.st_size != sizeof(*values))
			continue;
		for (__auto_type each = symbols; each < symbols + ARRAY_SIZE(symbols); each++)
			if (!strncmp(names + symbol.st_name, each->start, strlen(each->start)))
				elf_read_at(elf, symbol.st_value, &values[each->constant],
					    sizeof(*values));
	}
	free(names);
}

// What has no symbol, in some versions or in all.
static void fill_gaps(int32_t *values)
{
	int32_t version = values[VERSION_MAJOR];

	if (version == 10) {
		values[TYPE_INSTRUCTIONS] = values[TYPE_CODE];
		values[AT_INSTRUCTIONS_START] = V8_10_CODE_HEADER_SIZE;
		values[DETAILS_INLININGS] = 7;
		values[DETAILS_LITERALS] = 2;
		values[DETAILS_SERIAL] = 5;
	}
	if (values[AT_CODE_FLAGS] == ABSENT) {
		values[AT_CODE_FLAGS] = 48;
		values[AT_CODE_SIZE] = 56;
	}
	if (values[TYPE_TRUSTED_BYTES] == ABSENT)
		values[TYPE_TRUSTED_BYTES] = values[TYPE_BYTES];
	values[AT_BYTECODE_POSITIONS] = version < 12 ? 32 : 24;
	values[AT_CODE_DETAILS] = version < 12 ? 16 : 8;
	values[AT_CODE_POSITIONS] = values[AT_CODE_DETAILS] + 8;
	values[DETAILS_SHARED] = values[DETAILS_SERIAL] + 1;
	values[HEAP_STATE_DISTANCE] = version == 10 ? HEAP_STATE_DISTANCE_MAX : 24;
	values[KIND_REGULAR_EXPRESSION] = values[KIND_BASELINE] - (version < 12 ? 8 : 7);
}

static struct layout read_layout(const struct elf *elf)
{
	struct layout layout = { 0 };
	int32_t *values = layout.values;

	for (size_t i = 0; i < CONSTANT_COUNT; i++)
		values[i] = ABSENT;
	read_symbols(elf, values);
	layout.is_v8 = values[TYPE_SHARED] != ABSENT;
	fill_gaps(values);
	layout.is_known = values[VERSION_MAJOR] >= OLDEST_VERSION &&
			  values[VERSION_MAJOR] <= NEWEST_VERSION && values[POINTER_SIZE_LOG2] == 3;
	for (size_t i = 0; i < CONSTANT_COUNT; i++)
		layout.is_known &= values[i] >= 0;
	return layout;
}

// The search reads all of a large file's symbols, and a build runs one compiler many times.
struct layout layout_of(const struct binary *binary)
{
	static struct {
		uint32_t serial;
		struct layout layout;
	} answers[64];
	__auto_type answer = &answers[binary_serial(binary) % ARRAY_SIZE(answers)];

	if (answer->serial != binary_serial(binary)) {
		answer->serial = binary_serial(binary);
		answer->layout =
			binary_elf(binary) ? read_layout(binary_elf(binary)) : (struct layout){ 0 };
	}
	return answer->layout;
}
