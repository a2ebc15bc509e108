#include "tools/suite/run.h"

#include "collector/os/procfs.h"
#include "common/base/text.h"
#include "tools/cli/terminal.h"
#include "tools/cli/units.h"
#include "tools/suite/case_logs.h"
#include "tools/suite/ctest/capture.h"
#include "tools/suite/ctest/project.h"
#include "tools/suite/exit_status.h"
#include "tools/suite/report.h"
#include "tools/suite/timeout_dump.h"
#include "tools/suite/verdict.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRACE SECOND // Between SIGTERM and SIGKILL, and for the killed to go.
#define LOOK_GAP_MIN (3 * MILLISECOND)
#define LOOK_GAP_MAX (100 * MILLISECOND)
#define CLOSE_LOOK_GAP (10 * MILLISECOND) // Nothing tells of a match, or of a runner's test's end.
#define PIDS_MAX 1024                     // At one look.
#define MEMORY_SLACK (1 << 20)            // The kernel's counts of pages are not exact.

// The go command names every package's program for the last part of its path.
static const char *program_of(const struct test *test, const char *name, const char *stem,
			      const char *path)
{
	if (stem)
		return fnmatch("*.test", stem, 0) ? stem : name;
	return path && !(test && test->has_shell) ? basename(path) : name;
}

static struct run *add_run(struct suite *suite, const struct test *test, const char *name,
			   const char *stem, char *const *arguments)
{
	struct run *run = xcalloc(1, sizeof(*run));
	const char *program = program_of(test, name, stem, *arguments);

	*run = (struct run){ .test = test,
			     .name = xstrdup(name),
			     .stem = stem ? xstrdup(stem) : NULL,
			     .program = utf8_cleaned(program, strlen(program)),
			     .command = test && test->line
						? plan_describe_line(&suite->plan, test->line)
						: plan_describe_command(&suite->plan, arguments),
			     .round = suite->round,
			     .pidfd = -1,
			     .stop_at = INT64_MAX,
			     .kill_at = INT64_MAX };
	vec_push(&suite->runs, run);
	return run;
}

void run_destroy(struct run *run)
{
	free(run->name);
	free(run->stem);
	free(run->program);
	case_log_destroy(run->log);
	free(run->command);
	free(run->detail);
	free(run->dump);
	free(run->profile_name);
	free(run->output_name);
	free(run->result_path);
	free(run);
}

static void conclude(struct suite *suite, const struct run *run)
{
	suite->finished++;
	suite->failed += is_failure(run->status);
	report_run(suite, run);
}

struct run *run_without_start(struct suite *suite, const struct test *test, enum status status,
			      const char *reason)
{
	struct run *run = add_run(suite, test, test->name, test->stem, test->arguments.items);

	run->status = status;
	run->detail = xstrdup(reason);
	conclude(suite, run);
	return run;
}

static int open_output(struct suite *suite, struct run *run, bool has_log, struct error *error)
{
	struct recording *recording = &suite->recording;
	char *stem, round[24];
	int err = results_folder_claim(&suite->folder, run->name, &stem, error);

	if (err)
		return err;
	char *journal = results_folder_path(&suite->folder, stem, JOURNAL_ENDING);
	char *path = results_folder_path(&suite->folder, stem, PROFILE_ENDING);
	struct destination destination = {
		.profile = recording_new_profile(recording->settings, run->command),
		.file = disk_add_file(recording->disk, journal, path),
		.test = run->name,
	};

	snprintf(round, sizeof(round), "%" PRIu64, run->round);
	profile_set_fact(destination.profile, "test", run->name);
	if (run->stem)
		profile_set_fact(destination.profile, STEM_FACT, run->stem);
	if (suite->settings->repeat > 1)
		profile_set_fact(destination.profile, "run", round);
	run->output = collector_open(recording->collector, &destination);
	run->profile_name = xasprintf("%s" PROFILE_ENDING, stem);
	run->output_name = has_log ? xasprintf("%s" OUTPUT_ENDING, stem) : NULL;
	free(path);
	free(journal);
	free(stem);
	return 0;
}

