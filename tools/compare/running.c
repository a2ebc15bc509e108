#include "tools/compare/running.h"

#include "tools/cli/command_line.h"
#include "tools/cli/terminal.h"
#include "tools/cli/units.h"
#include "tools/compare/instructions.h"
#include "tools/compare/words.h"
#include "tools/recording/recording.h"
#include "tools/results/folder.h"
#include "tools/results/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUTPUT_SHOWN 2000 // Bytes.

struct side_files {
	char *results, *journal, *output;
	arguments command; // Or the suite's.
};

struct running {
	const struct compare_settings *settings;
	char *folder;
	struct side_files sides[SIDE_COUNT];
	sigset_t signals, original_mask;
	bool is_interrupted;

	// For commands.
	struct recording_settings recording_settings;
	struct recording recording;
	bool is_recording;
	struct instructions instructions;
};

static const char *const side_names[] = { "old", "new" };

static int read_recording_options(struct running *running, struct error *error)
{
	arguments words = recording_arguments(running->settings);
	int err = 0;

	running->recording_settings = recording_defaults;
	running->recording_settings.has_own_outputs = running->recording_settings.quiet = true;
	for (char **word = words.items; !err && *word; word += 2) {
		const struct cli_option *option = recording_options;
		struct error reason;

		while (strcmp(option->name, *word + 2) != 0)
			option++;
		if (option->parse(word[1], (char *)&running->recording_settings + option->offset,
				  &reason))
			err = fail(error, EINVAL, "%s: %s", *word, reason.text);
	}
	arguments_free(&words);
	return err;
}

static int make_folder(struct running *running, struct error *error)
{
	const struct compare_settings *settings = running->settings;
	int err = scratch_create("ringside-compare", &running->folder, error);
	const char *folder = running->folder;

	if (err)
		return fail(error, -err, "%s; set TMPDIR to another", error->text);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct side_files *files = &running->sides[side];
		bool is_command = settings->kind == OPERANDS_COMMANDS;

		files->results = xasprintf("%s/%s%s", folder, side_names[side],
					   is_command ? PROFILE_ENDING : "");
		files->journal = xasprintf("%s/%s" JOURNAL_ENDING, folder, side_names[side]);
		files->output = xasprintf("%s/%s" OUTPUT_ENDING, folder, side_names[side]);
		files->command = is_command ? command_arguments(settings, side)
					    : suite_arguments(settings, side, files->results);
	}
	return 0;
}

