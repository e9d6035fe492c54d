#include "appliance/context.h"

int main(int count, char **words)
{
    static const Program PLACER = {
        .name = "placer",
        .summary = "turns PostgreSQL's shipped WAL into committed changes, and forwards them",
        .example = "placer status -D " DEFAULT_HOME,
        .location = {.name = "home", .value = "HOME", .help = "the home (default: PLACER_HOME, else " DEFAULT_HOME ")"},
        .location_letter = 'D',
    };
    return command_main(&PLACER, count, words);
}
