#include "tools/recording/recording.h"

#include "tools/cli/terminal.h"
#include "tools/cli/units.h"
#include "tools/recording/summary.h"

#include <errno.h>
#include <libgen.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#define STATUS_GAP (250 * MILLISECOND)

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

static int plan_folder(const struct recording_settings *settings, struct folder **ret,
		       struct error *error)
{
	if (settings->output != recording_defaults.output)
		return fail(error, EINVAL,
			    "-o names one file and --dir a folder of many; give one or the other");
	return folder_create(settings->rotation.folder, settings->rotation.keep, ret, error);
}

static bool rotates(const struct recording *recording)
{
	return recording->settings->rotation.period;
}

struct profile *recording_new_profile(const struct recording_settings *settings,
				      const char *command_line)
{
	struct profile *profile = profile_create();
	struct utsname system;

	if (*command_line)
		profile_set_fact(profile, "command", command_line);
	if (settings->scope)
		profile_set_fact(profile, "scope", settings->scope);
	if (settings->keeps_arguments)
		profile_set_fact(profile, "arguments", "kept");
	if (!uname(&system)) {
		profile_set_fact(profile, "host", system.nodename);
		profile_set_fact(profile, "kernel", system.release);
		profile_set_fact(profile, "architecture", system.machine);
	}
	vec_each(pair, &settings->metadata) {
		char *key = xstrdup(*pair), *value = key;

		strsep(&value, "=");
		profile_set_metadata(profile, key, value);
		free(key);
	}
	return profile;
}

static struct profile *new_own_profile(const struct recording *recording)
{
	struct profile *profile =
		recording_new_profile(recording->settings, recording->command_line);

	identity_apply(&recording->identity, profile);
	return profile;
}

static int catch_signals(struct recording *recording, const sigset_t *signals, struct error *error)
{
	sigset_t wanted = *signals;

	if (rotates(recording)) {
		sigaddset(&wanted, SIGUSR1);
		sigaddset(&wanted, SIGUSR2);
	}
	if (recording->settings->is_live) {
		recording->takes_stops = !sigismember(signals, SIGTSTP);
		sigaddset(&wanted, SIGTSTP);
		sigaddset(&wanted, SIGQUIT);
	}
	sigset_t blocked = wanted;

	// Writes that fail are errors to report, not reasons to die.
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &recording->original_mask);
	recording->signal_fd = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
	if (recording->signal_fd < 0)
		return fail(error, errno, "cannot wait for signals: %s; check 'ulimit -n'",
			    strerror(errno));
	return 0;
}

static struct destination new_period(const struct recording *recording)
{
	return (struct destination){
		.profile = new_own_profile(recording),
		.file = disk_add_period(recording->disk),
		.observer = recording->live ? live_observe : NULL,
		.observer_context = recording->live,
	};
}

static void open_folder(struct recording *recording)
{
	const struct rotation_settings *settings = &recording->settings->rotation;
	struct destination first = { 0 };

	recording->rotation.is_paused = settings->start_paused;
	rotation_schedule(&recording->rotation, settings->period, clock_now());
	if (!settings->start_paused)
		first = new_period(recording);
	first.starts_at_once = true;
	recording->unstarted = first.file;
	recording->output = collector_open(recording->collector, first.file ? &first : NULL);
}

static void rotate(struct recording *recording)
{
	struct destination next = { 0 };

	rotation_schedule(&recording->rotation, recording->settings->rotation.period, clock_now());
	if (!recording->rotation.is_paused)
		next = new_period(recording);
	collector_rotate(recording->collector, recording->output, next.file ? &next : NULL,
			 recording->reaped_cpu);
}

static void open_file(struct recording *recording)
{
	recording->profile = new_own_profile(recording);
	struct destination destination = { .profile = recording->profile,
					   .is_borrowed = true,
					   .observer = recording->live ? live_observe : NULL,
					   .observer_context = recording->live };

	if (recording->place.journal_path)
		destination.file = disk_add_journal(recording->disk, recording->place.journal_path,
						    recording->place.spare_journal_path);
	recording->output = collector_open(recording->collector, &destination);
}

