#include "tools/viewer/browser.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

bool browser_open(const char *path)
{
	bool has_desktop = setting("DISPLAY") || setting("WAYLAND_DISPLAY");
	const char *program = setting("BROWSER") ?: has_desktop ? "xdg-open" : NULL;
	char *absolute = program ? realpath(path, NULL) : NULL; // So never taken for an option.
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pid_t pid;

	if (!absolute)
		return false;
	// The browser outlives the command: it must hold neither the terminal nor a pipe.
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
	int err = posix_spawnp(&pid, program, &actions, &attributes,
			       (char *[]){ (char *)program, absolute, NULL }, environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	free(absolute);
	return !err;
}
