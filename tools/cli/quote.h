// Words as a shell would take them. The results are from malloc.
#pragma once

char *quote_command(char *const *words); // They end with NULL.
char *quote_word(const char *word);
