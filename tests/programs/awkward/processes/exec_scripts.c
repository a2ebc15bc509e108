/* Runs scripts: one for the shell, one without a first line, one whose interpreter is a script,
 * and one whose interpreter is a static program. */
#include "tests/programs/awkward/awkward.h"

#include <sys/stat.h>

static void write_script(const char *name, const char *start, const char *rest)
{
	FILE *script = fopen(name, "w");
	CHECK(script && fprintf(script, "%s%s\n", start, rest) > 0 && fclose(script) == 0);
	CHECK(chmod(name, 0755) == 0);
}

static void run_script(int number)
{
	char name[] = { '.', '/', (char)('0' + number), '\0' };
	execlp(name, name, (char *)NULL);
	err(1, "%s", name);
}

int main(void)
{
	write_script("0", "#!/bin/sh\n", "exit 7");
	write_script("1", "", "exit 7");
	write_script("2", "#! ./0 -x\n", "");
	write_script("3", "#!", beside_self("../foreign/static"));
	for (int number = 0; number < 3; number++)
		CHECK(status_of(run_script, number) == 7 << 8);
	run_script(3);
}
