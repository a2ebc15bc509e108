/* Loads a library that calls nothing before its constructor, which adds a filter with an
 * instruction of its own. Then it does the same where the loader's code cannot be written to. */
#include "tests/programs/awkward/awkward.h"

#include <dlfcn.h>
#include <sched.h>
#include <sys/mount.h>

static void load(int flags)
{
	burn(3 * BRIEFLY_US);
	CHECK(dlopen(beside_self("libbare.so"), flags) != NULL);
}

static void load_without_proc(int unused UNUSED)
{
	char self[PATH_MAX], library[PATH_MAX];
	snprintf(self, sizeof self, "%s", beside_self("bare_seccomp"));
	snprintf(library, sizeof library, "%s", beside_self("libbare.so"));
	if (!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
	    !mount("none", "/proc", "tmpfs", MS_RDONLY, NULL))
		CHECK(execl(self, self, library, (char *)NULL) == 0);
}

int main(int count, char **arguments)
{
	if (count > 1)
		return !dlopen(arguments[1], RTLD_NOW);
	CHECK(status_of(load, RTLD_NOW) == 0);
	CHECK(status_of(load, RTLD_LAZY | RTLD_DEEPBIND) == 0);
	CHECK(!agent_may_withdraw() || status_of(load_without_proc, 0) == 0);
	marked_work(WORK_US);
	return say_ok();
}
