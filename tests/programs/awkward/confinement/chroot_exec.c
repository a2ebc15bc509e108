/* Builds a root that holds only the C library and itself as /bin/sh, enters it, and starts that
 * shell by exec, system and popen. The loader in there must have nothing to complain about. */
#include "tests/programs/awkward/confinement/confine.h"

#include <dlfcn.h>
#include <sys/stat.h>

static void copy_into_root(const char *from, const char *to)
{
	char path[4096];
	snprintf(path, sizeof path, "root%s", to);
	for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	copy_program(from, path);
}

static void run_shell(int unused UNUSED)
{
	execl("/bin/sh", "sh", "-c", "", (char *)NULL);
	err(1, "exec");
}

int main(int argc, char **argv UNUSED)
{
	Dl_info libc;
	if (argc > 1) {
		marked_work(WORK_US / 2);
		return 7;
	}
	CHECK(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
	copy_into_root(libc.dli_fname, libc.dli_fname);
	copy_into_root(LOADER, LOADER);
	copy_into_root(SELF, "/bin/sh");
	enter_namespaces(0);
	CHECK(chroot("root") == 0 && chdir("/") == 0);
	CHECK(status_of(run_shell, 0) == 7 << 8);
	CHECK(system("work") == 7 << 8 && pclose(popen("work", "r")) == 7 << 8);
	return say_ok();
}
