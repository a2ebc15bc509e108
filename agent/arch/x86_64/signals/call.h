#pragma once

#define SYSCALL_SIZE 2
#define CALL_KEEP_FIRST(number, function, first) ((void)0)

static inline bool call_prepare(void)
{
	return true;
}

static inline long call_result(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RAX];
}

static inline void call_set_result(ucontext_t *context, long result)
{
	context->uc_mcontext.gregs[REG_RAX] = result;
}

#define CALL_PLACE(index) ((uint8_t[]){ REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9 }[index])

__attribute__((always_inline)) static inline long call_argument(const ucontext_t *context,
								int index)
{
	return context->uc_mcontext.gregs[CALL_PLACE(index)];
}

static inline void call_set_argument(ucontext_t *context, int index, long value)
{
	context->uc_mcontext.gregs[CALL_PLACE(index)] = value;
}

// The number stays in r12, where call_number() finds it.
static inline long call_resumably(long number, const long arguments[static 6])
{
	register long r10 __asm__("r10") = arguments[3];
	register long r8 __asm__("r8") = arguments[4];
	register long r9 __asm__("r9") = arguments[5];
	register long r12 __asm__("r12") = number;
	long result;

	__asm__ volatile("mov %%r12, %%rax; syscall"
			 : "=&a"(result)
			 : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(r10),
			   "r"(r8), "r"(r9), "r"(r12)
			 : "rcx", "r11", "memory");
	return result;
}

static inline bool call_first_argument(const ucontext_t *context, long *value)
{
	*value = call_argument(context, 0);
	return true;
}

static inline void call_restart(ucontext_t *context, long number, long first)
{
	(void)first;
	context->uc_mcontext.gregs[REG_RIP] -= SYSCALL_SIZE;
	context->uc_mcontext.gregs[REG_RAX] = number;
}

// `syscall` has left its return address in rcx, and the flags in r11.
static inline bool call_is_next(const ucontext_t *context)
{
	const greg_t *registers = context->uc_mcontext.gregs;

	return registers[REG_RCX] == registers[REG_RIP] + SYSCALL_SIZE &&
	       registers[REG_R11] == registers[REG_EFL];
}

static inline long call_next_number(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RAX];
}

static inline void call_skip(ucontext_t *context)
{
	context->uc_mcontext.gregs[REG_RIP] += SYSCALL_SIZE;
}
