#include "tools/cli/quote.h"

#include "common/base/memory.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static void put_word(FILE *out, const char *word)
{
	bool is_plain = *word;

	for (const char *c = word; *c; c++)
		is_plain &= isalnum((unsigned char)*c) || strchr("%+,-./:=@_", *c);
	if (is_plain) {
		fputs(word, out);
		return;
	}
	fputc('\'', out);
	for (; *word; word++)
		fprintf(out, *word == '\'' ? "'\\%c'" : "%c", *word);
	fputc('\'', out);
}

char *quote_command(char *const *words)
{
	char *line = NULL;
	size_t size;
	FILE *out = open_memstream(&line, &size);

	for (char *const *word = words; out && *word; word++) {
		fputs(word == words ? "" : " ", out);
		put_word(out, *word);
	}
	if (out)
		fclose(out);
	return line ? line : xstrdup("");
}

char *quote_word(const char *word)
{
	return quote_command((char *[]){ (char *)word, NULL });
}
