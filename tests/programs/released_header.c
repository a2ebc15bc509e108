// Compiles only while ringside.h keeps what programs were built against.
#include "agent/ringside.h"

#define HAS_TYPE(function, ...)                                                                    \
	_Static_assert(__builtin_types_compatible_p(__typeof__(function), __VA_ARGS__), #function)

HAS_TYPE(ringside_label_set, void(const char *, const char *));
HAS_TYPE(ringside_span_set, void(const uint8_t *, uint64_t, uint64_t));
HAS_TYPE(ringside_span_clear, void(void));
HAS_TYPE(ringside_allocated, void(const void *, size_t, const char *));
HAS_TYPE(ringside_freed, void(const void *));
HAS_TYPE(ringside_mark, void(const char *));
HAS_TYPE(ringside_mark_begin, void(const char *));
HAS_TYPE(ringside_mark_end, void(const char *));
HAS_TYPE(ringside_sample, void(uint64_t));
HAS_TYPE(ringside_pause, void(void));
HAS_TYPE(ringside_resume, void(void));
HAS_TYPE(ringside_is_recording, int(void));
HAS_TYPE(ringside_call, void(int, const void *, const void *, uint64_t, uint64_t));

_Static_assert(RINGSIDE_LABEL == 0 && RINGSIDE_SPAN == 1 && RINGSIDE_ALLOCATED == 2 &&
		       RINGSIDE_FREED == 3 && RINGSIDE_MARK == 4 && RINGSIDE_MARK_BEGIN == 5 &&
		       RINGSIDE_MARK_END == 6 && RINGSIDE_SAMPLE == 7 && RINGSIDE_PAUSE == 8 &&
		       RINGSIDE_RESUME == 9 && RINGSIDE_IS_RECORDING == 10,
	       "built programs hold these numbers");

int main(void)
{
	return ringside_is_recording();
}
