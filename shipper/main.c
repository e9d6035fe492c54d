#include "shipper/settings.h"

int main(int count, char **words)
{
    static const Program SHIP = {
        .name = "placer-ship",
        .summary = "sends PostgreSQL's WAL from a production host to placer's mining host",
        .example = "placer-ship status -c " DEFAULT_SETTINGS,
        .location = {.name = "config", .value = "FILE", .help = "the settings (default: " DEFAULT_SETTINGS ")"},
        .location_letter = 'c',
    };
    return command_main(&SHIP, count, words);
}
