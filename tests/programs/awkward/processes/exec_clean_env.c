/* Executes itself with an empty environment. The new image must find the
 * environment empty and must survive its work. */
#include "tests/programs/awkward/awkward.h"

int main(int argc, char **argv)
{
	if (argc == 1) {
		char *args[] = { argv[0], "again", NULL }, *nothing[] = { NULL };
		execve("/proc/self/exe", args, nothing);
		err(1, "exec");
	}
	if (environ && environ[0])
		errx(1, "the environment is not empty");
	marked_work(WORK_US);
	puts("ok");
}
