// Where one build of V8 keeps things. It exports most of this as v8dbg_* constants, for debuggers.
#pragma once

#include "collector/binary/binary.h"

#define HEAP_STATE_DISTANCE_MAX 40

// A TYPE_ is an object's instance type, and an AT_ is a field's offset in its object.
enum constant {
	TYPE_BYTECODE,
	TYPE_BYTES,
	TYPE_TRUSTED_BYTES,
	TYPE_CODE,
	TYPE_INSTRUCTIONS, // What lies before compiled code. In Node 18 that is the TYPE_CODE.
	TYPE_INTERPRETER_DATA,
	TYPE_SCOPE,
	TYPE_SCRIPT,
	TYPE_SHARED, // A SharedFunctionInfo: what all closures of one function share.

	AT_BYTECODE_START,
	AT_BYTECODE_POSITIONS,
	AT_CLOSURE_SHARED,
	AT_CODE_DETAILS, // Baseline code's bytecode, or optimised code's deoptimisation data.
	AT_CODE_FLAGS,
	AT_CODE_POSITIONS,
	AT_CODE_SIZE,
	AT_INSTRUCTIONS_START,
	AT_SHARED_FLAGS,
	AT_SHARED_NAME,
	AT_SHARED_SCRIPT,

	// Places in arrays.
	DETAILS_INLININGS,
	DETAILS_LITERALS,
	DETAILS_SERIAL,
	DETAILS_SHARED,
	SCOPE_FIRST_LOCAL,

	HEAP_STATE_DISTANCE, // How far before its counters a heap has its state.
	KIND_BASELINE,       // Later kinds of code are optimised JavaScript.
	KIND_REGULAR_EXPRESSION,
	MARKER_WEBASSEMBLY,
	POINTER_SIZE_LOG2,
	VERSION_MAJOR,
	CONSTANT_COUNT,
};

struct layout {
	int32_t values[CONSTANT_COUNT];
	bool is_v8;
	bool is_known; // Otherwise the values mean nothing.
};

struct layout layout_of(const struct binary *binary);