int recording_start(struct recording *recording, const struct recording_settings *settings,
		    const char *command_line, const sigset_t *signals, struct error *error)
{
	*recording = (struct recording){ .settings = settings,
					 .agent_path = recording_find_agent(),
					 .command_line = xstrdup(command_line),
					 .signal_fd = -1 };
	struct folder *folder = NULL;
	int err = rotation_check(&settings->rotation, error)
			  ?: catch_signals(recording, signals, error);

	if (!err && settings->is_live)
		err = live_create(settings->measures, &settings->events, &recording->live, error);
	if (!err)
		err = pushing_prepare(&recording->pushing, &settings->push,
				      settings->rotation.folder, error);
	if (!err && !settings->has_own_outputs)
		identity_find(&recording->identity, settings->pid ?: getpid(), command_line);
	if (!err && !settings->has_own_outputs)
		err = rotates(recording)
			      ? plan_folder(settings, &folder, error)
			      : output_place_plan(&recording->place, settings->output, error);
	struct collector_options options =
		recording_collector_options(settings, recording->agent_path);

	if (!err && options.follows_managed_objects && !options.alloc_interval)
		err = fail(error, EINVAL,
			   "--dotnet-live-heap needs the mode alloc; add --mode alloc");
	if (!err)
		err = disk_start(folder, &recording->disk, error);
	if (!err)
		err = collector_create(&options, &recording->collector, error);
	if (!err && rotates(recording))
		open_folder(recording);
	else if (!err && !settings->has_own_outputs)
		open_file(recording);
	progress_init(&recording->progress, !settings->quiet && !settings->is_live);
	if (err)
		recording_abandon(recording);
	return err;
}

static void show_table(struct recording *recording)
{
	struct progress *progress = &recording->progress;
	char status[200];

	loop_watch(collector_loop(recording->collector), &recording->quit,
		   live_quit_fd(recording->live));
	if (clock_now() < recording->status_at)
		return;
	recording->status_at = clock_now() + STATUS_GAP;
	if (recording->rotation.is_paused)
		snprintf(status, sizeof(status), "ringside: paused until the next SIGUSR2");
	else
		progress_describe(progress, recording->collector, status, sizeof(status));
	live_show(recording->live, status);
}

void recording_step(struct recording *recording, int64_t deadline)
{
	if (!recording->collector) {
		recording->signalled.is_done =
			poll(&(struct pollfd){ .fd = recording->signal_fd, .events = POLLIN }, 1,
			     -1) > 0;
		return;
	}
	int64_t draw_at = progress_update(&recording->progress, recording->collector);

	if (recording->live)
		show_table(recording);
	loop_watch(collector_loop(recording->collector), &recording->signalled,
		   recording->signal_fd);
	deadline = MIN(deadline, draw_at);
	if (!rotates(recording)) {
		collector_step(recording->collector, deadline);
		if (recording->place.journal_path)
			rotation_take_disk_events(&recording->rotation, recording->disk, NULL);
		return;
	}
	struct rotation *rotation = &recording->rotation;

	recording->unstarted = NULL;
	pushing_step(&recording->pushing);
	collector_step(recording->collector, MIN(deadline, rotation->due_at));
	rotation_take_disk_events(rotation, recording->disk, recording->pushing.spool);
	if (!rotation->is_paused &&
	    (clock_now() >= rotation->due_at || disk_wants_rotation(recording->disk)))
		rotate(recording);
}

void recording_suspend(struct recording *recording, int signal)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, signal);
	progress_hide(&recording->progress);
	live_settle(recording->live);
	raise(signal);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
	recording->status_at = 0;
}

