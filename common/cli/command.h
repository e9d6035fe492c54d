/* Command lines. A command is one REGISTER_COMMAND in any file of a program; help and completion come from it. */
#pragma once

#include "common/base/error.h"

#include <stddef.h>
#include <stdint.h>

enum {
    EXIT_DONE = 0,   /* or yes */
    EXIT_FAILED = 1, /* or no */
    EXIT_USAGE = 2,
    EXIT_CANNOT_TELL = 3,
};

typedef struct {
    const char *name;  /* "database", for --database */
    const char *value; /* "NAME" if it takes one; NULL for a flag */
    const char *help;
    bool repeatable;
} Option;

/* clang-format off */
#define OPTION_JSON {.name = "json", .help = "print JSON"}
#define OPTION_DRY_RUN {.name = "dry-run", .help = "say what would be done, and do nothing"}
#define OPTION_YES {.name = "yes", .help = "do not ask first"}
/* clang-format on */

typedef struct Arguments Arguments;

typedef struct {
    const char *name;     /* one or two words: "retention check" */
    const char *operands; /* for the usage line: "NAME [ID]"; NULL if none */
    size_t min_operands;
    size_t max_operands;
    const char *summary;     /* one line, lower case, no full stop */
    const char *description; /* further sentences, or NULL; wrapped when printed */
    const char *example;     /* a whole command line */
    const Option *options;   /* ends with {0}; NULL if none */
    /* Returns the exit code. If it has set *error, that is logged: `return command_fail(error)`. */
    int (*run)(const Arguments *arguments, Error *error);
} Command;

#define REGISTER_COMMAND(command) \
    static const Command *const registered_##command __attribute__((used, section("placer_commands"))) = &(command)

typedef struct {
    const char *name;
    const char *summary;
    const char *example;
    Option location; /* the option that every command takes: --home or --config */
    char location_letter;
} Program;

int command_main(const Program *program, int count, char **words);
/* EXIT_USAGE for ERROR_CONFIG, else EXIT_FAILED. */
int command_fail(const Error *error);

static inline int command_result(bool done, const Error *error)
{
    return done ? EXIT_DONE : command_fail(error);
}

bool arguments_flag(const Arguments *arguments, const char *name);
/* NULL if the option was not given. */
const char *arguments_value(const Arguments *arguments, const char *name);
/* The values of a repeatable option, in order; NULL past the last. */
const char *arguments_value_at(const Arguments *arguments, const char *name, size_t index);
/* These leave *value alone if the option was not given. */
MUST_CHECK bool arguments_number(const Arguments *arguments, const char *name, uint64_t *value, Error *error);
MUST_CHECK bool arguments_duration(const Arguments *arguments, const char *name, int64_t *ms, Error *error);
size_t arguments_operand_count(const Arguments *arguments);
/* NULL past the last. */
const char *arguments_operand(const Arguments *arguments, size_t index);

/* Before discarding anything: asks the question on a terminal, unless --yes was given. A no is ERROR_FAILED. */
MUST_CHECK bool arguments_confirm(const Arguments *arguments, Error *error, const char *format, ...) PRINTF_LIKE(3, 4);
