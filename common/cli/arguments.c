#include "common/cli/arguments.h"

#include "common/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* The command's own options, then the program's. NULL past the last. */
static const Option *option_at(const Program *program, const Command *command, size_t index)
{
    size_t count = 0;
    while (command->options && command->options[count].name)
        count++;
    return index < count ? &command->options[index] : index == count ? &program->location : NULL;
}

/* *attached is the value given in the same word, or NULL. */
static const Option *find_option(const Program *program, const Command *command, const char *word,
                                 const char **attached, Error *error)
{
    if (word[1] == program->location_letter) {
        *attached = word[2] ? word + 2 : NULL;
        return &program->location;
    }
    const char *equals = strchr(word, '=');
    *attached = equals ? equals + 1 : NULL;
    char *typed = string_copy_sized(word, strcspn(word, "="));
    const char *name = typed + strspn(typed, "-");
    const Option *nearest = &program->location;
    const Option *option;
    for (size_t at = 0; (option = option_at(program, command, at)); at++) {
        if (name == typed + 2 && strcmp(name, option->name) == 0)
            break;
        if (text_distance(name, option->name) < text_distance(name, nearest->name))
            nearest = option;
    }
    if (!option) {
        error_set(error, ERROR_CONFIG, NULL, "\"%s\" has no option %s", command->name, typed);
        if (text_distance(name, nearest->name) <= 2)
            error_hint(error, "Did you mean --%s?", nearest->name);
    }
    free(typed);
    return option;
}

static bool add_option(Arguments *arguments, const Option *option, const char *value, Error *error)
{
    /* An empty value is most often an unset shell variable. */
    if (option->value && (!value || !*value))
        return error_set(error, ERROR_CONFIG, NULL, "--%s needs a value: %s", option->name, option->value);
    if (!option->value && value)
        return error_set(error, ERROR_CONFIG, NULL, "--%s takes no value", option->name);
    if (option->value && !option->repeatable && arguments_flag(arguments, option->name))
        return error_set(error, ERROR_CONFIG, NULL, "--%s is given twice", option->name);
    arguments->options[arguments->option_count++] = (GivenOption){option, value};
    return true;
}

bool arguments_parse(const Program *program, const Command *command, char **words, size_t count, Arguments *arguments,
                     Error *error)
{
    *arguments = (Arguments){.options = memory_zeroed(count, sizeof(GivenOption)),
                             .operands = memory_zeroed(count, sizeof(char *))};
    bool only_operands = false;
    for (size_t at = 0; at < count; at++) {
        const char *word = words[at];
        if (only_operands || word[0] != '-' || !word[1]) {
            arguments->operands[arguments->operand_count++] = word;
        } else if (strcmp(word, "--") == 0) {
            only_operands = true;
        } else {
            const char *value;
            const Option *option = find_option(program, command, word, &value, error);
            if (option && option->value && !value && at + 1 < count)
                value = words[++at];
            if (!option || !add_option(arguments, option, value, error))
                return false;
        }
    }
    if (arguments->operand_count < command->min_operands)
        return error_set(error, ERROR_CONFIG, NULL, "\"%s\" needs %s", command->name, command->operands);
    if (arguments->operand_count > command->max_operands)
        return error_set(error, ERROR_CONFIG, NULL, "\"%s\" did not expect \"%s\"", command->name,
                         arguments->operands[command->max_operands]);
    return true;
}

void arguments_free(Arguments *arguments)
{
    free(arguments->options);
    free(arguments->operands);
}

static const GivenOption *find_given(const Arguments *arguments, const char *name, size_t index)
{
    for (size_t at = 0; at < arguments->option_count; at++) {
        if (strcmp(arguments->options[at].option->name, name) == 0 && index-- == 0)
            return &arguments->options[at];
    }
    return NULL;
}

bool arguments_flag(const Arguments *arguments, const char *name)
{
    return find_given(arguments, name, 0) != NULL;
}

const char *arguments_value(const Arguments *arguments, const char *name)
{
    return arguments_value_at(arguments, name, 0);
}

const char *arguments_value_at(const Arguments *arguments, const char *name, size_t index)
{
    const GivenOption *given = find_given(arguments, name, index);
    return given ? given->value : NULL;
}

bool arguments_number(const Arguments *arguments, const char *name, uint64_t *value, Error *error)
{
    const char *text = arguments_value(arguments, name);
    return !text || text_parse_u64(text, value) ||
           error_set(error, ERROR_CONFIG, NULL, "--%s needs a whole number, not \"%s\"", name, text);
}

bool arguments_duration(const Arguments *arguments, const char *name, int64_t *ms, Error *error)
{
    const char *text = arguments_value(arguments, name);
    return !text || text_parse_duration(text, ms) ||
           error_set(error, ERROR_CONFIG, "Give it a unit, as in 30s, 10min, 72h or 7d.",
                     "--%s needs a duration, not \"%s\"", name, text);
}

size_t arguments_operand_count(const Arguments *arguments)
{
    return arguments->operand_count;
}

const char *arguments_operand(const Arguments *arguments, size_t index)
{
    return index < arguments->operand_count ? arguments->operands[index] : NULL;
}

bool arguments_confirm(const Arguments *arguments, Error *error, const char *format, ...)
{
    if (arguments_flag(arguments, "yes") || !isatty(STDIN_FILENO))
        return true;
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputs(" [y/N] ", stderr);
    char answer[16];
    if (fgets(answer, sizeof answer, stdin) && (strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0))
        return true;
    return error_set(error, ERROR_FAILED, NULL, "cancelled; nothing was changed");
}
