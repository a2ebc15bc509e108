// Makes the profile's CPU total equal the kernel's own account. Time that no sample saw is charged
// to the thread that used it where that is known, else to its process, else to the command; and it
// is marked [lost], [kernel] or [unsampled], never spread over other code.
#pragma once

#include "collector/state.h"

// For tasks that were running before we came.
void accounts_open_thread(struct thread *thread);
void accounts_open_process(struct process *process);

void accounts_take_losses(struct collector *collector, struct process *process);

// Between passes. Until `is_last`, a little is left open for samples that are still on their way.
void accounts_review(struct collector *collector, bool is_last);

// A task's own last word on the CPU time that it used.
void accounts_settle_thread(struct collector *collector, struct thread *thread, int64_t used,
			    int64_t time);
void accounts_settle_process(struct collector *collector, struct process *process, int64_t used,
			     int64_t time);

void accounts_end_process(struct collector *collector, struct process *process);

// The CPU time of all the children that we have reaped, and of all that they reaped.
int64_t accounts_reaped_time(void);

// Last of all, against what our reaped children used. `unreaped` is what was charged to others.
void accounts_settle_command(struct collector *collector, int64_t unreaped);
