#include "appliance/context.h"
#include "common/base/signals.h"
#include "common/home/home.h"
#include "miner/receive/receiver.h"

#include <unistd.h>

enum {
    FALLBACK_MIN_FREE = 1 << 30,
    ANSWER_COMPRESSION_LEVEL = 1,
};

/* A slip in placer.conf must not leave production with logs that it cannot ship. */
static uint64_t min_free_of(const char *home)
{
    Config *config = NULL;
    Error ignored = {0};
    const Section *retention =
        home_load_config(home, &config, &ignored) ? config_section(config, "retention", NULL) : NULL;
    const uint64_t min_free = retention ? (uint64_t)section_number(retention, "min_free") : FALLBACK_MIN_FREE;
    config_free(config);
    return min_free;
}

static int receive(const Arguments *arguments, Error *error)
{
    if (isatty(STDIN_FILENO)) {
        error_set(error, ERROR_CONFIG, "See \"placer receive --help\" for its line in authorized_keys.",
                  "this command is for sshd to run, not for a terminal");
        return EXIT_USAGE;
    }
    signals_install();
    const Path home = home_path(arguments);
    Link *link = link_new(transport_over_descriptors(STDIN_FILENO, STDOUT_FILENO), RECEIVER_GREETING_TIMEOUT_MS,
                          ANSWER_COMPRESSION_LEVEL);
    bool served = home_check(home.text, NULL, error);
    if (served)
        served = receiver_serve(home.text, min_free_of, link, error);
    else
        link_send_error(link, error);
    link_close(link);
    return command_result(served, error);
}

static const Command RECEIVE = {
    .name = "receive",
    .summary = "take logs, builds or another home's changes from an SSH connection",
    .description = "It speaks the shipping protocol on stdin and stdout, and is meant to be the forced command of the "
                   "sender's key, so that the key can do nothing else. The key's line in authorized_keys starts with "
                   "restrict,command=\"/usr/bin/placer receive -D HOME\". It works whether or not `placer run` does.",
    .example = "placer receive -D " DEFAULT_HOME,
    .run = receive,
};
REGISTER_COMMAND(RECEIVE);
