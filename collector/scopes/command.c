#include "collector/scopes/command.h"

#include "collector/scopes/exec_stop.h"
#include "common/base/memory.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILD_STACK_SIZE (128u << 10) // And execvpe() may put a copy of the arguments there.

// What our own process was started with and has changed, and a command is to have.
static struct rlimit descriptor_limit;
static bool ignored_children;

struct child {
	const struct launch *launch;
	char *const *environment;
	int channel[2]; // Ours, and the child's.
};

// What the child answers if it cannot become the command.
struct refusal {
	int code;
	bool is_of_folder;
};

void command_raise_descriptor_limit(void)
{
	if (!getrlimit(RLIMIT_NOFILE, &descriptor_limit))
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){ descriptor_limit.rlim_max, descriptor_limit.rlim_max });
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

static void take_streams(const int *streams)
{
	int copies[3];

	// One of them may lie where another is to go.
	for (int i = 0; i < 3; i++)
		copies[i] = streams[i] ? fcntl(streams[i], F_DUPFD_CLOEXEC, 3) : -1;
	for (int i = 0; i < 3; i++)
		if (copies[i] >= 0)
			dup2(copies[i], i);
}

// Reads a byte to go ahead, and answers only if it fails. It shares our memory, errno included, so
// it makes bare system calls until we are waiting for it.
static int run_child(void *argument)
{
	const struct child *child = argument;
	const struct launch *launch = child->launch;
	struct refusal refusal = { 0 };
	char go;

	syscall(SYS_close, child->channel[0]);
	if (syscall(SYS_read, child->channel[1], &go, 1) != 1)
		return 127;
	if (launch->has_own_group)
		setpgid(0, 0);
	take_streams(launch->streams);
	setrlimit(RLIMIT_NOFILE, &descriptor_limit);
	if (ignored_children)
		signal(SIGCHLD, SIG_IGN);
	sigprocmask(SIG_SETMASK, launch->mask, NULL);
	refusal.is_of_folder = launch->folder && chdir(launch->folder);
	if (!refusal.is_of_folder)
		execute(launch->arguments, child->environment);
	refusal.code = errno;
	syscall(SYS_write, child->channel[1], &refusal, sizeof(refusal));
	return 127;
}

static int explain_refusal(const char *command, int code, struct error *error)
{
	if (code == ENOEXEC)
		return fail(
			error, code,
			"cannot run '%s': it is damaged, or for another kind of machine; build it again",
			command);
	if (code == ENOENT && strchr(command, ' '))
		return fail(
			error, code,
			"cannot run '%.*s …': no such program; give a command's words apart, without quotes around them all, or after 'sh -c'",
			(int)strcspn(command, " "), command); // The rest may hold a secret.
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

// Zero, or the errno that exec would give.
static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status) || access(path, X_OK))
		return errno;
	return S_ISREG(status.st_mode) ? 0 : EACCES;
}

int command_open_stream(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC, 0600);

	return fd ?: fcntl(fd, F_DUPFD_CLOEXEC, 3);
}

int collector_check_command(const char *command, struct error *error)
{
	bool is_path = !*command || strchr(command, '/');
	char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin"), *rest = folders;
	int code = is_path ? check_program(command) : ENOENT;

	for (char *folder; !is_path && code && (folder = strsep(&rest, ":"));) {
		char *path = xasprintf("%s/%s", *folder ? folder : ".", command);
		int found = check_program(path);

		code = !found || found == EACCES ? found : code;
		free(path);
	}
	free(folders);
	return code ? explain_refusal(command, code, error) : 0;
}

static int release_child(int channel, int pid, const struct launch *launch,
			 struct child_watchers watchers, bool *exec_failed, struct error *error)
{
	const char *command = launch->arguments[0];
	struct refusal refusal;
	int err = watchers.after_exec ? exec_stop_request(pid, error) : 0;

	if (err || send(channel, "", 1, MSG_NOSIGNAL) != 1)
		return err;
	if (watchers.after_exec && exec_stop_await(pid)) {
		err = exec_stop_check(pid, error)
			      ?: watchers.after_exec(watchers.context, pid, error);
		exec_stop_end(pid, !err);
		return err;
	}
	if (read(channel, &refusal, sizeof(refusal)) <= 0)
		return 0;
	int code = refusal.code;

	*exec_failed = true;
	if (refusal.is_of_folder)
		return fail(error, code, "cannot run '%s' in the folder '%s': %s", command,
			    launch->folder, strerror(code));
	return explain_refusal(command, code, error);
}

int command_start(const struct launch *launch, char *const *environment,
		  struct child_watchers watchers, bool *exec_failed, struct error *error)
{
	struct child child = { .launch = launch, .environment = environment };
	size_t stack_size = CHILD_STACK_SIZE;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, child.channel))
		return fail(error, errno, "cannot start the command: %s", strerror(errno));
	// Orphans stay our descendants: Yama then lets us see where they wait, and we get their
	// accounts.
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	// If we were started with this ignored, the kernel would throw the exit status away.
	ignored_children |= signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	for (char *const *word = launch->arguments + 1; *word; word++)
		stack_size += 2 * sizeof(*word);
	char *stack = xreallocarray(NULL, stack_size, 1);
	// Not fork(): copying our page tables would take longer than a short test does.
	int pid = clone(run_child, stack + stack_size, CLONE_VM | SIGCHLD, &child);
	int err = pid > 0 ? 0
			  : fail(error, errno, "cannot start the command: %s; check 'ulimit -u'",
				 strerror(errno));

	close(child.channel[1]);
	err = err ?: watchers.before_exec(watchers.context, pid, error);
	err = err ?: release_child(child.channel[0], pid, launch, watchers, exec_failed, error);
	close(child.channel[0]);
	if (err && pid > 0)
		waitpid(pid, NULL, 0);
	free(stack);
	return err ?: pid;
}
