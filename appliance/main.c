#include "appliance/context.h"

#include <malloc.h>

int main(int count, char **words)
{
    static const Program PLACER = {
        .name = "placer",
        .summary = "turns PostgreSQL's shipped WAL into committed changes, and forwards them",
        .example = "placer status -D " DEFAULT_HOME,
        .location = {.name = "home", .value = "HOME", .help = "the home (default: PLACER_HOME, else " DEFAULT_HOME ")"},
        .location_letter = 'D',
    };
    /* Making a table's definition frees hundreds of small blocks, which glibc is quicker to merge at once. */
    mallopt(M_MXFAST, 0);
    return command_main(&PLACER, count, words);
}
