// How profiles are laid out in a bucket:
//
//	PREFIX/SERVICE/up-to-2m/2031-03-09/20310309T140500.000Z_60001ms_3fa9c2d1_HOST.pb.zst
//
// Within a series, such as "up-to-2m", keys sort by their start and no profile is longer than the
// series allows. So those that meet a range of time are one run of keys, whose first is known.
#pragma once

#include "common/profile/period_name.h"

#include <stddef.h>

struct series {
	const char *name;
	int64_t longest;
};

const struct series *series_find(const char *name, size_t length); // Or NULL.

// Any text as part of a key. Different texts may give the same word.
struct key_word {
	char text[104];
};

struct key_word key_word(const char *text);

// These two are from malloc. `prefix` and `folder`, which is a series', are empty or end with a
// slash. The second sorts before the key of every profile there that starts at `time` or later.
char *key_of_profile(const char *prefix, const char *service, const char *host,
		     struct period period);
char *key_before(const char *folder, int64_t time);

// Takes the last part of a key. False for anything that key_of_profile() would not have written.
bool key_parse_name(const char *name, struct period *period, struct key_word *host);
