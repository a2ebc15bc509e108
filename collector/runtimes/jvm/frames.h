// What HotSpot's frames and references look like.
#pragma once

#include "collector/arch/unwind/frame.h"
#include "collector/binary/instruction.h"
#include "collector/runtimes/jvm/code_cache.h"
#include "collector/unwind/guide.h"

#define RECORD_SIZE 16   // The saved fp and the return address.
#define SENDER_SP_SLOT 8 // Bytes below an interpreted frame's record.

struct advice frames_advice(const struct hotspot *vm, const struct blob *blob, uint64_t pc,
			    bool is_return);

// What the interpreter is running in the frame at `position`. The method may be junk.
bool frames_interpreted(const struct hotspot *vm, const struct raw_stack *stack,
			const struct position *position, struct java_scope *scope);

// A frame in a chunk of a virtual thread. An interpreted callee has moved its stack pointer on from
// where its own code left it.
struct frozen_frame {
	uint64_t sp, own_sp;
};

uint64_t frames_frozen_pc(struct hotspot *vm, const struct frozen_frame *frame);

// Moves on to its caller, or to `end` after the chunk's last. `size` is zero for an interpreted
// frame, and then `scope` is filled. Fails if that leads nowhere.
bool frames_frozen_step(struct hotspot *vm, uint64_t size, uint64_t end, struct frozen_frame *frame,
			struct java_scope *scope);

#define FROZEN_GUESSES_MAX 4

// What lies just beyond a chunk's innermost frame, which is at `top`: the method of an interpreted
// frame, or the places where a compiled one of that size may have been. Either may be junk.
uint64_t frames_left_interpreted(struct hotspot *vm, uint64_t top);
size_t frames_left_compiled(struct hotspot *vm, uint64_t top, uint64_t size,
			    uint64_t pcs[static FROZEN_GUESSES_MAX]);

// Each CPU has its own of the rest.

struct rule frames_fixed(uint64_t size);
struct rule frames_by_pointer(void);

// `usual` is the rule for the whole frame.
struct advice frames_in_prologue(struct code *code, const struct blob *blob, uint64_t pc,
				 struct rule usual);

// How much of a frame of `whole` bytes is still there, if `pc` is in an epilogue.
uint64_t frames_size_left(struct code *code, uint64_t pc, uint64_t whole);

// The address in a reference of the generational ZGC.
uint64_t frames_uncolored(uint64_t reference);

// Whether the instruction is a plain jump backwards.
bool frames_closes_loop(struct hotspot *vm, uint64_t pc);
