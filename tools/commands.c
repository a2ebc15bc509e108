#include "tools/commands.h"

const struct command *const commands[] = {
#define X(name) &name##_command,
	COMMANDS(X)
#undef X
		NULL,
};
