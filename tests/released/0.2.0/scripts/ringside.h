/* Tells ringside what a program is doing. For C and C++ on Linux; docs/api.md is the manual.
 *
 * Including this file is enough: there is nothing to link. Without a profiler each call is a load
 * and a branch. Any thread may call anything here. No call waits, allocates or changes errno, and
 * text is copied before the call returns. */
#ifndef RINGSIDE_H
#define RINGSIDE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What follows, up to the functions, is not for programs to use. Built programs hold it, so its
 * numbers never change. */

enum ringside_request {
	RINGSIDE_LABEL,
	RINGSIDE_SPAN,
	RINGSIDE_ALLOCATED,
	RINGSIDE_FREED,
	RINGSIDE_MARK,
	RINGSIDE_MARK_BEGIN,
	RINGSIDE_MARK_END,
	RINGSIDE_SAMPLE,
	RINGSIDE_PAUSE,
	RINGSIDE_RESUME,
	RINGSIDE_IS_RECORDING,
	RINGSIDE_MARK_ELAPSED
};

typedef void ringside_handler(int request, const void *first, const void *second, uint64_t number,
			      uint64_t other_number);

/* The agent's. A library that is loaded after the agent gets it from the loader. */
extern ringside_handler ringside_call __attribute__((weak, visibility("default")));

#ifndef RINGSIDE_DEFINITIONS_ONLY

/* Each binary has one. An ELF note tells the agent where, so that it can fill it in at any time. */
extern ringside_handler *ringside_hook;
__attribute__((weak, used, visibility("hidden"))) ringside_handler *ringside_hook = ringside_call;

__asm__(".pushsection .note.ringside, \"a\", %note\n"
	".balign 4\n"
	".long 9, 4, 1\n"
	".asciz \"ringside\"\n"
	".balign 4\n"
	".long ringside_hook - .\n"
	".popsection");

#define RINGSIDE_FUNCTION static __inline__ __attribute__((always_inline, unused)) void

RINGSIDE_FUNCTION ringside_send(int request, const void *first, const void *second, uint64_t number,
				uint64_t other_number)
{
	ringside_handler *handler = __atomic_load_n(&ringside_hook, __ATOMIC_ACQUIRE);

	if (__builtin_expect(!!handler, 0)) {
		handler(request, first, second, number, other_number);
		__asm__ __volatile__(""); /* No tail call: the caller belongs in the stack. */
	}
}

/* Labels this thread's samples from now on. A NULL value removes the label. */
RINGSIDE_FUNCTION ringside_label_set(const char *key, const char *value)
{
	ringside_send(RINGSIDE_LABEL, key, value, 0, 0);
}

/* Puts this thread in a tracing span, in place of any other. */
RINGSIDE_FUNCTION ringside_span_set(const uint8_t trace_id[16], uint64_t span_id,
				    uint64_t local_root_span_id)
{
	ringside_send(RINGSIDE_SPAN, trace_id, NULL, span_id, local_root_span_id);
}

RINGSIDE_FUNCTION ringside_span_clear(void)
{
	ringside_send(RINGSIDE_SPAN, NULL, NULL, 0, 0);
}

/* For pools, arenas and virtual machines: every object, as it is handed out and taken back. The
 * object is never read. Mode "alloc" samples them as it does malloc's blocks. */
RINGSIDE_FUNCTION ringside_allocated(const void *object, size_t size, const char *type)
{
	ringside_send(RINGSIDE_ALLOCATED, type, NULL, (uintptr_t)object, size);
}

RINGSIDE_FUNCTION ringside_freed(const void *object)
{
	ringside_send(RINGSIDE_FREED, NULL, NULL, (uintptr_t)object, 0);
}

/* An instant on this thread's timeline. */
RINGSIDE_FUNCTION ringside_mark(const char *name)
{
	ringside_send(RINGSIDE_MARK, name, NULL, 0, 0);
}

/* An interval there. An end belongs to this thread's latest open interval of that name. */
RINGSIDE_FUNCTION ringside_mark_begin(const char *name)
{
	ringside_send(RINGSIDE_MARK_BEGIN, name, NULL, 0, 0);
}

RINGSIDE_FUNCTION ringside_mark_end(const char *name)
{
	ringside_send(RINGSIDE_MARK_END, name, NULL, 0, 0);
}

/* An interval that ends now, for work that overlaps other work of this thread. */
RINGSIDE_FUNCTION ringside_mark_elapsed(const char *name, uint64_t nanoseconds)
{
	ringside_send(RINGSIDE_MARK_ELAPSED, name, NULL, nanoseconds, 0);
}

/* Adds `weight` to the current stack, in mode "custom". */
RINGSIDE_FUNCTION ringside_sample(uint64_t weight)
{
	ringside_send(RINGSIDE_SAMPLE, NULL, NULL, weight, 0);
}

/* Leaves the whole process out of the profile until it resumes. These do not nest. */
RINGSIDE_FUNCTION ringside_pause(void)
{
	ringside_send(RINGSIDE_PAUSE, NULL, NULL, 0, 0);
}

RINGSIDE_FUNCTION ringside_resume(void)
{
	ringside_send(RINGSIDE_RESUME, NULL, NULL, 0, 0);
}

/* Whether a profiler hears these calls now, paused or not. */
static __inline__ __attribute__((unused)) int ringside_is_recording(void)
{
	int answer = 0;

	ringside_send(RINGSIDE_IS_RECORDING, &answer, NULL, 0, 0);
	return answer;
}

#undef RINGSIDE_FUNCTION
#endif

#ifdef __cplusplus
}
#endif

#endif
