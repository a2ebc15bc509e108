// A library to preload. While there is a file called "hung" in the working folder, a sync does not
// return, as on a network file system whose server is gone.
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int fd)
{
	while (!access("hung", F_OK))
		usleep(10000);
	return (int)syscall(SYS_fdatasync, fd);
}
