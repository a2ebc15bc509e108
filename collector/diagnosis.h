// What works on this machine or for one process, found by trying it. Nothing is changed or stopped.
#pragma once

#include "common/base/vec.h"

enum verdict {
	VERDICT_OK,
	VERDICT_LIMITED, // Profiling works, with less.
	VERDICT_FAILED,
};

struct finding {
	const char *check;
	enum verdict verdict;
	char *detail;
	char *cure; // NULL when there is nothing to do.
};

typedef VEC(struct finding) findings;

// `agent_path` is NULL if the agent was not found.
void diagnose_machine(findings *list, const char *agent_path);

// For a process that has passed collector_check_target().
void diagnose_process(findings *list, int pid);

void findings_free(findings *list);