static void activate(struct suite *suite, struct run *run, int64_t timeout)
{
	run->look_at = run->started_at + LOOK_GAP_MIN;
	if (timeout && timeout < INT64_MAX - run->started_at)
		run->stop_at = run->started_at + timeout;
	vec_push(&suite->active, run);
}

static int launch(struct suite *suite, struct run *run, bool *exec_failed, struct error *error)
{
	const struct test *test = run->test;
	char *path =
		run->output_name ? results_folder_path(&suite->folder, run->output_name, "") : NULL;
	int input = command_open_stream("/dev/null", O_RDONLY);
	int log = path ? command_open_stream(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND) : 0;
	int err = input < 0 || log < 0 ? fail(error, errno, "cannot open %s: %s",
					      log < 0 ? path : "/dev/null", strerror(errno))
				       : 0;

	if (!err && test->is_ctests)
		err = capture_start(test, project_groups_max(&suite->plan), &log, &run->capture,
				    error);
	char *variable, **environment = case_log_start(suite, run, &variable);
	struct launch how = { .arguments = test->arguments.items,
			      .mask = &suite->recording.original_mask,
			      .environment = environment,
			      .folder = test->folder,
			      .streams = { input, log, log },
			      .has_own_group = true };

	run->started_at = clock_now();
	suite->in_hand = run;
	if (!err)
		err = collector_launch(suite->recording.collector, run->output, &how, &run->pid,
				       exec_failed, error);
	suite->in_hand = NULL;
	free(environment);
	free(variable);
	// Not getrusage(): its figure includes whatever ran in this process before our exec.
	run->own_memory = (procfs_status_number(getpid(), 0, "VmHWM", 0) << 10) + MEMORY_SLACK;
	if (input > 0)
		close(input);
	if (log > 0)
		close(log);
	free(path);
	return err;
}

static void give_up(struct suite *suite, struct run *run, bool is_our_fault,
		    const struct error *error)
{
	if (run->output) {
		collector_set_fact(run->output, STATUS_FACT, status_name(STATUS_FAILED));
		collector_close(suite->recording.collector, run->output, 0);
	}
	if (run->capture)
		capture_finish(run->capture);
	case_log_finish(run);
	run->output = NULL;
	run->status = STATUS_FAILED;
	run->detail = utf8_cleaned(error->text, strlen(error->text));
	suite->has_trouble |= is_our_fault;
	conclude(suite, run);
}

struct run *run_start(struct suite *suite, const struct test *test)
{
	struct run *run = add_run(suite, test, test->name, test->stem, test->arguments.items);
	bool exec_failed = false;
	struct error error;

	if (open_output(suite, run, !test->is_runner, &error) ||
	    launch(suite, run, &exec_failed, &error)) {
		give_up(suite, run, !exec_failed || test->is_runner, &error);
		return run;
	}
	activate(suite, run, test->is_runner ? 0 : test->timeout ?: suite->settings->timeout ?: suite->plan.timeout);
	suite->runner = test->is_runner ? run : NULL;
	return run;
}

struct run *run_adopt(struct suite *suite, const char *name, const char *stem, int pid,
		      char *const *arguments)
{
	struct run *run = add_run(suite, NULL, name, stem, arguments);
	struct error error;

	if (open_output(suite, run, false, &error)) {
		give_up(suite, run, true, &error);
		return run;
	}
	struct birth *birth =
		suite->runner->log ? lineage_latest(&suite->runner->log->lineage, pid) : NULL;

	if (birth)
		birth->owner = run;
	run->pid = pid;
	run->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	run->wait_status = -1;
	run->status = STATUS_UNKNOWN;
	run->started_at = clock_now();
	activate(suite, run, suite->settings->timeout);
	run->look_at = 0;
	return run;
}

