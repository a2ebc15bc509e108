// Starts the command. It waits between fork and exec until perf is watching it.
#include "collector/processes/binaries.h"
#include "collector/processes/lifecycle.h"
#include "collector/sampling/accounts.h"
#include "collector/sampling/engines.h"
#include "common/wire/preload.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="
#define SETTINGS AGENT_SETTINGS_VARIABLE "="

typedef VEC(char *) string_list;

// Ours comes last in LD_PRELOAD, so that the user's libraries keep their place. An agent that is
// there already belongs to a ringside that is recording us.
static string_list make_environment(const struct collector *collector, bool with_agent)
{
	const char *inherited = getenv("LD_PRELOAD");
	char *others = xstrdup(inherited ? inherited : "");
	string_list environment = { 0 };

	preload_remove_agent(others);
	for (char **variable = environ; *variable; variable++)
		if (strncmp(*variable, PRELOAD, strlen(PRELOAD)) != 0 &&
		    strncmp(*variable, SETTINGS, strlen(SETTINGS)) != 0)
			vec_push(&environment, xstrdup(*variable));
	if (with_agent) {
		char *settings = agents_settings_text(collector->agents);

		vec_push(&environment, xasprintf(SETTINGS "%s", settings));
		vec_push(&environment, xasprintf(PRELOAD "%s%s%s", others, *others ? ":" : "",
						 collector->options.agent_path));
		free(settings);
	} else if (*others) {
		vec_push(&environment, xasprintf(PRELOAD "%s", others));
	}
	vec_push(&environment, NULL);
	free(others);
	return environment;
}

// Why the command cannot have the agent, or NULL.
static const char *agent_obstacle(const struct collector *collector, const char *command)
{
	if (strpbrk(collector->options.agent_path, ": "))
		return "the agent's path has a space or a colon, which LD_PRELOAD cannot hold";
	if (!preload_suits_command(command, getenv("PATH")))
		return "the agent cannot be loaded into a static, Go, musl, 32-bit or sanitized program";
	return NULL;
}

static bool is_elf_file(const char *path)
{
	char magic[SELFMAG] = "";
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return read(fd, magic, SELFMAG) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
}

// execvpe() takes whatever the kernel refuses for a shell script, even a damaged program.
static void execute(char *const *arguments, char *const *environment)
{
	if (strchr(arguments[0], '/') && execve(arguments[0], arguments, environment) &&
	    errno == ENOEXEC && is_elf_file(arguments[0]))
		return;
	execvpe(arguments[0], arguments, environment);
}

// Reads a byte to go ahead, and answers only if exec fails.
static _Noreturn void run_child(const struct collector *collector, int channel,
				char *const *arguments, char *const *environment,
				const sigset_t *mask, sighandler_t on_child)
{
	char go;

	if (read(channel, &go, 1) == 1) {
		setrlimit(RLIMIT_NOFILE, &collector->descriptor_limit);
		signal(SIGCHLD, on_child);
		sigprocmask(SIG_SETMASK, mask, NULL);
		execute(arguments, environment);
		send(channel, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(127);
}

static int watch_child(struct collector *collector, int pid, const char *obstacle,
		       struct error *error)
{
	struct process *process = lifecycle_adopt(collector, pid, true);
	bool is_kernel = collector->options.engine == ENGINE_KERNEL;
	int err = 0;

	binaries_set_root(collector->binaries, pid);
	collector->engines.awaits_exec = true;
	collector->is_tracked = !engines_track(collector, pid, true);
	if (!is_kernel && !obstacle)
		engines_sample_system(collector, pid);
	else
		err = engines_use_kernel(collector, process, obstacle);
	process->is_our_child = collector->is_tracked;
	collector->engines.awaits_exec = false;
	if (err && is_kernel)
		return fail(error, -err,
			    "the kernel will not sample the command: %s; see 'ringside doctor'",
			    strerror(-err));
	return 0;
}

static int release_child(int channel, const char *command, bool *exec_failed, struct error *error)
{
	int code = 0;

	if (send(channel, "", 1, MSG_NOSIGNAL) != 1 || read(channel, &code, sizeof(code)) <= 0)
		return 0;
	*exec_failed = true;
	if (code == ENOEXEC)
		return fail(
			error, code,
			"cannot run '%s': it is damaged, or for another kind of machine; build it again",
			command);
	if (code == ENOENT)
		return fail(
			error, code, "cannot run '%s': %s", command,
			strchr(command, '/')
				? "no such file, or its interpreter is missing"
				: "no such command in PATH; for one in this folder, write ./ before it");
	return fail(error, code, "cannot run '%s': %s%s", command, strerror(code),
		    code == EACCES ? "; it must be a file with the execute permission (chmod +x)"
				   : "");
}

int collector_launch(struct collector *collector, char *const *arguments, const sigset_t *mask,
		     int *pid, bool *exec_failed, struct error *error)
{
	bool wants_agent = collector->options.engine != ENGINE_KERNEL;
	const char *obstacle = wants_agent ? agent_obstacle(collector, arguments[0]) : NULL;
	int channel[2], err = 0;

	*exec_failed = false;
	if (wants_agent)
		err = agents_create(collector->period, collector->engines.trigger,
				    collector->engines.perf_refusal, &collector->agents, error);
	if (err)
		return err;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel))
		return fail(error, errno, "cannot start the command: %s", strerror(errno));
	// Orphans stay our descendants: Yama then lets us see where they wait, and we get their
	// accounts.
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	collector->reaped_before = accounts_reaped_time();
	string_list environment = make_environment(collector, wants_agent && !obstacle);
	// If we were started with this ignored, the kernel would throw the exit status away.
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);

	*pid = fork();
	if (!*pid) {
		close(channel[0]);
		run_child(collector, channel[1], arguments, environment.items, mask, on_child);
	}
	if (*pid < 0)
		err = fail(error, errno, "cannot start the command: %s; check 'ulimit -u'",
			   strerror(errno));
	close(channel[1]);
	if (!err)
		err = watch_child(collector, *pid, obstacle, error);
	if (!err)
		err = release_child(channel[0], arguments[0], exec_failed, error);
	close(channel[0]);
	if (err && *pid > 0)
		waitpid(*pid, NULL, 0);
	vec_each(variable, &environment)
		free(*variable);
	vec_free(&environment);
	if (!err) {
		collector->launched.pid = *pid;
		snprintf(collector->launched.process_name, TASK_NAME_SIZE, "%s",
			 basename(arguments[0]));
	}
	return err;
}
