// Preloaded into ringside, it cuts the kernel's release down to its numbers, since the rest tells
// one machine from another.
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

__attribute__((constructor)) static void stay_out_of_children(void)
{
	unsetenv("LD_PRELOAD");
}

int uname(struct utsname *name)
{
	if (syscall(SYS_uname, name))
		return -1;
	name->release[strspn(name->release, "0123456789.")] = 0;
	return 0;
}
