#include "common/base/text.h"
#include "tools/suite/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static char *copy_trimmed(const char *start, const char *end)
{
	struct text_span text = text_trimmed((struct text_span){ start, end });

	return xasprintf("%.*s", (int)(text.end - text.start), text.start);
}

static void add_line(struct plan *plan, struct text_span line)
{
	const char *tab = memchr(line.start, '\t', (size_t)(line.end - line.start));
	char *name = copy_trimmed(line.start, tab ?: line.end);
	struct test *test = plan_add(plan, name);

	vec_push(&test->arguments, xstrdup("/bin/sh"));
	vec_push(&test->arguments, xstrdup("-c"));
	vec_push(&test->arguments, copy_trimmed(tab ?: line.start, line.end));
	vec_push(&test->arguments, NULL);
	free(name);
}

int plan_parse_list(struct plan *plan, const char *bytes, size_t size, struct error *error)
{
	char *converted = text_from_utf16(bytes, &size);
	const char *text = converted ?: bytes;
	struct text_span rest = { text, text + size }, line;
	int err = memchr(text, '\0', size)
			  ? fail(error, EINVAL, "it is not text; expected one command on each line")
			  : 0;

	while (!err && text_next_line(&rest, &line)) {
		line = text_trimmed(line);
		if (line.start < line.end && *line.start != '#')
			add_line(plan, line);
	}
	free(converted);
	if (!err && !plan->tests.count)
		return fail(
			error, EINVAL,
			"it lists no test; a line is a command, or a name, a tab and a command");
	return err;
}

int plan_read_list(struct plan *plan, const char *path, struct error *error)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	size_t size;
	char *bytes = fd < 0 ? NULL : read_to_end(fd, &size);
	int err = bytes ? plan_parse_list(plan, bytes, size, error)
			: fail(error, errno, "%s",
			       errno == EFBIG ? "a list may have at most 64 MiB" : strerror(errno));

	if (fd >= 0)
		close(fd);
	free(bytes);
	return err ? fail(error, -err, "%s: %s", path, error->text) : 0;
}