bool recording_take_signal(struct recording *recording, struct signalfd_siginfo *signal)
{
	if (recording->collector && loop_take(&recording->quit)) {
		*signal = (struct signalfd_siginfo){ 0 };
		return true;
	}
	// One at a time: if there are more, the next step returns at once.
	if (!loop_take(&recording->signalled) ||
	    read(recording->signal_fd, signal, sizeof(*signal)) != sizeof(*signal))
		return false;
	if (recording->takes_stops && signal->ssi_signo == SIGTSTP) {
		recording_suspend(recording, SIGTSTP);
		return false;
	}
	if (!rotates(recording) || (signal->ssi_signo != SIGUSR1 && signal->ssi_signo != SIGUSR2))
		return true;
	if (!recording->collector) // It was meant for the rotation, and could kill the command.
		return false;
	recording->rotation.is_paused ^= signal->ssi_signo == SIGUSR2;
	rotate(recording);
	if (signal->ssi_signo == SIGUSR2 && !recording->settings->quiet)
		fputs(recording->rotation.is_paused ? "ringside: paused until the next SIGUSR2\n"
						    : "ringside: recording\n",
		      stderr);
	return false;
}

void recording_stop(struct recording *recording)
{
	progress_hide(&recording->progress);
	live_hide(recording->live);
	if (!recording->collector)
		return;
	if (recording->output)
		collector_close(recording->collector, recording->output, recording->reaped_cpu);
	recording->totals = collector_progress(recording->collector);
	collector_finish(recording->collector);
	recording->collector = NULL;
	disk_stop(recording->disk);
}

static void report_folder(struct recording *recording)
{
	const struct recording_settings *settings = recording->settings;
	uint64_t dropped = disk_dropped(recording->disk);

	rotation_take_disk_events(&recording->rotation, recording->disk, recording->pushing.spool);
	live_settle(recording->live);
	pushing_finish_folder(&recording->pushing, settings->rotation.folder, settings->quiet);
	if (dropped)
		print_warning("%s samples were dropped because %s could not be written",
			      format_count((int64_t)dropped).text, settings->rotation.folder);
	if (recording->totals.lost)
		print_warning("%s samples were lost before they could be written; 'ringside info' "
			      "says why",
			      format_count((int64_t)recording->totals.lost).text);
	if (!settings->quiet)
		print_rotation_summary(&recording->rotation, recording->totals.samples,
				       settings->rotation.folder);
}

int recording_write(struct recording *recording, struct error *error)
{
	const struct recording_settings *settings = recording->settings;

	recording->unstarted = NULL;
	recording_stop(recording);
	if (rotates(recording)) {
		report_folder(recording);
		return 0;
	}
	int err = output_place_save(&recording->place, recording->profile,
				    !disk_dropped(recording->disk), error);

	live_settle(recording->live); // Only now, so that the profile need not wait for a terminal.
	if (!err) {
		bool is_readable = exporter_is_readable(recording->place.exporter);

		print_recording_warnings(recording->profile);
		pushing_finish_profile(&recording->pushing, recording->profile, settings->output,
				       is_readable, settings->quiet);
		if (!settings->quiet)
			print_recording_summary(recording->profile, settings->output, is_readable);
	}
	// A command may go on for long.
	output_place_free(&recording->place);
	recording->place = (struct output_place){ 0 };
	profile_destroy(recording->profile);
	recording->profile = NULL;
	return err;
}

int recording_finish(struct recording *recording, struct error *error)
{
	int err = recording_write(recording, error);

	recording_abandon(recording);
	return err;
}

void recording_abandon(struct recording *recording)
{
	// A service that cannot start is tried again and again, which must not flush its history.
	if (recording->unstarted)
		disk_forgo(recording->unstarted);
	recording_stop(recording);
	live_destroy(recording->live);
	output_place_free(&recording->place);
	disk_destroy(recording->disk);
	pushing_free(&recording->pushing);
	identity_free(&recording->identity);
	if (recording->signal_fd >= 0)
		close(recording->signal_fd);
	profile_destroy(recording->profile);
	free(recording->command_line);
	free(recording->agent_path);
}
