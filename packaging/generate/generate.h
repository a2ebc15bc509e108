// Prints, from the commands' own tables, what would otherwise repeat them and drift.
#pragma once

#include "tools/commands.h"

// The start of ringside(1), which packaging/overview.man ends.
void print_overview_page(void);
void print_command_page(const struct command *command);

// The tables that the scripts in packaging/completion/ consult.
void print_bash_tables(void);
void print_zsh_tables(void);
