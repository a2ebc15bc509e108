#include "tools/suite/suite.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHELL_SIGNALLED 128

static bool has_match(const word_list *patterns, const char *text, size_t size)
{
	bool found = false;

	vec_each(pattern, patterns) {
		regmatch_t whole = { 0, (regoff_t)size };
		regex_t compiled;

		if (found || regcomp(&compiled, *pattern, REG_EXTENDED | REG_NOSUB))
			continue;
		found = !regexec(&compiled, text, 1, &whole, REG_STARTEND);
		regfree(&compiled);
	}
	return found;
}

static char *read_output(const struct suite *suite, const struct run *run, size_t *size)
{
	char *path = results_folder_path(&suite->folder, run->output_name, "");
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *text = fd < 0 ? NULL : read_to_end(fd, size);

	if (fd >= 0)
		close(fd);
	free(path);
	return text;
}

static void decide(struct run *run, enum status status, char *detail)
{
	run->status = status;
	run->detail = detail;
}

// Why it failed, from malloc, or NULL. An expected text overrules the exit status.
static char *find_fault(const struct test *test, int code, const char *output, size_t size)
{
	if (has_match(&test->fail_patterns, output, size))
		return xstrdup("its output matches a failure's pattern");
	if (!test->pass_patterns.count)
		return code ? xasprintf("exit status %d", code) : NULL;
	if (has_match(&test->pass_patterns, output, size))
		return NULL;
	return xstrdup("its output lacks the expected pattern");
}

static void judge_exit(struct run *run, int code, const char *output, size_t size)
{
	const struct test *test = run->test;

	if ((code && code == test->skip_status) || has_match(&test->skip_patterns, output, size)) {
		decide(run, STATUS_SKIPPED, xstrdup("it asked to be skipped"));
		return;
	}
	char *fault = find_fault(test, code, output, size);

	if (test->should_fail && !fault)
		decide(run, STATUS_FAILED, xstrdup("it passed, and was expected to fail"));
	else if (test->should_fail)
		free(fault);
	else if (fault)
		decide(run, STATUS_FAILED, fault);
}

// A list's shell outlives its command, and reports a crash as an exit status.
static int fatal_signal(const struct suite *suite, int wait_status)
{
	static const int crashes[] = { SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV };

	if (WIFSIGNALED(wait_status))
		return WTERMSIG(wait_status);
	for (size_t i = 0; suite->settings->list && i < ARRAY_SIZE(crashes); i++)
		if (WEXITSTATUS(wait_status) == SHELL_SIGNALLED + crashes[i])
			return crashes[i];
	return 0;
}

void verdict_reach(const struct suite *suite, struct run *run)
{
	const struct test *test = run->test;
	int signal = fatal_signal(suite, run->wait_status);
	char *output = NULL;
	size_t size = 0;

	if (!test)
		run->status = STATUS_UNKNOWN;
	else if (signal)
		decide(run, STATUS_CRASHED, xasprintf("signal %d (%s)", signal, strsignal(signal)));
	else if (test->pass_patterns.count + test->fail_patterns.count +
			 test->skip_patterns.count &&
		 !(output = read_output(suite, run, &size)))
		decide(run, STATUS_FAILED,
		       xstrdup("its output cannot be searched: it is gone, or over 64 MiB"));
	else
		judge_exit(run, WEXITSTATUS(run->wait_status), output, size);
	free(output);
}
