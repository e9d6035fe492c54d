/* What a program says of its commands, on stdout. The lists are sorted by name and end with NULL. */
#pragma once

#include "common/cli/command.h"

/* With a group, such as "retention", only the commands that start with that word. */
void help_print_overview(const Program *program, const Command *const *commands, const char *group);
void help_print_command(const Program *program, const Command *command);
/* Everything as JSON. The manual pages, the command reference and shell completion are made from it. */
void help_print_json(const Program *program, const Command *const *commands);

bool command_is_in_group(const Command *command, const char *group);