// Notes the run's processes and their memory, and sends them `signal`, if any. Returns how many
// there are.
static size_t visit_processes(const struct suite *suite, struct run *run, int signal)
{
	int pids[PIDS_MAX];
	size_t count = collector_living(suite->recording.collector, run->output, pids, PIDS_MAX);
	size_t present = 0;

	// Until we reap its leader, the group's id can be nobody else's.
	bool has_group = signal && run->test && !run->ended_at && !kill(-run->pid, signal);

	for (const int *pid = pids; pid < pids + MIN(count, PIDS_MAX); pid++) {
		if (run->test && run->ended_at && *pid == run->pid)
			continue;
		int64_t peak = procfs_status_number(*pid, 0, "VmHWM", 0) << 10;

		run->peak_memory = MAX(run->peak_memory, peak);
		table_put(&run->seen, (uint64_t)*pid, 1);
		present += !kill(*pid, has_group && getpgid(*pid) == run->pid ? 0 : signal);
	}
	return present;
}

static bool has_ended(const struct run *run)
{
	return run->ended_at && (!run->capture || run->detail || capture_has_ended(run->capture));
}

void run_stop(struct suite *suite, struct run *run, enum status status, char *detail)
{
	const struct test *test = run->test;
	bool has_own_signal = status == STATUS_TIMEOUT && test && test->timeout_signal;

	if (has_ended(run) || run->detail) {
		free(detail);
		return;
	}
	if (status == STATUS_TIMEOUT)
		timeout_dump_take(suite, run);
	run->status = status;
	run->detail = detail;
	run->stop_at = INT64_MAX;
	run->kill_at = clock_now() + (has_own_signal && test->grace ? test->grace : GRACE);
	visit_processes(suite, run, has_own_signal ? test->timeout_signal : SIGTERM);
}

static struct run *launched_run_of(const struct suite *suite, const struct output *output)
{
	if (suite->runner)
		return suite->runner;
	vec_each(run, &suite->active)
		if ((*run)->output == output)
			return *run;
	return suite->in_hand && suite->in_hand->output == output ? suite->in_hand : NULL;
}

void runs_observe(void *context, const struct output *output, const struct task_news *news)
{
	struct run *run = launched_run_of(context, output);

	if (!run || !run->test)
		return;
	if (run->log)
		case_log_note_task(run->log, news);
	// A shell's own start is over, but for microseconds, when the agent's begins.
	if (run->test->line && news->pid == run->pid && !run->began_at &&
	    news->kind == (run->test->has_shell ? TASK_LOADED : TASK_EXECUTED))
		run->began_at = news->time;
}

static struct run *owner_of(const struct suite *suite, int pid)
{
	int group = getpgid(pid);

	if (suite->runner)
		return suite->runner;
	vec_each(run, &suite->active)
		if ((*run)->pid == pid || (*run)->pid == group ||
		    table_get(&(*run)->seen, (uint64_t)pid))
			return *run;
	return NULL;
}

void runs_reap(struct suite *suite)
{
	for (siginfo_t child = { 0 };
	     !waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) && child.si_pid;
	     child.si_pid = 0) {
		struct run *run = owner_of(suite, child.si_pid);
		bool is_first = run && run->pid == child.si_pid && !run->ended_at;
		struct rusage usage = { 0 };

		if (is_first && (!run->test->is_ctests || run->detail))
			kill(-run->pid, SIGKILL);
		wait4(child.si_pid, is_first ? &run->wait_status : NULL, 0, &usage);
		if (!run)
			continue;
		run->cpu += rusage_cpu_time(&usage);
		if (!is_first || usage.ru_maxrss << 10 > run->own_memory)
			run->peak_memory = MAX(run->peak_memory, usage.ru_maxrss << 10);
		if (is_first)
			run->ended_at = clock_now();
	}
}

// A shell, or env, says by these that the program could not be started.
static bool was_refused(const struct run *run)
{
	return run->status == STATUS_FAILED && WIFEXITED(run->wait_status) &&
	       (WEXITSTATUS(run->wait_status) == 126 || WEXITSTATUS(run->wait_status) == 127);
}

