#include "appliance/context.h"
#include "common/base/text.h"
#include "miner/receive/followed.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    SERVER_DIGITS = 8
};

static bool read_choice(const Arguments *arguments, Offer *choice, Error *error)
{
    static const char HINT[] = "Copy the command from `placer status` or `placer-ship status`.";
    const char *timeline = arguments_value(arguments, "timeline");
    const char *fork = arguments_value(arguments, "fork");
    const char *server = arguments_value(arguments, "server");
    uint64_t number = 0;
    if (!timeline == !server || (server && fork))
        return error_set(error, ERROR_CONFIG, HINT, "give either --timeline or --server");
    if (timeline && (!text_parse_u64(timeline, &number) || number == 0 || number > UINT32_MAX))
        return error_set(error, ERROR_CONFIG, HINT, "\"%s\" is not a timeline", timeline);
    if (fork && !scn_parse(fork, &choice->fork))
        return error_set(error, ERROR_CONFIG, HINT, "\"%s\" is not an SCN", fork);
    if (server && (strlen(server) != SERVER_DIGITS || strspn(server, "0123456789ABCDEFabcdef") != SERVER_DIGITS))
        return error_set(error, ERROR_CONFIG, HINT, "\"%s\" is not a server's id", server);
    choice->timeline = (uint32_t)number;
    choice->server = server ? (uint32_t)strtoul(server, NULL, 16) : 0;
    return true;
}

static int follow(const Home *home, const Arguments *arguments, Error *error)
{
    Offer choice = {0};
    if (!read_choice(arguments, &choice, error) || !followed_accept(home->path.text, &choice, error))
        return command_fail(error);
    if (choice.timeline != 0)
        printf("Timeline %u, which forks at %s, will be followed as soon as an agent offers it again.\n",
               choice.timeline, scn_text(choice.fork).text);
    else
        printf("The logs of %08X will be taken as soon as its agent offers them again.\n", choice.server);
    return EXIT_DONE;
}

static int run(const Arguments *arguments, Error *error)
{
    return home_run(arguments, follow, error);
}

static const Command FOLLOW = {
    .name = "capture follow",
    .summary = "accept a timeline or a server as the source's successor",
    .description = "A failover needs no command. This is for a successor that cannot be told from a restored copy, and "
                   "the message that refuses it gives the options. Its changes then reach every consumer, and a home "
                   "never goes back to an older timeline.",
    .example = "placer capture follow --timeline 2 --fork 0/7000000",
    .options = (const Option[]){{.name = "timeline", .value = "NUMBER", .help = "a newer timeline that was refused"},
                                {.name = "fork", .value = "SCN", .help = "where it forks, if two have that number"},
                                {.name = "server", .value = "ID", .help = "a server or an agent that was refused"},
                                {0}},
    .run = run,
};
REGISTER_COMMAND(FOLLOW);
