/* Replaces itself 150 times, each time after work of another length, so that some exec meets a
 * sample on its way. Every form of exec takes its turn. */
#include "tests/programs/awkward/awkward.h"

static void exec_by(int form, char *count)
{
	char *arguments[] = { "again", count, NULL };
	switch (form) {
	case 0:
		execl(SELF, "again", count, (char *)NULL);
		break;
	case 1:
		execle(SELF, "again", count, (char *)NULL, environ);
		break;
	case 2:
		execlp(SELF, "again", count, (char *)NULL);
		break;
	case 3:
		execv(SELF, arguments);
		break;
	case 4:
		execve(SELF, arguments, environ);
		break;
	case 5:
		execvp(SELF, arguments);
		break;
	case 6:
		execvpe(SELF, arguments, environ);
		break;
	case 7:
		fexecve(open(SELF, O_RDONLY | O_CLOEXEC), arguments, environ);
		break;
	case 8:
		execveat(AT_FDCWD, SELF, arguments, environ, 0);
		break;
	default:
		syscall(SYS_execve, SELF, arguments, environ);
	}
	err(1, "exec form %d", form);
}

int main(int argc, char **argv)
{
	int done = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
	char count[16];
	EACH_SAMPLING_SIGNAL(sig)
		CHECK(!is_blocked(sig) && handler_of(sig) == SIG_DFL);
	if (done < 150) {
		spin(done * 2000L);
		snprintf(count, sizeof count, "%d", done + 1);
		exec_by(done % 10, count);
	}
	marked_work(WORK_US);
	return say_ok();
}
