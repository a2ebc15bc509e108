// Starting another program. It gets the preload only if it can load it, and inherits the mask and
// the action that this program believes it has. This may run in a vfork child.
#include "agent/base/next.h"
#include "agent/sampler/trigger.h"
#include "agent/signals/actions.h"
#include "agent/signals/masks.h"
#include "common/wire/preload.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>

#define PRELOAD "LD_PRELOAD="
#define STACK_WORDS_MAX 512

struct launch {
	enum {
		EXEC_PATH,
		EXEC_SEARCH,
		EXEC_AT,
		SPAWN_PATH,
		SPAWN_SEARCH
	} how;
	const char *path;
	char *const *arguments;
	int directory, flags;
	pid_t *child;
	const posix_spawn_file_actions_t *file_actions;
	const posix_spawnattr_t *attributes;
};

static bool has_prefix(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static bool suits_descriptor(int fd)
{
	char path[] = "/proc/self/fd/\0\0\0\0\0\0\0\0\0\0", *end = path + strlen(path);

	for (int rest = fd; rest > 9; rest /= 10)
		end++;
	for (; end[0] != '/'; fd /= 10)
		*end-- = (char)('0' + fd % 10);
	return preload_suits_file(AT_FDCWD, path);
}

static bool must_drop_preload(const char *list, const struct launch *launch)
{
	size_t length;
	const char *entry = preload_find_agent(list, &length);

	if (!entry)
		return false;
	if (agent.is_confined || length >= PATH_MAX || agent_syscall(SYS_getpid) < 0)
		return true;
	char agent_path[length + 1];

	// After chroot() or setuid() the agent's file may be out of reach.
	*(char *)mempcpy(agent_path, entry, length) = '\0';
	if (raw_syscall(SYS_faccessat, AT_FDCWD, agent_path, R_OK))
		return true;
	if (launch->how == EXEC_SEARCH || launch->how == SPAWN_SEARCH)
		return !preload_suits_command(launch->path, getenv("PATH"));
	if (launch->how != EXEC_AT)
		return !preload_suits_file(AT_FDCWD, launch->path);
	return *launch->path ? !preload_suits_file(launch->directory, launch->path)
			     : !suits_descriptor(launch->directory);
}

static int call_next(const struct launch *launch, char *const *environment)
{
	switch (launch->how) {
	case EXEC_PATH:
		return next()->execve(launch->path, launch->arguments, environment);
	case EXEC_SEARCH:
		return next()->execvpe(launch->path, launch->arguments, environment);
	case EXEC_AT:
		return (int)with_errno(raw_syscall(SYS_execveat, launch->directory, launch->path,
						   launch->arguments, environment, launch->flags));
	default:
		return (launch->how == SPAWN_PATH ? next()->posix_spawn : next()->posix_spawnp)(
			launch->child, launch->path, launch->file_actions, launch->attributes,
			launch->arguments, environment);
	}
}

static int launch_with_program_signals(const struct launch *launch, char *const *environment)
{
	if (!agent.takes_signal || !agent_may_call(SYS_rt_sigprocmask) ||
	    !agent_may_call(SYS_rt_sigaction))
		return call_next(launch, environment);
	uint64_t real = masks_real(SIG_BLOCK, 0), believed = masks_to_program(real);
	bool is_spawn = launch->how >= SPAWN_PATH, is_exec = !is_spawn && agent_owns_process();
	bool ignores = actions_program_ignores();
	// A sample that waited behind the mask would reach the next program.
	bool holds = is_exec && (real | believed) & SAMPLE_BIT;

	if (holds)
		trigger_hold();
	if (real != believed)
		masks_real(SIG_SETMASK, believed);
	if (ignores)
		actions_ignore(true);
	int result = call_next(launch, environment);

	if (ignores)
		actions_ignore(false);
	if (real != believed)
		masks_real(SIG_SETMASK, real);
	if (holds)
		trigger_release();
	return result;
}

static int launch_without_preload(const struct launch *launch, char *const *environment,
				  size_t count, const char *preload)
{
	size_t words = count + 2 + strlen(preload) / sizeof(char *), size = words * sizeof(char *);
	bool fits = words <= STACK_WORDS_MAX || !agent_may_call(SYS_mmap);
	char *on_stack[fits ? words : 1];
	long mapped = fits ? -1
			   : agent_syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
					   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (!fits && mapped < 0)
		return launch_with_program_signals(launch, environment);
	char **copy = fits ? on_stack : (char **)mapped, **end = copy;
	char *others = memcpy(copy + count + 1, preload, strlen(preload) + 1);

	preload_remove_agent(others + strlen(PRELOAD));
	for (char *const *variable = environment; *variable; variable++) {
		if (*variable == preload && others[strlen(PRELOAD)])
			*end++ = others;
		else if (*variable != preload &&
			 !has_prefix(*variable, AGENT_SETTINGS_VARIABLE "="))
			*end++ = *variable;
	}
	*end = NULL;
	int result = launch_with_program_signals(launch, copy);

	if (!fits)
		agent_syscall(SYS_munmap, mapped, size);
	return result;
}

static int start_program(const struct launch *launch, char *const *environment)
{
	const char *preload = NULL;
	size_t count = 0;

	for (; environment && environment[count]; count++)
		if (has_prefix(environment[count], PRELOAD))
			preload = environment[count]; // The loader also takes the last.
	if (preload && must_drop_preload(preload + strlen(PRELOAD), launch))
		return launch_without_preload(launch, environment, count, preload);
	return launch_with_program_signals(launch, environment);
}

INTERPOSED int execve(const char *path, char *const arguments[], char *const environment[])
{
	return start_program(&(struct launch){ .how = EXEC_PATH, path, arguments }, environment);
}

INTERPOSED int execvpe(const char *file, char *const arguments[], char *const environment[])
{
	return start_program(&(struct launch){ .how = EXEC_SEARCH, file, arguments }, environment);
}

INTERPOSED int execveat(int directory, const char *path, char *const arguments[],
			char *const environment[], int flags)
{
	return start_program(&(struct launch){ .how = EXEC_AT, path, arguments, directory, flags },
			     environment);
}

INTERPOSED int fexecve(int fd, char *const arguments[], char *const environment[])
{
	return fd < 0 ? (int)with_errno(-EINVAL)
		      : execveat(fd, "", arguments, environment, AT_EMPTY_PATH);
}

INTERPOSED int execv(const char *path, char *const arguments[])
{
	return execve(path, arguments, environ);
}

INTERPOSED int execvp(const char *file, char *const arguments[])
{
	return execvpe(file, arguments, environ);
}

static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list rest,
		     bool has_environment)
{
	va_list counting;
	size_t count = 1;

	va_copy(counting, rest);
	for (const char *argument = first; argument; argument = va_arg(counting, const char *))
		count++;
	va_end(counting);
	char *arguments[count];

	arguments[0] = (char *)first;
	for (size_t i = 1; i < count; i++)
		arguments[i] = va_arg(rest, char *);
	return exec(path, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, exec, has_environment)                                                     \
	INTERPOSED int name(const char *path, const char *first, ...)                              \
	{                                                                                          \
		va_list rest;                                                                      \
		va_start(rest, first);                                                             \
		int result = exec_list(exec, path, first, rest, has_environment);                  \
		va_end(rest);                                                                      \
		return result;                                                                     \
	}

EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)

#define SPAWN(name, kind)                                                                          \
	INTERPOSED int name(pid_t *child, const char *path,                                        \
			    const posix_spawn_file_actions_t *actions,                             \
			    const posix_spawnattr_t *attributes, char *const arguments[],          \
			    char *const environment[])                                             \
	{                                                                                          \
		struct launch launch = {                                                           \
			kind, path, arguments, 0, 0, child, actions, attributes                    \
		};                                                                                 \
		return start_program(&launch, environment);                                        \
	}

SPAWN(posix_spawn, SPAWN_PATH)
SPAWN(posix_spawnp, SPAWN_SEARCH)

// libc starts the shell by a route that we cannot interpose on, with the environment as it is.
static void prepare_for_shell(void)
{
	char *list = getenv("LD_PRELOAD");

	if (list &&
	    must_drop_preload(list, &(struct launch){ .how = EXEC_PATH, .path = "/bin/sh" }))
		preload_remove_agent(list);
}

INTERPOSED int system(const char *command)
{
	prepare_for_shell();
	return next()->system(command); // NOLINT(cert-env33-c)
}

INTERPOSED FILE *popen(const char *command, const char *mode)
{
	prepare_for_shell();
	return next()->popen(command, mode); // NOLINT(cert-env33-c)
}
