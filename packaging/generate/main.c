#include "packaging/generate/generate.h"
#include "tools/cli/terminal.h"

#include <string.h>

static bool print_page(const char *name)
{
	for (const struct command *const *command = commands; *command; command++) {
		if (!strcmp((*command)->name, name)) {
			print_command_page(*command);
			return true;
		}
	}
	return false;
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "";

	if (!strcmp(what, "bash")) {
		print_bash_tables();
	} else if (!strcmp(what, "zsh")) {
		print_zsh_tables();
	} else if (!strcmp(what, "overview")) {
		print_overview_page();
	} else if (strcmp(what, "page") != 0 || argc != 3 || !print_page(argv[2])) {
		fputs("Usage: generate bash | zsh | overview | page COMMAND\n", stderr);
		return EXIT_TROUBLE;
	}
	return finish_output(0);
}
