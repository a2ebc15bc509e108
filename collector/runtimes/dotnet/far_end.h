// A runtime writes its events with no time limit. It cannot exit in the middle of a write, and
// while it lists its methods it cannot compile either, so a collector that is stopped would hold
// it.
#pragma once

// Gives the process's own ends of our connections to its diagnostics socket a time limit, after
// which its runtime drops the session. Does nothing before Linux 5.6, or if we may not trace it.
void far_end_limit_waits(int pid);