static void finish(struct suite *suite, struct run *run)
{
	if (run == suite->runner)
		suite->runner = NULL;
	unsigned matched = run->capture ? capture_finish(run->capture) : 0;

	timeout_dump_write(suite, run);
	suite->may_have_built = true;
	if (!run->detail && run->test)
		verdict_reach(suite, run, run->test, matched);
	if (run->pidfd >= 0)
		close(run->pidfd);
	if (!suite->has_run_any && !was_refused(run)) {
		suite->has_run_any = true;
		results_folder_drop_earlier(&suite->folder);
	}
	if (run->status != STATUS_PASSED && run->status != STATUS_UNKNOWN)
		collector_set_fact(run->output, STATUS_FACT, status_name(run->status));
	suite->in_hand = run;
	int64_t charged = collector_close(suite->recording.collector, run->output, run->cpu);

	suite->in_hand = NULL;
	case_log_finish(run);
	run->output = NULL;
	run->wall = MAX(run->ended_at, run->open_at) -
		    (run->began_at > run->started_at && run->began_at < run->ended_at
			     ? run->began_at
			     : run->started_at);
	table_free(&run->seen);
	if (!run->test) {
		run->cpu = charged;
		suite->found_cpu += charged;
	} else if (run->test->is_runner) {
		run->cpu = MAX(run->cpu - suite->found_cpu, 0);
	}
	conclude(suite, run);
}

// The collector can see a process end before it is ours to reap.
static bool has_unreaped(const struct run *run)
{
	siginfo_t child;

	table_each(slot, &run->seen)
		if (!waitid(P_PID, (id_t)slot->key, &child, WEXITED | WNOHANG | WNOWAIT))
			return true;
	return false;
}

// What a runner's test leaves behind may be meant for the next, so it lives as long as the runner.
static bool is_over(struct suite *suite, struct run *run, int64_t now)
{
	struct task_stat stat;

	if (!run->test && !run->ended_at &&
	    (procfs_stat(run->pid, 0, &stat) || (stat.state == 'Z' && stat.thread_count <= 1))) {
		run->ended_at = now;
		run->wait_status = find_wait_status(run->pid, run->pidfd);
	}
	if (!has_ended(run) || (run == suite->runner && suite->active.count > 1))
		return false;
	if (!run->detail && (!run->test || run->test->is_ctests))
		return true;
	return (!visit_processes(suite, run, SIGKILL) && !has_unreaped(run)) ||
	       now > MAX(run->ended_at, run->open_at) + GRACE;
}

// Returns when to look again.
static int64_t watch(struct suite *suite, struct run *run, int64_t now)
{
	if (has_ended(run))
		return now + LOOK_GAP_MIN;
	int64_t matched_at = run->capture ? capture_timeout_matched_at(run->capture) : 0;

	if (run->ended_at)
		run->open_at = now;
	if (matched_at && !run->detail)
		run->stop_at = matched_at + run->test->timeout_after_match;
	if (!run->test && suite->runner->ended_at)
		run_stop(suite, run, STATUS_UNKNOWN, xstrdup("it outlived the runner"));
	if (now >= run->stop_at)
		run_stop(suite, run, STATUS_TIMEOUT,
			 xasprintf("still running after %s",
				   format_duration(run->stop_at - run->started_at).text));
	if (now >= run->look_at) {
		int64_t gap = MIN((now - run->started_at) / 2, LOOK_GAP_MAX);

		visit_processes(suite, run, now >= run->kill_at ? SIGKILL : 0);
		run->look_at = now + MAX(gap, LOOK_GAP_MIN);
	}
	int64_t next = MIN(run->look_at, run->stop_at);

	if (run->ended_at && now - run->ended_at < SECOND)
		return MIN(next, now + LOOK_GAP_MIN);
	if (run->test ? run->test->patterns[PATTERN_TIMEOUT].count && !matched_at
		      : now - run->started_at < SECOND)
		return MIN(next, now + CLOSE_LOOK_GAP);
	return next;
}

int64_t runs_review(struct suite *suite)
{
	int64_t next = INT64_MAX;

	// By index, since finishing a run may find new ones.
	for (size_t i = 0; i < suite->active.count;) {
		struct run *run = suite->active.items[i];
		int64_t now = clock_now(), due = now;

		if (is_over(suite, run, now)) {
			vec_swap_remove(&suite->active, i);
			finish(suite, run);
		} else {
			due = watch(suite, run, now);
			i++;
		}
		next = MIN(next, due);
	}
	return next;
}
