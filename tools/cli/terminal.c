#include "tools/cli/terminal.h"

#include "common/base/text.h"
#include "tools/cli/options.h"
#include "tools/cli/url_secrets.h"

#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#define ELLIPSIS "..."

static bool is_terminal(FILE *out)
{
	static enum {
		UNKNOWN,
		NO,
		YES
	} known[STDERR_FILENO + 1];
	int descriptor = fileno(out);

	if (descriptor < 0 || descriptor > STDERR_FILENO)
		return false;
	if (known[descriptor] == UNKNOWN)
		known[descriptor] = isatty(descriptor) ? YES : NO;
	return known[descriptor] == YES;
}

const char *style(FILE *out, enum style which)
{
	static const char *const sequences[] = {
		[PLAIN] = "\033[0m", [BOLD] = "\033[1m",    [DIM] = "\033[2m",
		[RED] = "\033[31m",  [YELLOW] = "\033[33m", [CYAN] = "\033[36m",
	};

	if (!is_terminal(out) || *(getenv("NO_COLOR") ?: "") ||
	    !strcmp(getenv("TERM") ?: "dumb", "dumb"))
		return "";
	return sequences[which];
}

size_t terminal_width(FILE *out)
{
	struct winsize size;

	if (!is_terminal(out))
		return SIZE_MAX;
	return ioctl(fileno(out), TIOCGWINSZ, &size) || !size.ws_col ? 80 : size.ws_col;
}

bool terminal_has_unicode(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *locale = getenv(variables[i]);

		if (locale && *locale)
			return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
	}
	return false;
}

bool is_unsafe_on_terminal(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character < 0xa0) || character == 0x61c ||
	       character == 0x200e || character == 0x200f ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

// ringside runs in the C locale, where wcwidth() knows only ASCII.
static size_t character_width(uint32_t character)
{
	static locale_t unicode;

	if (character < 0x80)
		return 1;
	if (!unicode)
		unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) ?: LC_GLOBAL_LOCALE;
	locale_t before = uselocale(unicode);
	int width = wcwidth((wchar_t)character);

	uselocale(before);
	return width < 0 ? 1 : (size_t)width;
}

// Prints the characters that fit in `width`, or only measures them.
static size_t put_characters(FILE *out, const char *text, size_t width)
{
	size_t used = 0;

	for (const char *end = text + strlen(text); text < end;) {
		uint32_t character = utf8_next(&text, end);
		char shown[16];
		size_t columns;

		if (is_unsafe_on_terminal(character)) {
			columns = (size_t)snprintf(shown, sizeof(shown),
						   character < 0x100 ? "\\x%02x" : "\\u%04x",
						   character);
		} else {
			*utf8_put(shown, character) = '\0';
			columns = character_width(character);
		}
		if (columns > width - used)
			break;
		used += columns;
		if (out)
			fputs_unlocked(shown, out);
	}
	return used;
}

size_t print_safely(FILE *out, const char *text)
{
	return put_characters(out, text, SIZE_MAX);
}

size_t print_fitted(FILE *out, const char *text, size_t width)
{
	if (width == SIZE_MAX || width <= strlen(ELLIPSIS) || print_safely(NULL, text) <= width)
		return put_characters(out, text, width);
	size_t used = put_characters(out, text, width - strlen(ELLIPSIS));

	return used + print_safely(out, ELLIPSIS);
}

char *fitted_text(const char *text, size_t width)
{
	char *fitted = NULL;
	size_t size;
	FILE *memory = open_memstream(&fitted, &size);

	if (memory) {
		print_fitted(memory, text, width);
		fclose(memory);
	}
	return fitted ?: xstrdup("?");
}

static bool has_status;

void show_status(const char *line)
{
	if (!is_terminal(stderr) || !strcmp(getenv("TERM") ?: "dumb", "dumb"))
		return;
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	if (foreground >= 0 && foreground != getpgrp())
		return;
	fprintf(stderr, "\r%.*s\033[K", (int)terminal_width(stderr) - 1, line);
	has_status = true;
}

void hide_status(void)
{
	if (!has_status)
		return;
	fputs("\r\033[K", stderr);
	has_status = false;
}

// In one write, since the profiled program shares standard error.
__attribute__((format(printf, 3, 0))) static void
print_message(enum style colour, const char *prefix, const char *format, va_list arguments)
{
	char text[4096], *line = NULL;
	size_t size;
	FILE *memory = open_memstream(&line, &size), *out = memory ?: stderr;

	hide_status();
	vsnprintf(text, sizeof(text), format, arguments);
	char *shown = hide_url_secrets(text);

	fprintf(out, "%s%s%s ", style(stderr, colour), prefix, style(stderr, PLAIN));
	print_safely(out, shown);
	free(shown);
	fputc('\n', out);
	if (memory && !fclose(memory))
		fputs(line, stderr);
	free(line);
}

void print_error(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_message(RED, "ringside:", format, arguments);
	va_end(arguments);
}

void print_warning(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_message(YELLOW, "ringside: warning:", format, arguments);
	va_end(arguments);
}

void print_notice(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_message(PLAIN, "ringside:", format, arguments);
	va_end(arguments);
}

int finish_output(int status)
{
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	print_error("cannot write to standard output: %s", strerror(errno));
	return EXIT_TROUBLE;
}
