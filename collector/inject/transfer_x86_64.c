#include "collector/inject/transfer.h"

#include "collector/inject/stub.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

// The arguments of a vectored call for what is left.
struct rest {
	struct msghdr message;
	struct iovec parts[IOV_MAX];
};

// All zeros for a descriptor that does not block, where a short count is nothing new.
static struct stat blocking_file(pid_t tid, int fd)
{
	struct stat file;
	char path[64];

	snprintf(path, sizeof(path), "fdinfo/%d", fd);
	if (strtol(procfs_field(tid, 0, path, "flags:"), NULL, 8) & O_NONBLOCK)
		return (struct stat){ 0 };
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
	return stat(path, &file) ? (struct stat){ 0 } : file;
}

// Whether the call, left alone, would have gone on to the end.
static bool runs_to_the_end(pid_t tid, const struct user_regs_struct *call)
{
	struct stat file = call->orig_rax == SYS_getrandom ? (struct stat){ 0 }
							   : blocking_file(tid, call->rdi);
	bool is_stream = S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || S_ISCHR(file.st_mode);

	switch (call->orig_rax) {
	case SYS_getrandom:
		return true;
	case SYS_read: // /dev/zero, /dev/random and /dev/urandom.
		return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR &&
		       (minor(file.st_rdev) == 5 || minor(file.st_rdev) == 8 ||
			minor(file.st_rdev) == 9);
	case SYS_recvfrom:
		return is_stream &&
		       (call->r10 & (MSG_WAITALL | MSG_DONTWAIT | MSG_PEEK)) == MSG_WAITALL;
	case SYS_sendfile:
		return S_ISSOCK(file.st_mode) || S_ISREG(file.st_mode);
	case SYS_sendmsg:
		return is_stream && !(call->rdx & MSG_DONTWAIT);
	case SYS_sendto:
		return is_stream && !(call->r10 & MSG_DONTWAIT);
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
static bool is_short(int memory, const struct user_regs_struct *call, struct rest *rest)
{
	struct msghdr message = { .msg_iov = (void *)call->rsi, .msg_iovlen = call->rdx };

	switch (call->orig_rax) {
	case SYS_getrandom:
		return call->rax < call->rsi;
	case SYS_sendfile:
		return call->rax < call->r10;
	case SYS_read:
	case SYS_recvfrom:
	case SYS_sendto:
	case SYS_write:
		return call->rax < call->rdx;
	case SYS_sendmsg:
		if (!memory_read(memory, call->rsi, &message, sizeof(message)))
			return false;
		__attribute__((fallthrough));
	case SYS_writev:
		rest->message.msg_iovlen = skip_parts(memory, (uintptr_t)message.msg_iov,
						      message.msg_iovlen, call->rax, rest->parts);
		return rest->message.msg_iovlen;
	default:
		return false;
	}
}

void transfer_resume(struct tracee *tracee)
{
	static struct rest rest;
	const struct user_regs_struct *call = &tracee->registers;
	int memory = tracee->target->memory;
	uint64_t done = call->rax, data;

	if ((long)done <= 0 || !is_short(memory, call, &rest) ||
	    !runs_to_the_end(tracee->tid, call) || !(data = stub_map(tracee, sizeof(rest))))
		return;

	struct user_regs_struct next = tracee_working_registers(tracee);
	next.rax = call->orig_rax;
	rest.message.msg_iov = (void *)(data + offsetof(struct rest, parts));
	switch (call->orig_rax) {
	case SYS_getrandom:
		next.rdi += done;
		next.rsi -= done;
		break;
	case SYS_sendfile:
		next.r10 -= done;
		break;
	case SYS_sendmsg:
		next.rsi = data;
		break;
	case SYS_writev:
		next.rsi = (uintptr_t)rest.message.msg_iov;
		next.rdx = rest.message.msg_iovlen;
		break;
	default:
		next.rsi += done;
		next.rdx -= done;
	}
	memory_write(memory, data, &rest, sizeof(rest));
	stub_hand_over_syscall(tracee, next, data, sizeof(rest));
}
