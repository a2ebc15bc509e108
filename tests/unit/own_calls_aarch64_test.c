// The ways in which gcc and clang pass a system call's number, with and without optimization.
#include "common/wire/own_calls.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define SEARCH(before)                                                                             \
	({                                                                                         \
		const uint8_t *start, *end;                                                        \
		struct own_calls calls = { 0 };                                                    \
                                                                                                   \
		__asm__ volatile("adr %0, 1f; adr %1, 2f; b 2f; 1: " before "; svc #0; 2:"         \
				 : "=r"(start), "=r"(end));                                        \
		own_calls_search(&calls, start, (size_t)(end - start));                            \
		calls;                                                                             \
	})

// 132 is sigaltstack, 167 is prctl and its 22 sets a filter, and 277 is seccomp.
static void finds_a_number_however_it_gets_there(void **state)
{
	(void)state;
	assert_true(SEARCH("mov x8, #132").is_found);
	assert_true(SEARCH("mov x1, #132; mov x8, x1").is_found);
	assert_true(SEARCH("mov x8, #167; str x8, [sp, #24]; mov x8, #22; str x8, [sp, #16];"
			   "ldr x0, [sp, #16]; ldr x8, [sp, #24]")
			    .is_found);
	assert_true(SEARCH("mov x0, #277; .fill 50, 4, 0; ldur x8, [x29, #-8]").is_found);
}

static void knows_a_wrapper(void **state)
{
	(void)state;
	assert_true(SEARCH("mov x8, x0").has_wrapper);
	assert_true(SEARCH("ldr x8, [sp, #4000]").has_wrapper);
	assert_true(SEARCH("ldr w8, [x29, #28]").has_wrapper);
	assert_true(SEARCH("ldrsw x8, [sp, #60]").has_wrapper);
	assert_true(SEARCH("ldursw x8, [x29, #-4]").has_wrapper);
	assert_true(SEARCH("mov x8, x21").prefers_kernel);
}

// 98 is futex, and 178 is gettid.
static void leaves_harmless_calls_alone(void **state)
{
	const struct own_calls harmless[] = {
		SEARCH("mov x2, #132; ldr x8, [x1]; str x8, [sp]; mov x8, #178"),
		SEARCH("mov x20, #98; mov x8, x20"),
	};

	(void)state;
	for (size_t i = 0; i < sizeof(harmless) / sizeof(*harmless); i++)
		assert_false(harmless[i].is_found || harmless[i].prefers_kernel);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_a_number_however_it_gets_there),
		cmocka_unit_test(knows_a_wrapper),
		cmocka_unit_test(leaves_harmless_calls_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
