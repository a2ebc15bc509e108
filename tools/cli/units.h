// Quantities as people type and read them.
#pragma once

#include "common/base/error.h"

#include <stdint.h>

// None takes a negative number. Letter case is free, and a space may precede the unit.
int parse_count(const char *text, uint64_t *ret, struct error *error);   // 20
int parse_duration(const char *text, int64_t *ret, struct error *error); // 500ms, 1.5h, 1m30s, 0
int parse_size(const char *text, uint64_t *ret, struct error *error);    // 100, 512K, 2GiB, 1MB
int parse_percent(const char *text, double *ret, struct error *error);   // 10% or 10 gives 0.1
int parse_rate(const char *text, double *ret, struct error *error);      // 997, 10k, 2kHz; never 0

// Returned by value, for `printf("%s", format_size(n).text)`. All of it is ASCII.
struct formatted {
	char text[40];
};

struct formatted format_count(int64_t count);               // 1,234,567
struct formatted format_duration(int64_t nanoseconds);      // 850 ns, 12.3 ms, 4.21 s, 2.50 h
struct formatted format_size(int64_t bytes);                // 512 B, 1.50 MiB
struct formatted format_percent(double part, double whole); // 28.5%
struct formatted format_time(int64_t unix_nanoseconds);     // 2031-03-09 14:05:00 +0100, local time

// By a sample type's unit: a duration, a size, or else a count.
struct formatted format_value(int64_t value, const char *unit);
