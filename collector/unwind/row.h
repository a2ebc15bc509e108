// One row of an unwind table, in full: how to find the caller's frame and each of its registers.
#pragma once

#include "collector/arch/unwind/frame.h"
#include "collector/binary/frame_index.h"
#include "collector/unwind/expression.h"

#define ROW_MAX_OPERATIONS 128

enum recovery {
	RECOVERY_NONE,      // Unchanged if the ABI preserves it, and otherwise unknown.
	RECOVERY_UNDEFINED, // For the return address, this marks the root.
	RECOVERY_ADDRESS,   // The expression gives where it is saved.
	RECOVERY_VALUE,
};

struct column {
	uint8_t recovery, first, count; // The last two select operations.
};

struct row {
	struct column frame_address, registers[REGISTER_COUNT];
	bool is_signal_frame;
	uint8_t operation_count;
	struct operation operations[];
};

// The row for `address`, to be freed, or NULL if the entry is damaged. For the unwinding thread
// only.
struct row *row_decode(const struct elf *elf, const struct frame_entry *entry, uint64_t address);

// A hash of the entry's rules without their positions, which most edits of its code leave alone.
uint32_t rows_shape(const struct frame_entry *entry);

static inline enum evaluation row_evaluate(const struct row *row, struct column column,
					   const struct evaluation_input *input, uint64_t *result)
{
	return expression_evaluate(row->operations + column.first, column.count, input, result);
}

static inline bool row_returns_by_register(const struct row *row)
{
	return row->registers[REGISTER_RETURN_COLUMN].recovery == RECOVERY_VALUE;
}
