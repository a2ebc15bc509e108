#pragma once

#define LOADER "/lib/ld-linux-aarch64.so.1"
#define LARGEST_PAGE 65536
#define SMALLEST_SIGNAL_STACK 5120
#define ROOM_FOR_HOOKS 496 // Each frame has a record, and is a multiple of 16 bytes.
#define WIDE_VECTORS

#define ILLEGAL_INSTRUCTION() __asm__ volatile("udf #0")
#define BREAKPOINT() __asm__ volatile("brk #0")
#define BREAKPOINT_THAT_GOES_ON() raise(SIGTRAP) // A handler would return to the same `brk`.

#define FORBID_ACCESS FORBID(faccessat2) // The loader itself calls faccessat.
#define CALL_OF_EPOLL_WAIT SYS_epoll_pwait
// ppoll() of one descriptor, which is -1.
#define OWN_WAIT                                                                                   \
	"mov x1, #1000; mul x0, x0, x1; mul x0, x0, x1; stp xzr, x0, [sp, #-32]!\n"                \
	"mov w0, #-1; str x0, [sp, #16]; add x0, sp, #16; mov x1, #1; mov x2, sp; mov x3, #0\n"    \
	"mov x8, #73; svc #0; add sp, sp, #32; ret"
#define OWN_WAIT_BY_REGISTER OWN_WAIT
#define OWN_WAITS_RESUMED 0
