#include "collector/inject/transfer.h"

#include "collector/inject/descriptor.h"
#include "common/arch/wire/cpu.h"

#include <limits.h>
#include <linux/io_uring.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define CODE_SIZE page_bytes()

// The arguments of a vectored call for what is left.
struct rest {
	struct msghdr message;
	struct iovec parts[IOV_MAX];
};

static bool waits_for_all(uint64_t flags)
{
	return (flags & (MSG_WAITALL | MSG_DONTWAIT | MSG_PEEK)) == MSG_WAITALL;
}

// Whether the call, left alone, would have gone on to the end.
static bool runs_to_the_end(const struct tracee *tracee, const struct system_call *call)
{
	if (call->number == SYS_getrandom || call->number == SYS_io_uring_enter)
		return true;
	struct descriptor file =
		descriptor_inspect(tracee->target, tracee->tid, (int)call->arguments[0]);
	bool is_stream = file.blocks && !file.has_messages && file.kind != DESCRIPTOR_OTHER &&
			 file.kind != DESCRIPTOR_FILE && file.kind != DESCRIPTOR_EVENTS;

	switch (call->number) {
	case SYS_read:
	case SYS_readv:
		return file.kind == DESCRIPTOR_ENDLESS;
	case SYS_recvfrom:
		return is_stream && waits_for_all(call->arguments[3]);
	case SYS_recvmsg:
		return is_stream && waits_for_all(call->arguments[2]);
	case SYS_sendfile:
		return file.blocks &&
		       (file.kind == DESCRIPTOR_SOCKET || file.kind == DESCRIPTOR_FILE);
	case SYS_sendmsg:
		return is_stream && !(call->arguments[2] & MSG_DONTWAIT);
	case SYS_sendto:
		return is_stream && !(call->arguments[3] & MSG_DONTWAIT);
	default:
		return is_stream;
	}
}

// Returns how many parts are left.
static size_t skip_parts(int memory, uint64_t address, size_t count, size_t done,
			 struct iovec *parts)
{
	size_t left = 0;

	if (count > IOV_MAX || !memory_read(memory, address, parts, count * sizeof(*parts)))
		return 0;
	for (size_t i = 0; i < count; i++) {
		size_t skipped = done < parts[i].iov_len ? done : parts[i].iov_len;

		done -= skipped;
		if (skipped < parts[i].iov_len)
			parts[left++] = (struct iovec){
				(void *)((uintptr_t)parts[i].iov_base + skipped),
				parts[i].iov_len - skipped,
			};
	}
	return left;
}

// Whether the call is a transfer with something left. For a vectored one that is put in `rest`.
static bool is_short(int memory, const struct system_call *call, uint64_t done, struct rest *rest)
{
	struct msghdr message = { .msg_iov = (void *)call->arguments[1],
				  .msg_iovlen = call->arguments[2] };

	switch (call->number) {
	case SYS_getrandom:
		return done < call->arguments[1];
	case SYS_io_uring_enter: // It has submitted all, and may not have waited.
		return done == (uint32_t)call->arguments[1] && (uint32_t)call->arguments[2] == 1 &&
		       call->arguments[3] & IORING_ENTER_GETEVENTS;
	case SYS_sendfile:
		return done < call->arguments[3];
	case SYS_read:
	case SYS_recvfrom:
	case SYS_sendto:
	case SYS_write:
		return done < call->arguments[2];
	case SYS_recvmsg:
	case SYS_sendmsg:
		if (!memory_read(memory, call->arguments[1], &message, sizeof(message)))
			return false;
		__attribute__((fallthrough));
	case SYS_readv:
	case SYS_writev:
		rest->message.msg_iovlen = skip_parts(memory, (uintptr_t)message.msg_iov,
						      message.msg_iovlen, done, rest->parts);
		return rest->message.msg_iovlen;
	default:
		return false;
	}
}

// `data` is where `rest` will be.
static struct system_call call_for_rest(struct system_call next, uint64_t done, struct rest *rest,
					uint64_t data)
{
	rest->message.msg_iov = (void *)(data + offsetof(struct rest, parts));
	switch (next.number) {
	case SYS_getrandom:
		next.arguments[0] += done;
		next.arguments[1] -= done;
		break;
	case SYS_io_uring_enter:
		next.arguments[1] = 0;
		break;
	case SYS_sendfile:
		next.arguments[3] -= done;
		break;
	case SYS_recvmsg:
	case SYS_sendmsg:
		next.arguments[1] = data;
		break;
	case SYS_readv:
	case SYS_writev:
		next.arguments[1] = (uintptr_t)rest->message.msg_iov;
		next.arguments[2] = rest->message.msg_iovlen;
		break;
	default:
		next.arguments[1] += done;
		next.arguments[2] -= done;
	}
	return next;
}

bool transfer_resume(struct tracee *tracee)
{
	static struct rest rest;
	int memory = tracee->target->memory;
	struct system_call call = registers_call(&tracee->registers);
	long done = registers_result(&tracee->registers);

	rest.message.msg_iovlen = 0;
	if (done <= 0 || !is_short(memory, &call, done, &rest) || !runs_to_the_end(tracee, &call) ||
	    !tracee_was_in_call(tracee))
		return false;
	size_t parts = rest.message.msg_iovlen;
	struct trampoline trampoline = trampoline_back_to(&tracee->registers, tracee->mask);
	size_t rest_size = parts ? offsetof(struct rest, parts) + parts * sizeof(*rest.parts) : 0;
	size_t written = trampoline.size - TRAMPOLINE_CODE_SIZE, size = written + rest_size;
	long code = tracee_syscall(
		tracee, (struct system_call){ SYS_mmap,
					      { 0, CODE_SIZE + size, PROT_READ | PROT_EXEC,
						MAP_PRIVATE | MAP_ANONYMOUS, -1 } });

	if (code < 0)
		return false;
	uint64_t data = code + CODE_SIZE, start = data - TRAMPOLINE_CODE_SIZE;
	struct system_call remainder = call_for_rest(call, done, &rest, data + written);
	thread_registers next = registers_for_call(&tracee->registers,
						   start + trampoline_adding_entry(), &remainder);

	if ((!size ||
	     !tracee_syscall(tracee,
			     (struct system_call){ SYS_mprotect,
						   { data, size, PROT_READ | PROT_WRITE } })) &&
	    memory_write(memory, start, trampoline.bytes, trampoline.size) &&
	    memory_write(memory, data + written, &rest, rest_size))
		tracee->registers = next;
	return true;
}
