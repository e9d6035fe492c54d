/* Parsing of one command's options and operands, for command.c. Commands use the getters in command.h. */
#pragma once

#include "common/cli/command.h"

typedef struct {
    const Option *option;
    const char *value;
} GivenOption;

struct Arguments {
    GivenOption *options;
    size_t option_count;
    const char **operands;
    size_t operand_count;
};

/* Call arguments_free() after a failure too. */
MUST_CHECK bool arguments_parse(const Program *program, const Command *command, char **words, size_t count,
                                Arguments *arguments, Error *error);
void arguments_free(Arguments *arguments);
