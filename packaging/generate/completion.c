// What the shells are told about each command: its options, their values and its operands.
#include "packaging/generate/generate.h"

#include <stdio.h>
#include <string.h>

// How each shell completes one kind of word. For zsh it is an action of _arguments.
struct kind {
	const char *bash, *zsh;
};

static const struct kind anything = { "anything", " " }, file = { "file", "_files" },
			 folder = { "folder", "_files -/" }, pid = { "pid", "_pids" },
			 command_line = { "command", "_normal" }, choice = { "choice", "compadd" },
			 list = { "list", "_sequence compadd -" };

static const struct cli_option help_option = { .name = "help", .help = "show this command's help" };

static const struct kind *kind_of_operands(const struct command *command)
{
	if (command->runs_command)
		return &command_line;
	return strstr(command->usage, "PID") ? &pid : &file;
}

// Prints the kind of an option's value, and the choices if there are any.
static void print_value(const struct cli_option *option, bool for_zsh)
{
	cli_list choices = cli_choices(option);
	const struct kind *kind = &anything;

	if (choices.count)
		kind = strcmp(option->value, "LIST") ? &choice : &list;
	else if (strstr(option->value, "FILE"))
		kind = &file;
	else if (strstr(option->value, "DIR"))
		kind = &folder;
	fputs(for_zsh ? kind->zsh : kind->bash, stdout);
	vec_each(word, &choices)
		printf(" %s", *word);
	vec_free(&choices);
}

// `print` gets each spelling of each option.
static void print_options(const struct command *command,
			  void (*print)(const char *spelling, const struct cli_option *option))
{
	each_group(group, command) {
		for (const struct cli_option *option = group->options; option->name; option++) {
			char *spelling = xasprintf("--%s", option->name);

			print(spelling, option);
			free(spelling);
			if (option->letter)
				print((char[]){ '-', option->letter, 0 }, option);
		}
	}
	print("--help", &help_option);
}

static void print_bash_option(const char *spelling, const struct cli_option *option)
{
	printf("\t\t\t[%s]='", spelling);
	if (option->value)
		print_value(option, false);
	puts("'");
}

void print_bash_tables(void)
{
	printf("\n_ringside_look_up() {\n\tcommands='");
	for (const struct command *const *command = commands; *command; command++)
		printf("%s ", (*command)->name);
	puts("'\n\tcase $1 in");
	for (const struct command *const *command = commands; *command; command++) {
		printf("\t%s)\n\t\toperands=%s options=(\n", (*command)->name,
		       kind_of_operands(*command)->bash);
		print_options(*command, print_bash_option);
		puts("\t\t) ;;");
	}
	puts("\tesac\n}");
}

// For between single quotes, in a specification of _arguments. A table in the text is left out.
static void print_zsh_text(const char *text)
{
	for (; *text && strncmp(text, "\n ", 2) != 0; text++) {
		if (*text == '\'')
			fputs("'\\'", stdout);
		else if (strchr("[]:\\", *text))
			putchar('\\');
		putchar(*text == '\n' ? ' ' : *text);
	}
}

static void print_zsh_option(const char *spelling, const struct cli_option *option)
{
	// The star lets an option be repeated, as all may be.
	printf("\t\t\t'*%s%s[", spelling, !option->value ? "" : spelling[1] == '-' ? "=" : "+");
	print_zsh_text(option->help);
	putchar(']');
	if (option->value) {
		putchar(':');
		print_zsh_text(option->value);
		putchar(':');
		print_value(option, true);
	}
	puts("'");
}

void print_zsh_tables(void)
{
	puts("#compdef ringside\n\n_ringside_look_up() {\n\tsubcommands=(");
	for (const struct command *const *command = commands; *command; command++) {
		printf("\t\t'%s:", (*command)->name);
		print_zsh_text((*command)->summary);
		puts("'");
	}
	puts("\t)\n\tcase $1 in");
	for (const struct command *const *command = commands; *command; command++) {
		const struct kind *operands = kind_of_operands(*command);

		printf("\t%s)\n\t\tspecifications=(\n", (*command)->name);
		print_options(*command, print_zsh_option);
		printf("\t\t\t'%s:%s:%s'\n\t\t) ;;\n", operands == &command_line ? "(-)*:" : "*",
		       operands->bash, operands->zsh);
	}
	puts("\tesac\n}\n");
}