static void block_signals(struct running *running)
{
	static const int stopping[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action;

	sigemptyset(&running->signals);
	sigaddset(&running->signals, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(stopping); i++)
		if (!sigaction(stopping[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&running->signals, stopping[i]);
	sigprocmask(SIG_BLOCK, &running->signals, &running->original_mask);
	signal(SIGCHLD, SIG_DFL); // If it is ignored, the kernel throws exit statuses away.
}

static int start_recording(struct running *running, struct error *error)
{
	const char *type = running->settings->type;
	int err = recording_start(&running->recording, &running->recording_settings, "",
				  &running->signals, error);

	running->is_recording = !err;
	if (err || (type && strcmp(type, INSTRUCTIONS) != 0))
		return err;
	err = instructions_open(&running->instructions);
	if (err && type)
		return fail(
			error, -err,
			"instructions cannot be counted here (%s), as in most virtual machines; leave --type out to go by CPU time",
			strerror(-err));
	return 0;
}

int running_create(const struct compare_settings *settings, struct running **ret,
		   struct error *error)
{
	struct running *running = xcalloc(1, sizeof(*running));

	*running = (struct running){ .settings = settings, .instructions = NO_INSTRUCTIONS };
	block_signals(running);
	int err = read_recording_options(running, error) ?: make_folder(running, error);

	if (!err && settings->kind == OPERANDS_COMMANDS)
		err = start_recording(running, error);
	if (err) {
		running_destroy(running);
		return err;
	}
	*ret = running;
	return 0;
}

void running_destroy(struct running *running)
{
	if (!running)
		return;
	if (running->is_recording)
		recording_abandon(&running->recording);
	instructions_close(&running->instructions);
	if (running->folder)
		scratch_remove(running->folder);
	for (struct side_files *files = running->sides; files < running->sides + SIDE_COUNT;
	     files++) {
		free(files->results);
		free(files->journal);
		free(files->output);
		arguments_free(&files->command);
	}
	free(running->folder);
	free(running);
}

bool running_counts_instructions(const struct running *running)
{
	return running->instructions.counter >= 0;
}

static struct formatted describe_ending(int status)
{
	struct formatted text;

	if (WIFEXITED(status))
		snprintf(text.text, sizeof(text.text), "ended with status %d", WEXITSTATUS(status));
	else
		snprintf(text.text, sizeof(text.text), "was ended by SIG%s",
			 sigabbrev_np(WTERMSIG(status)) ?: "RT");
	return text;
}

// For what is not recorded here. It has a group of its own, and gets our signals from us alone.
static int run_plainly(struct running *running, char *const *words, const int *streams, int *status,
		       struct error *error)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int pid;

	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < 3; i++)
		posix_spawn_file_actions_adddup2(&actions, streams[i], i);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &running->original_mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
	int code = posix_spawnp(&pid, words[0], &actions, &attributes, words, environ);

	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	if (code)
		return fail(error, code, "cannot run %s: %s", words[0], strerror(code));
	while (!waitpid(pid, status, WNOHANG)) {
		int signal = sigwaitinfo(&running->signals, NULL);

		if (signal < 0 || signal == SIGCHLD)
			continue;
		kill(-pid, running->is_interrupted ? SIGKILL : SIGTERM);
		running->is_interrupted = true;
	}
	return running->is_interrupted ? -EINTR : 0;
}

static void step(struct running *running, int64_t deadline)
{
	struct signalfd_siginfo signal;

	recording_step(&running->recording, deadline);
	if (recording_take_signal(&running->recording, &signal) && signal.ssi_signo != SIGCHLD)
		running->is_interrupted = true;
}

static bool has_ended(int pid)
{
	siginfo_t child = { 0 };

	return waitid(P_PID, (id_t)pid, &child, WEXITED | WNOHANG | WNOWAIT) || child.si_pid;
}

// What is left of its group would disturb the next run. Returns the CPU time of them all.
static int64_t end_group(int leader, int *status)
{
	struct rusage usage;
	int64_t cpu = 0;

	kill(-leader, SIGKILL); // Until we reap the leader, the id can be nobody else's.
	kill(leader, SIGKILL);
	for (int which = leader; wait4(which, which > 0 ? status : NULL, 0, &usage) > 0;
	     which = -leader)
		cpu += rusage_cpu_time(&usage);
	// Daemons that have ended since, which are no part of any run.
	while (waitpid(-1, NULL, WNOHANG) > 0)
		;
	return cpu;
}

// Naming the samples must not compete with the next run either.
static int await_profile(struct running *running, struct error *error)
{
	for (struct disk_event event; !running->is_interrupted;) {
		if (!disk_take_event(running->recording.disk, &event)) {
			step(running, clock_now() + MILLISECOND / 2);
			continue;
		}
		int err = event.kind == DISK_EVENT_WARNING ? fail(error, EIO, "%s", event.text) : 0;

		free(event.text);
		if (err || event.kind == DISK_EVENT_FINISHED)
			return err;
	}
	return -EINTR;
}

static struct output *open_output(struct running *running, const struct side_files *files)
{
	char *line = command_line_from(files->command.items, false);
	struct destination destination = {
		.profile = recording_new_profile(&running->recording_settings, line),
		.file = disk_add_file(running->recording.disk, files->journal, files->results),
	};

	free(line);
	return collector_open(running->recording.collector, &destination);
}

static int run_command(struct running *running, enum side side, const int *streams,
		       struct run_result *result, struct error *error)
{
	struct collector *collector = running->recording.collector;
	struct output *output = open_output(running, &running->sides[side]);
	struct launch launch = { .arguments = running->sides[side].command.items,
				 .mask = &running->original_mask,
				 .streams = { streams[0], streams[1], streams[2] },
				 .has_own_group = true };
	int64_t limit = running->settings->timeout,
		counted = instructions_read(&running->instructions);
	int64_t start = clock_now();
	int64_t deadline = limit && limit < INT64_MAX - start ? start + limit : INT64_MAX;
	bool exec_failed;
	int pid, status = 0;
	int err = collector_launch(collector, output, &launch, &pid, &exec_failed, error);

	if (err) {
		collector_close(collector, output, 0);
		return err;
	}
	while (!has_ended(pid) && !running->is_interrupted && clock_now() < deadline)
		step(running, deadline);
	bool is_late = !has_ended(pid);

	result->wall = clock_now() - start;
	result->cpu = end_group(pid, &status);
	result->instructions = instructions_read(&running->instructions);
	result->instructions -= result->instructions < 0 ? 0 : counted;
	result->has_failed = status;
	collector_close(collector, output, result->cpu);
	if (is_late)
		fail(error, 0, "the %s command was still running after %s", side_names[side],
		     format_duration(limit).text);
	else if (status)
		fail(error, 0, "the %s command %s", side_names[side], describe_ending(status).text);
	return await_profile(running, error);
}

static int run_suite(struct running *running, enum side side, const int *streams,
		     struct error *error)
{
	int status = 0;
	int err = run_plainly(running, running->sides[side].command.items, streams, &status, error);

	// With 1 a test has failed, which its results tell.
	if (err || (WIFEXITED(status) && WEXITSTATUS(status) <= 1))
		return err;
	running_show_output(running, side);
	return fail(error, EIO, "the %s suite could not be run to its end", side_names[side]);
}

static int prepare(struct running *running, enum side side, const int *streams, struct error *error)
{
	arguments words = shell_arguments(running->settings->prepare);
	int status = 0, err = run_plainly(running, words.items, streams, &status, error);

	arguments_free(&words);
	if (err || !status)
		return err;
	running_show_output(running, side);
	return fail(error, EIO, "the command of --prepare %s", describe_ending(status).text);
}

int running_run(struct running *running, enum side side, struct run_result *result,
		struct error *error)
{
	const struct side_files *files = &running->sides[side];
	int input = command_open_stream("/dev/null", O_RDONLY);
	int output = command_open_stream(files->output, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
	const int streams[] = { input, output, output };
	int err = input < 0 || output < 0
			  ? fail(error, errno, "cannot open %s: %s",
				 output < 0 ? files->output : "/dev/null", strerror(errno))
			  : 0;

	*result = (struct run_result){ .path = files->results, .instructions = -1 };
	scratch_remove(files->results);
	if (!err && running->settings->prepare)
		err = prepare(running, side, streams, error);
	if (!err)
		err = running->is_recording ? run_command(running, side, streams, result, error)
					    : run_suite(running, side, streams, error);
	if (input >= 0)
		close(input);
	if (output >= 0)
		close(output);
	return err;
}

void running_show_output(const struct running *running, enum side side)
{
	int fd = open(running->sides[side].output, O_RDONLY | O_CLOEXEC);
	char text[OUTPUT_SHOWN + 1] = "", *rest = text;

	if (fd < 0)
		return;
	off_t start = lseek(fd, 0, SEEK_END) - OUTPUT_SHOWN;

	if (pread(fd, text, OUTPUT_SHOWN, MAX(start, 0)) > 0 && start > 0 && strchr(text, '\n'))
		strsep(&rest, "\n");
	close(fd);
	for (char *line; (line = strsep(&rest, "\n"));) {
		if (!*line)
			continue;
		fputs("  ", stderr);
		print_safely(stderr, line);
		fputc('\n', stderr);
	}
}
