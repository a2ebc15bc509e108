#pragma once

#define LOADER "/lib64/ld-linux-x86-64.so.2"
#define LARGEST_PAGE 4096
#define SMALLEST_SIGNAL_STACK 2048
#define ROOM_FOR_HOOKS 400
#define WIDE_VECTORS __attribute__((target("avx")))

#define ILLEGAL_INSTRUCTION() __builtin_trap()
#define BREAKPOINT() __asm__ volatile("int3")
#define BREAKPOINT_THAT_GOES_ON() BREAKPOINT()

#define FORBID_ACCESS FORBID(faccessat)
#define CALL_OF_EPOLL_WAIT SYS_epoll_wait
// It loads the call's number first.
#define OWN_WAIT "mov $7, %eax; mov %rdi, %rdx; xor %edi, %edi; xor %esi, %esi; syscall; ret"
#define OWN_WAIT_BY_REGISTER                                                                       \
	"mov $7, %r9d; mov %rdi, %rdx; xor %edi, %edi; xor %esi, %esi\n"                           \
	"mov %r9d, %eax; syscall; ret"
#define OWN_WAITS_RESUMED 2
