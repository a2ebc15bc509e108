#pragma once

#define VDSO_CLOCK_GETTIME "__kernel_clock_gettime"

#define RELOCATION_PLT R_AARCH64_JUMP_SLOT
#define RELOCATION_GOT R_AARCH64_GLOB_DAT
#define RELOCATION_POINTER R_AARCH64_ABS64

#define SIGNAL_STACK_MIN 5120

// Thread-local data lies in between.
#define STACK_END_DISTANCE_MAX (256u << 10)

// What x29 points to. It may lie anywhere in its frame, and `lr` may be signed.
struct frame_record {
	uintptr_t fp, lr;
};

static inline uintptr_t without_signature(uintptr_t address)
{
	register uintptr_t lr __asm__("x30") = address;

	__asm__("hint #7" : "+r"(lr)); // xpaclri
	return lr;
}

struct call_frame {
	uintptr_t fp, pc, sp;
};

#ifdef __clang__ // Its __builtin_dwarf_cfa() gives the frame pointer.
#define SP_AT_ENTRY ((uintptr_t)__builtin_sponentry())
#else
#define SP_AT_ENTRY ((uintptr_t)__builtin_dwarf_cfa())
#endif

#define CALLER_FRAME                                                                               \
	(&(const struct call_frame){ *(const uintptr_t *)__builtin_frame_address(0),               \
				     without_signature((uintptr_t)__builtin_return_address(0)),    \
				     SP_AT_ENTRY })
#define CALLER_SP(frame) ((frame)->sp)

#define RESTART_IS_TOLD 0

// libc's functions that wait, and the system call to which each passes its first argument on.
#define KEPT_WAITS(X)                                                                              \
	X(__poll_chk, ppoll)                                                                       \
	X(__ppoll_chk, ppoll)                                                                      \
	X(__read_chk, read)                                                                        \
	X(__recv_chk, recvfrom)                                                                    \
	X(__recvfrom_chk, recvfrom)                                                                \
	X(accept, accept)                                                                          \
	X(accept4, accept4)                                                                        \
	X(clock_nanosleep, clock_nanosleep)                                                        \
	X(connect, connect)                                                                        \
	X(epoll_pwait, epoll_pwait)                                                                \
	X(epoll_wait, epoll_pwait)                                                                 \
	X(msgrcv, msgrcv)                                                                          \
	X(msgsnd, msgsnd)                                                                          \
	X(poll, ppoll)                                                                             \
	X(ppoll, ppoll)                                                                            \
	X(pselect, pselect6)                                                                       \
	X(read, read)                                                                              \
	X(readv, readv)                                                                            \
	X(recv, recvfrom)                                                                          \
	X(recvfrom, recvfrom)                                                                      \
	X(recvmmsg, recvmmsg)                                                                      \
	X(recvmsg, recvmsg)                                                                        \
	X(select, pselect6)                                                                        \
	X(semop, semtimedop)                                                                       \
	X(semtimedop, semtimedop)                                                                  \
	X(send, sendto)                                                                            \
	X(sendfile, sendfile)                                                                      \
	X(sendfile64, sendfile)                                                                    \
	X(sendmmsg, sendmmsg)                                                                      \
	X(sendmsg, sendmsg)                                                                        \
	X(sendto, sendto)                                                                          \
	X(sigsuspend, rt_sigsuspend)                                                               \
	X(splice, splice)                                                                          \
	X(write, write)                                                                            \
	X(writev, writev)
