#include "common/cli/help.h"

#include "common/base/version.h"
#include "common/json/print.h"
#include "common/json/tree.h"

#include <ctype.h>
#include <stdio.h>

enum {
    LINE_WIDTH = 100,
    TERM_WIDTH = 28,
};

/* The cursor is at column `indent`. */
static void print_wrapped(const char *text, int indent)
{
    for (int column = indent; *text;) {
        const int word = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + word > LINE_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", word, text);
        text += word;
        if (*text == '\n')
            column = printf("\n%*s", indent, "") - 1;
        text += *text != '\0';
    }
    putchar('\n');
}

static void print_definition(int printed, const char *text)
{
    if (printed + 2 > TERM_WIDTH)
        printf("\n%*s", TERM_WIDTH, "");
    else
        printf("%*s", TERM_WIDTH - printed, "");
    print_wrapped(text, TERM_WIDTH);
}

static void print_option(const Option *option, char letter)
{
    const int printed = letter ? printf("  -%c, ", letter) : printf("  ");
    print_definition(printed + printf("--%s %s", option->name, option->value ? option->value : ""), option->help);
}

bool command_is_in_group(const Command *command, const char *group)
{
    const size_t size = strlen(group);
    return strncmp(command->name, group, size) == 0 && command->name[size] == ' ';
}

void help_print_overview(const Program *program, const Command *const *commands, const char *group)
{
    printf("%s: %s\n\nUsage: %s COMMAND [OPTION]...\n\nCommands:\n", program->name, program->summary, program->name);
    const Command *first = NULL;
    for (; *commands; commands++) {
        if (group && !command_is_in_group(*commands, group))
            continue;
        print_definition(printf("  %s", (*commands)->name), (*commands)->summary);
        first = first ? first : *commands;
    }
    puts("\nOptions:");
    print_option(&program->location, program->location_letter);
    print_option(&(Option){.name = "help", .help = "after a command: its options and an example"}, 'h');
    print_option(&(Option){.name = "version", .help = "print the version"}, 0);
    if (first)
        printf("\nExample:\n  %s\n", group ? first->example : program->example);
}

void help_print_command(const Program *program, const Command *command)
{
    printf("Usage: %s %s%s%s [OPTION]...\n\n%c%s.\n", program->name, command->name, command->operands ? " " : "",
           command->operands ? command->operands : "", toupper((unsigned char)command->summary[0]),
           command->summary + 1);
    if (command->description) {
        putchar('\n');
        print_wrapped(command->description, 0);
    }
    puts("\nOptions:");
    for (const Option *option = command->options; option && option->name; option++)
        print_option(option, 0);
    print_option(&program->location, program->location_letter);
    printf("\nExample:\n  %s\n", command->example);
}

static json_t *describe_option(const Option *option)
{
    return json_pack("{ss ss? ss sb}", "name", option->name, "value", option->value, "help", option->help, "repeatable",
                     option->repeatable);
}

void help_print_json(const Program *program, const Command *const *commands)
{
    json_t *help =
        json_pack("{ss ss ss ss# so}", "name", program->name, "summary", program->summary, "version", PLACER_VERSION,
                  "location_letter", &program->location_letter, 1, "location", describe_option(&program->location));
    for (; *commands; commands++) {
        const Command *command = *commands;
        json_t *described =
            json_pack("{ss ss? ss ss? ss s[]}", "name", command->name, "operands", command->operands, "summary",
                      command->summary, "description", command->description, "example", command->example, "options");
        for (const Option *option = command->options; option && option->name; option++)
            json_array_append_new(tree_array(described, "options"), describe_option(option));
        json_array_append_new(tree_array(help, "commands"), described);
    }
    json_print(help);
    json_decref(help);
}
