#include "collector/symbols/demangle.h"

#define LIBIBERTY_H // Its own xcalloc and the like are not wanted.
#include <ctype.h>
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

struct output {
	char *text;
	size_t length;
	jmp_buf full; // A short symbol can stand for gigabytes, and libiberty cannot be told to
		      // stop.
};

static void append(const char *text, size_t size, void *argument)
{
	struct output *output = argument;
	size_t room = SYMBOL_NAME_MAX - sizeof("...") - output->length;
	size_t count = size < room ? size : room;

	if (count)
		memcpy(output->text + output->length, text, count);
	output->length += count;
	output->text[output->length] = '\0';
	if (size > room) {
		memcpy(output->text + output->length, "...", sizeof("..."));
		longjmp(output->full, 1);
	}
}

typedef int demangler(const char *symbol, int options, demangle_callbackref append, void *argument);

static bool run(demangler *language, int options, const char *symbol, char *name)
{
	struct output output = { .text = name };

	name[0] = '\0';
	if (setjmp(output.full))
		return true;
	return language(symbol, options, append, &output) && name[0];
}

// libiberty counts through the lifetimes that a Rust symbol says it binds, be they 2^60.
static bool may_bind_too_many_lifetimes(const char *symbol)
{
	for (const char *at = symbol + 1; symbol[1] == 'R' && (at = strchr(at + 1, 'G'));) {
		size_t digits = 0;

		while (isalnum((unsigned char)at[1 + digits]))
			digits++;
		if ((at[-1] == 'F' || at[-1] == 'D') && digits > 3 && at[1 + digits] == '_')
			return true;
	}
	return false;
}

static void remove_abi_tags(char *name)
{
	char *end;

	while ((name = strstr(name, "[abi:")) && (end = strchr(name, ']')))
		memmove(name, end + 1, strlen(end + 1) + 1);
}

bool demangle(const char *symbol, char name[static SYMBOL_NAME_MAX])
{
	if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R') ||
	    strnlen(symbol, SYMBOL_NAME_MAX) == SYMBOL_NAME_MAX ||
	    may_bind_too_many_lifetimes(symbol))
		return false;
	// Rust first, as its older names are also valid C++. libiberty's limit for C++ refuses any
	// symbol over 1024 bytes; at our own limit it takes under 2 MB of stack.
	if (!run(rust_demangle_callback, 0, symbol, name) &&
	    !run(cplus_demangle_v3_callback, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, symbol, name))
		return false;
	remove_abi_tags(name);
	return name[0];
}

static void remove_suffixes(char *name)
{
	static const char *const words[] = { "cold",      "part",       "isra",
					     "constprop", "lto_priv",   "llvm",
					     "__uniq",    "localalias", "specialized" };

	for (char *dot = name; *dot && (dot = strchr(dot + 1, '.'));) {
		size_t length = strcspn(dot + 1, ".");

		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			if (strlen(words[i]) == length && !strncmp(dot + 1, words[i], length))
				*dot = '\0';
	}
}

void readable_name(const char *symbol, char name[static SYMBOL_NAME_MAX])
{
	char plain[SYMBOL_NAME_MAX];

	snprintf(plain, sizeof(plain), "%s", symbol);
	remove_suffixes(plain);
	// Rust's older names have dots of their own, so the whole symbol gets a try too.
	if (!demangle(plain, name) && !demangle(symbol, name))
		memcpy(name, plain, strlen(plain) + 1);
}
