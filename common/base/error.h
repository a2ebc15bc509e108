// The one error convention: a function that can fail returns 0 or a negative errno. Where a person
// will read about the failure, it also takes a `struct error` and names the cause and the cure.
#pragma once

struct error {
	char text[1024];
};

// Fills `error` and returns -code, for `return fail(error, ENOENT, "...")`.
int fail(struct error *error, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
