// Gives the process up to the kernel engine, for good. Its forked children are given up too.
#pragma once

#include "agent/base/state.h"

// Samples go on until the kernel has taken over.
void fallback_request(enum fallback_reason reason);
void fallback_stop(enum fallback_reason reason);   // When it returns, no sample will come any more.
void fallback_prefer(enum fallback_reason reason); // The same, if the kernel can take over.
// The same for generated code, unless the agent was asked for or a runtime's frames
// need it. From then on, the agent makes no system call as a thread or the process starts or ends.
void fallback_yield(enum fallback_reason reason);
// For code that has calls of its own (own_calls.h). From then on, the agent makes none at all.
void fallback_withdraw(enum fallback_reason reason);
// For code that might have: it withdraws, or only yields if the user has asked for the agent.
void fallback_distrust(enum fallback_reason reason);
bool fallback_minds_code(void); // Otherwise there is nothing to withdraw, and no need to search.
void fallback_after_handshake(void);
