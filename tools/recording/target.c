#include "tools/recording/target.h"

#include "tools/cli/units.h"

#include <limits.h>

int parse_target(const struct command *command, const char *text)
{
	struct error error;
	uint64_t pid;

	if (parse_count(text, &pid, &error) || !pid || pid > INT_MAX)
		cli_usage_error(command, "'%s' is not a process id; 'pgrep NAME' finds one", text);
	return (int)pid;
}
