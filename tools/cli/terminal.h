// Writing for a person. Names in a profile come from the profiled program or from a stranger's
// file, so they reach a terminal only through these functions.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum style {
	PLAIN,
	BOLD,
	DIM,
	RED,
	YELLOW,
	CYAN,
};

// The escape sequence; empty unless `out` is a terminal that wants colour (NO_COLOR, TERM).
const char *style(FILE *out, enum style which);

// In columns. SIZE_MAX when `out` is not a terminal, so that nothing is cut from a file or a pipe.
size_t terminal_width(FILE *out);

// Whether the user's locale is UTF-8, so that lines can be drawn with more than ASCII.
bool terminal_has_unicode(void);

// Control characters, and those that reorder text.
bool is_unsafe_on_terminal(uint32_t character);

// Prints any bytes as plain text on one line: unsafe characters
// appear as escapes such as \x1b. Returns the columns used.
size_t print_safely(FILE *out, const char *text);

// The same, cut with "..." to fit in `width` columns. With a NULL `out` it only measures.
size_t print_fitted(FILE *out, const char *text, size_t width);

// What that would print, from malloc.
char *fitted_text(const char *text, size_t width);

// One line on standard error, made safe: "ringside: ..." and "ringside: warning: ...".
// The first has another name for the linker, since cmocka exports a print_error too.
void print_error(const char *format, ...) __asm__("ringside_print_error")
	__attribute__((format(printf, 1, 2)));
void print_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
void print_notice(const char *format, ...) __attribute__((format(printf, 1, 2))); // Not in red.

// A line of ASCII on standard error that the next one or any message replaces. It shows only on a
// terminal, and only in the foreground.
void show_status(const char *line);
void hide_status(void);

// Flushes standard output. Returns `status`, or reports a failure to write and returns 2.
int finish_output(int status);
