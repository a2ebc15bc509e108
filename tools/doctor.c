#include "collector/diagnosis.h"
#include "tools/cli/terminal.h"
#include "tools/commands.h"
#include "tools/recording/recording.h"
#include "tools/recording/target.h"
#include "tools/report/json.h"

static const struct {
	const char *name;
	enum style style;
} verdicts[] = {
	[VERDICT_OK] = { "ok", CYAN },
	[VERDICT_LIMITED] = { "limited", YELLOW },
	[VERDICT_FAILED] = { "failed", RED },
};

static void print_text(const findings *list)
{
	vec_each(finding, list) {
		const struct finding *next =
			finding + 1 < list->items + list->count ? finding + 1 : NULL;

		printf("%s%-8s%s %-14s ", style(stdout, verdicts[finding->verdict].style),
		       verdicts[finding->verdict].name, style(stdout, PLAIN), finding->check);
		print_safely(stdout, finding->detail);
		putchar('\n');
		// A run of findings with one cure gets it once.
		if (!finding->cure || (next && next->cure && !strcmp(next->cure, finding->cure)))
			continue;
		printf("%24s%scure:%s ", "", style(stdout, BOLD), style(stdout, PLAIN));
		print_safely(stdout, finding->cure);
		putchar('\n');
	}
}

static void print_json(const findings *list)
{
	json_object *report = json_object_new_object();
	json_object *checks = json_set_array(report, "checks");

	vec_each(finding, list) {
		json_object *check = json_append_object(checks);

		json_set_text(check, "name", finding->check);
		json_set_text(check, "status", verdicts[finding->verdict].name);
		json_set_text(check, "detail", finding->detail);
		json_set_text(check, "cure", finding->cure);
	}
	json_print(report);
}

static int run(int argc, char **argv)
{
	bool json = false;
	struct cli_operands operands = cli_parse(&doctor_command, argc, argv, &json);
	findings list = { 0 };
	struct error error;

	if (operands.count > 1)
		cli_usage_error(&doctor_command, "give at most one process id");
	int pid = operands.count ? parse_target(&doctor_command, operands.items[0]) : 0;

	if (pid && collector_check_target(pid, &error)) {
		print_error("%s", error.text);
		return EXIT_TROUBLE;
	}
	char *agent_path = recording_find_agent();

	diagnose_machine(&list, agent_path);
	if (pid)
		diagnose_process(&list, pid);
	(json ? print_json : print_text)(&list);
	findings_free(&list);
	free(agent_path);
	return 0;
}

static const struct cli_option options[] = {
	{ "json", 0, NULL, "print JSON", cli_flag, 0 },
	{ 0 },
};

const struct command doctor_command = {
	.name = "doctor",
	.summary = "say what works here, and the cure for what does not",
	.usage = "[PID] [OPTION...]",
	.description =
		"Tries what ringside needs from the kernel. With a PID, it also says how that process can be\n"
		"profiled and which of its binaries lack symbols. It changes nothing and stops nothing.\n",
	.examples = "ringside doctor\n"
		    "sudo ringside doctor $(pidof redis-server)\n",
	.groups = { { "Options", options, 0 } },
	.run = run,
};
