#include "tools/recording/recording.h"

#include "tools/export/output_file.h"
#include "tools/recording/summary.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

char *recording_find_agent(void)
{
	static const char *const folders[] = { ".", "../lib/ringside" };
	char *self = realpath("/proc/self/exe", NULL), *found = NULL;
	const char *beside = self ? dirname(self) : NULL;

	for (size_t i = 0; beside && !found && i < ARRAY_SIZE(folders); i++) {
		char *path = xasprintf("%s/%s/" AGENT_FILE_NAME, beside, folders[i]);

		found = realpath(path, NULL);
		free(path);
	}
	free(self);
	return found;
}

// The journal is a readable profile at every moment, and is what remains if ringside is killed.
static int plan_journal(struct recording *recording, struct error *error)
{
	const char *output = recording->settings->output;
	struct output_file trial;

	if (!strcmp(output, "-"))
		return fail(error, EINVAL,
			    "a recording cannot go to standard output; give -o a file, "
			    "and then use 'ringside convert FILE -o -'");
	int err = exporter_find(NULL, output, &recording->exporter, error);

	if (!err)
		err = output_file_open(&trial, output, error);
	if (err)
		return err;
	bool is_plain_file = trial.temporary;

	output_file_discard(&trial);
	if (is_plain_file)
		recording->journal_path = xasprintf("%s.%d.part", output, getpid());
	return 0;
}

static void describe(struct profile *profile, const struct recording_settings *settings,
		     const char *command_line)
{
	struct utsname system;

	profile_set_fact(profile, "command", command_line);
	if (!uname(&system)) {
		profile_set_fact(profile, "host", system.nodename);
		profile_set_fact(profile, "kernel", system.release);
	}
	vec_each(pair, &settings->metadata) {
		char *key = xstrdup(*pair), *value = key;

		strsep(&value, "=");
		profile_set_metadata(profile, key, value);
		free(key);
	}
}

static int catch_signals(struct recording *recording, const sigset_t *signals, struct error *error)
{
	sigset_t blocked = *signals;

	// Writes that fail are errors to report, not reasons to die.
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &recording->original_mask);
	recording->signal_fd = signalfd(-1, signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (recording->signal_fd < 0)
		return fail(error, errno, "cannot wait for signals: %s; check 'ulimit -n'",
			    strerror(errno));
	return 0;
}

static void open_output(struct recording *recording)
{
	struct destination destination = { .profile = recording->profile, .is_borrowed = true };

	if (recording->journal_path)
		destination.file = disk_add_file(recording->disk, recording->journal_path, NULL);
	recording->output = collector_open(recording->collector, &destination);
}

int recording_start(struct recording *recording, const struct recording_settings *settings,
		    const char *command_line, const sigset_t *signals, struct error *error)
{
	*recording = (struct recording){ .settings = settings,
					 .agent_path = recording_find_agent(),
					 .signal_fd = -1,
					 .profile = profile_create() };
	int err = catch_signals(recording, signals, error);

	if (!err && !recording->agent_path && settings->engine != ENGINE_KERNEL)
		err = fail(error, ENOENT,
			   AGENT_FILE_NAME
			   " is neither beside ringside nor in "
			   "../lib/ringside; install ringside again, or use --engine kernel");
	if (!err)
		err = plan_journal(recording, error);
	struct collector_options options = { .cpu = settings->modes.cpu,
					     .wall = settings->modes.wall,
					     .hz = settings->hz,
					     .wall_hz = settings->wall_hz,
					     .engine = settings->engine,
					     .trigger = settings->trigger,
					     .agent_path = recording->agent_path };

	describe(recording->profile, settings, command_line);
	if (!err)
		err = disk_start(NULL, &recording->disk, error);
	if (!err)
		err = collector_create(&options, &recording->collector, error);
	if (!err)
		open_output(recording);
	progress_init(&recording->progress, !settings->quiet);
	if (err)
		recording_abandon(recording);
	return err;
}

void recording_step(struct recording *recording, int64_t deadline)
{
	int64_t draw_at = progress_update(&recording->progress, recording->collector);

	loop_watch(collector_loop(recording->collector), &recording->signalled,
		   recording->signal_fd);
	collector_step(recording->collector, draw_at < deadline ? draw_at : deadline);
}

bool recording_take_signal(struct recording *recording, struct signalfd_siginfo *signal)
{
	// One at a time: if there are more, the next step returns at once.
	return loop_take(&recording->signalled) &&
	       read(recording->signal_fd, signal, sizeof(*signal)) == sizeof(*signal);
}

static void stop_collector(struct recording *recording)
{
	progress_hide(&recording->progress);
	if (!recording->collector)
		return;
	collector_close(recording->collector, recording->output, recording->reaped_cpu);
	collector_finish(recording->collector);
	recording->collector = NULL;
	disk_stop(recording->disk);
}

int recording_finish(struct recording *recording, struct error *error)
{
	const struct recording_settings *settings = recording->settings;

	stop_collector(recording);
	// Names and command lines are nobody else's business.
	umask(077);
	int err = export_to_file(recording->exporter, recording->profile, settings->output, error);

	if (!err) {
		print_recording_warnings(recording->profile);
		if (!settings->quiet)
			print_recording_summary(recording->profile, settings->output);
	} else if (recording->journal_path && !access(recording->journal_path, F_OK)) {
		fail(error, -err, "%s; what was written while recording is in %s", error->text,
		     recording->journal_path);
		free(recording->journal_path);
		recording->journal_path = NULL;
	}
	recording_abandon(recording);
	return err;
}

void recording_abandon(struct recording *recording)
{
	stop_collector(recording);
	if (recording->journal_path)
		unlink(recording->journal_path);
	disk_destroy(recording->disk);
	if (recording->signal_fd >= 0)
		close(recording->signal_fd);
	profile_destroy(recording->profile);
	free(recording->journal_path);
	free(recording->agent_path);
}
