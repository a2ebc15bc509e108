#include "agent/arch/signals/call.h"

#include "agent/arch/aarch64/signals/streams.h"
#include "agent/base/modules.h"
#include "agent/base/next.h"
#include "common/arch/aarch64/wire/first_argument.h"

// Between one of libc's functions and its system call.
#define LIBC_FRAMES_MAX 4
#define LIBC_STACK_MAX 1024

__thread struct kept_call kept_call;

static uintptr_t libc_start, libc_size;

// The first argument stays in x6, which no call uses. The hint is a landing pad.
extern const char after_resumable_call[] __attribute__((visibility("hidden")));

__asm__(".pushsection .text\n"
	".balign 4\n"
	".globl call_resumably\n"
	".hidden call_resumably\n"
	".type call_resumably, %function\n"
	"call_resumably:\n"
	"	.cfi_startproc\n"
	"	hint #34\n"
	"	mov x8, x0\n"
	"	ldp x4, x5, [x1, #32]\n"
	"	ldp x2, x3, [x1, #16]\n"
	"	ldp x6, x1, [x1]\n"
	"	mov x0, x6\n"
	"	svc #0\n"
	"after_resumable_call:\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size call_resumably, . - call_resumably\n"
	".popsection");

static bool is_in_libc(uintptr_t address)
{
	return address - libc_start < libc_size;
}

static void find_libc(const struct module *module, void *are_streams_kept)
{
	if (!libc_size && strstr(module->path, "/libc.so.6")) {
		libc_start = module->start;
		libc_size = module->end - module->start;
		*(bool *)are_streams_kept = streams_keep_calls(module);
	}
}

bool call_prepare(void)
{
	bool is_sure = false;

	modules_visit(find_libc, &is_sure);
#define X(name, call) is_sure &= is_in_libc((uintptr_t)next()->name);
	KEPT_WAITS(X)
	X(sigtimedwait, rt_sigtimedwait)
#undef X
	return is_sure;
}

long call_number(const ucontext_t *context)
{
	return call_next_number(context);
}

long call_wait_on(void)
{
	return raw_syscall(SYS_restart_syscall);
}

// libc also waits by itself, and another library's function may change the argument. So the thread
// must have gone straight to libc, and be about to return to the place that was kept.
static bool is_in_kept_call(const mcontext_t *machine)
{
	struct frame_record record = { machine->regs[REGISTER_FP], machine->regs[REGISTER_LR] };
	uintptr_t kept = without_signature(kept_call.return_address);

	if ((long)machine->regs[8] != kept_call.number || !is_in_libc(kept_call.function) ||
	    !is_in_libc(machine->pc) || kept_call.sp - machine->sp > LIBC_STACK_MAX)
		return false;
	for (int i = 0; without_signature(record.lr) != kept; i++)
		if (i == LIBC_FRAMES_MAX || !is_in_libc(without_signature(record.lr)) ||
		    record.fp >= kept_call.sp || !read_memory(&record, record.fp, sizeof(record)))
			return false;
	return true;
}

// For a wait that did not come by us, such as one that began before an injection.
static int register_with_first_argument(uintptr_t pc)
{
	uint32_t code[FIRST_ARGUMENT_REACH + 1];

	if (!is_in_libc(pc) || read_memory(code, pc - sizeof(code), sizeof(code)) != sizeof(code))
		return -1;
	return first_argument_register(code + FIRST_ARGUMENT_REACH);
}

// A wait for no descriptor, such as pause(), makes no use of it.
static bool ignores_first_argument(const mcontext_t *machine)
{
	return (machine->regs[8] == SYS_ppoll && !machine->regs[1]) ||
	       (machine->regs[8] == SYS_pselect6 &&
		!(machine->regs[1] | machine->regs[2] | machine->regs[3]));
}

bool call_first_argument(const ucontext_t *context, long *value)
{
	if (context->uc_mcontext.pc == (uintptr_t)after_resumable_call) {
		*value = call_argument(context, 6);
		return true;
	}
	if (is_in_kept_call(&context->uc_mcontext)) {
		*value = kept_call.first;
		return true;
	}
	int index = register_with_first_argument(context->uc_mcontext.pc);

	*value = index < 0 ? 0 : call_argument(context, index);
	return index >= 0 || ignores_first_argument(&context->uc_mcontext);
}
