#include "collector/sources/discard.h"

#include "collector/processes/procfs.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define CLOSERS_MAX 64 // With so many stuck, further descriptors stay open until we end.

static atomic_int closers;

bool is_perf_event(int fd)
{
	char path[32], kind[32] = "";

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return readlink(path, kind, sizeof(kind) - 1) > 0 &&
	       !strcmp(kind, "anon_inode:[perf_event]");
}

// Closing a Unix socket also closes the descriptors that wait in it.
static bool is_socket_without_descriptors(int fd)
{
	char name[32], info[256];

	snprintf(name, sizeof(name), "fdinfo/%d", fd);
	return !shutdown(fd, SHUT_RD) && procfs_read(getpid(), 0, name, info, sizeof(info)) > 0 &&
	       strstr(info, "scm_fds: 0\n");
}

static void *close_slowly(void *fd)
{
	close((int)(intptr_t)fd);
	closers--;
	return NULL;
}

void discard(int fd)
{
	pthread_t thread;

	if (fcntl(fd, F_GET_SEALS) >= 0 || is_socket_without_descriptors(fd) || is_perf_event(fd)) {
		close(fd);
	} else if (closers < CLOSERS_MAX &&
		   !pthread_create(&thread, NULL, close_slowly, (void *)(intptr_t)fd)) {
		closers++;
		pthread_detach(thread);
	}
}
