#include "common/cli/command.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/cli/arguments.h"
#include "common/cli/help.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

/* The linker gathers every REGISTER_COMMAND between these two. */
extern const Command *const registered_first[] __asm__("__start_placer_commands") __attribute__((weak));
extern const Command *const registered_end[] __asm__("__stop_placer_commands") __attribute__((weak));

static int compare_commands(const void *left, const void *right)
{
    return strcmp((*(const Command *const *)left)->name, (*(const Command *const *)right)->name);
}

static const Command **list_commands(void)
{
    const size_t count = ((uintptr_t)registered_end - (uintptr_t)registered_first) / sizeof(Command *);
    const Command **commands = memory_zeroed(count + 1, sizeof(Command *));
    for (size_t at = 0; at < count; at++)
        commands[at] = registered_first[at];
    qsort(commands, count, sizeof(Command *), compare_commands);
    return commands;
}

static bool has_word(char **words, size_t count, const char *wanted)
{
    for (size_t at = 0; at < count && strcmp(words[at], "--") != 0; at++) {
        if (strcmp(words[at], wanted) == 0)
            return true;
    }
    return false;
}

/* Moves the next word that is not the location option or its value to words[to]. */
static bool bring_forward(const Program *program, char **words, size_t count, size_t to)
{
    for (size_t at = to; at < count; at++) {
        char *word = words[at];
        if (word[0] != '-') {
            memmove(words + to + 1, words + to, (at - to) * sizeof *words);
            words[to] = word;
            return true;
        }
        const bool by_letter = word[1] == program->location_letter && !word[2];
        at += by_letter || (word[1] == '-' && strcmp(word + 2, program->location.name) == 0);
    }
    return false;
}

static const Command *find_command(const Command *const *commands, const char *name)
{
    while (*commands && strcmp((*commands)->name, name) != 0)
        commands++;
    return *commands;
}

static bool is_group(const Command *const *commands, const char *word)
{
    while (*commands && !command_is_in_group(*commands, word))
        commands++;
    return *commands != NULL;
}

static int refuse_unknown(const Program *program, const Command *const *commands, const char *name, Error *error)
{
    const Command *nearest = *commands;
    for (; *commands; commands++) {
        if (text_distance(name, (*commands)->name) < text_distance(name, nearest->name))
            nearest = *commands;
    }
    error_set(error, ERROR_CONFIG, NULL, "there is no command \"%s\"", name);
    if (nearest && text_distance(name, nearest->name) <= 3)
        error_hint(error, "Did you mean \"%s\"? \"%s --help\" lists them all.", nearest->name, program->name);
    else
        error_hint(error, "\"%s --help\" lists the commands.", program->name);
    return EXIT_USAGE;
}

static int refuse_incomplete(const Program *program, const char *group, Error *error)
{
    const char *space = *group ? " " : "";
    error_set(error, ERROR_CONFIG, NULL, "\"%s%s%s\" needs a command", program->name, space, group);
    error_hint(error, "\"%s%s%s --help\" lists them.", program->name, space, group);
    return EXIT_USAGE;
}

static int run_command(const Program *program, const Command *command, char **words, size_t count, Error *error)
{
    Arguments arguments;
    int code = EXIT_USAGE;
    if (arguments_parse(program, command, words, count, &arguments, error))
        code = command->run(&arguments, error);
    else if (!error->hint[0])
        error_hint(error, "See \"%s %s --help\".", program->name, command->name);
    arguments_free(&arguments);
    return code;
}

static int dispatch(const Program *program, const Command *const *commands, char **words, size_t count, Error *error)
{
    const bool by_word = count > 0 && strcmp(words[0], "help") == 0;
    const bool wants_help = by_word || has_word(words, count, "--help") || has_word(words, count, "-h");
    words += by_word;
    count -= by_word;
    if (!bring_forward(program, words, count, 0)) {
        if (has_word(words, count, "--version"))
            printf("%s %s\n", program->name, PLACER_VERSION);
        else if (wants_help && has_word(words, count, "--json"))
            help_print_json(program, commands);
        else if (wants_help)
            help_print_overview(program, commands, NULL);
        else
            return refuse_incomplete(program, "", error);
        return EXIT_DONE;
    }

    const bool group = is_group(commands, words[0]);
    const bool two_words = group && bring_forward(program, words, count, 1);
    char name[128];
    snprintf(name, sizeof name, "%s%s%s", words[0], two_words ? " " : "", two_words ? words[1] : "");
    const Command *command = find_command(commands, name);
    const size_t used = command && two_words ? 2 : 1;
    command = command ? command : find_command(commands, words[0]);
    if (command && !wants_help)
        return run_command(program, command, words + used, count - used, error);
    if (command) {
        help_print_command(program, command);
        return EXIT_DONE;
    }
    if (!group || two_words)
        return refuse_unknown(program, commands, name, error);
    if (!wants_help)
        return refuse_incomplete(program, name, error);
    help_print_overview(program, commands, name);
    return EXIT_DONE;
}

int command_main(const Program *program, int count, char **words)
{
    log_set_name(program->name);
    /* A write past a file size limit then fails like any other, with a message. */
    signal(SIGXFSZ, SIG_IGN);
    const Command **commands = list_commands();
    Error error = {0};
    int code = dispatch(program, commands, words + 1, (size_t)count - 1, &error);
    free(commands);
    if ((fflush(stdout) != 0 || ferror(stdout)) && code == EXIT_DONE) {
        error_system(&error, "could not write the output");
        code = EXIT_FAILED;
    }
    if (code != EXIT_DONE && error.kind)
        log_error(&error);
    return code;
}

int command_fail(const Error *error)
{
    return error->kind == ERROR_CONFIG ? EXIT_USAGE : EXIT_FAILED;
}
