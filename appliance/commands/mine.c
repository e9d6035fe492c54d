#include "appliance/context.h"
#include "appliance/mine/printing.h"
#include "apply/subscriber/range.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/home/home.h"
#include "common/rules/settings.h"
#include "miner/past/past.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    DEFAULT_MEMORY_LIMIT = 256 * 1024 * 1024,
    MIN_MEMORY_LIMIT = 64 * 1024,
};

static bool read_bound(const Arguments *arguments, const char *option, PastBound *bound, Error *error)
{
    const char *text = arguments_value(arguments, option + strlen("--"));
    return !text || text_equal(text, "oldest") || range_parse_bound(option, text, &bound->scn, &bound->time, error);
}

static bool read_range(const Arguments *arguments, PastQuery *query, Error *error)
{
    if (!read_bound(arguments, "--from", &query->from, error) || !read_bound(arguments, "--to", &query->to, error) ||
        !arguments_number(arguments, "xid", &query->xid, error))
        return false;
    const char *to = arguments_value(arguments, "to");
    if (to && !query->to.scn && !query->to.time)
        return error_set(error, ERROR_CONFIG, NULL, "nothing comes before --to %s", to);
    if ((query->to.scn && query->from.scn > query->to.scn) || (query->to.time && query->from.time > query->to.time))
        return error_set(error, ERROR_CONFIG, NULL, "--from is later than --to");
    if (query->xid == 0 && arguments_value(arguments, "xid"))
        return error_set(error, ERROR_CONFIG, NULL, "--xid must be at least 1");
    return true;
}

static bool read_timeline(const Arguments *arguments, uint32_t *timeline, Error *error)
{
    uint64_t number = 0;
    if (!arguments_value(arguments, "timeline"))
        return true;
    if (!arguments_value(arguments, "backup"))
        return error_set(error, ERROR_CONFIG, NULL, "--timeline needs --backup, since a home has only one history");
    if (!arguments_number(arguments, "timeline", &number, error))
        return false;
    *timeline = (uint32_t)number;
    return (number > 0 && number <= UINT32_MAX) ||
           error_set(error, ERROR_CONFIG, NULL, "--timeline must be from 1 to %u", UINT32_MAX);
}

static bool read_memory_limit(const Arguments *arguments, uint64_t *limit, Error *error)
{
    const char *text = arguments_value(arguments, "memory-limit");
    *limit = DEFAULT_MEMORY_LIMIT;
    return !text || (text_parse_size(text, limit) && *limit >= MIN_MEMORY_LIMIT) ||
           error_set(error, ERROR_CONFIG, "Give a size such as 256MB.", "--memory-limit \"%s\" is not a size from 64kB",
                     text);
}

static bool check_source(const Arguments *arguments, Error *error)
{
    if (arguments_value(arguments, "backup"))
        return true;
    if (arguments_value(arguments, "wal") || arguments_value(arguments, "restore-command"))
        return error_set(error, ERROR_CONFIG, "Add --backup with a base backup from before the range.",
                         "logs alone cannot be mined, since they do not say what the tables look like");
    return home_check(home_path(arguments).text, NULL, error);
}

/* The caller frees the array. */
static const char **list_databases(const Arguments *arguments)
{
    size_t count = 0;
    while (arguments_value_at(arguments, "database", count))
        count++;
    const char **names = memory_zeroed(count + 1, sizeof *names);
    for (size_t at = 0; at < count; at++)
        names[at] = arguments_value_at(arguments, "database", at);
    return names;
}

static bool mine_source(const Arguments *arguments, const PastQuery *query, Error *error)
{
    const char *backup = arguments_value(arguments, "backup");
    if (!backup)
        return past_mine_home(query, home_path(arguments).text, error);
    return past_mine_backup(query, backup, arguments_value(arguments, "wal"),
                            arguments_value(arguments, "restore-command"), error);
}

/* Whatever fails, the whole transactions before it are printed. */
static bool mine_and_print(const Arguments *arguments, PastQuery *query, const RuleSet *rules, Printer *printer,
                           Error *error)
{
    Printing *printing;
    if (!printing_start(printer, rules, &printing, error))
        return false;
    query->encoder = printing_encoder(printing);
    const bool mined = mine_source(arguments, query, error);
    Error later; /* either follows from a failure that is reported, or hides behind it */
    encoder_abandon(query->encoder);
    const bool handed_over = encoder_flush(query->encoder, mined ? error : &later);
    uint64_t transactions;
    if (!printing_finish(printing, &transactions, error) || !mined || !handed_over) {
        if (!printer_flush(printer, &later) && later.system_code != error->system_code)
            log_error(&later);
        return false;
    }
    if (transactions == 0)
        log_info("no change matches");
    return printer_finish(printer, error);
}

static int run_mine(const Arguments *arguments, Error *error)
{
    PastQuery query = {0};
    /* A rule set notes what it has matched, so each thread has its own. */
    RuleSet *mining_rules = NULL;
    RuleSet *printing_rules = NULL;
    Printer *printer = NULL;
    const char **databases = list_databases(arguments);
    bool done = read_range(arguments, &query, error) && read_timeline(arguments, &query.timeline, error) &&
                read_memory_limit(arguments, &query.memory_limit, error) &&
                rule_set_from_arguments(arguments, &mining_rules, error) &&
                rule_set_from_arguments(arguments, &printing_rules, error) &&
                printer_open(arguments_value(arguments, "format"), STDOUT_FILENO, NULL, &printer, error) &&
                check_source(arguments, error);
    if (done) {
        signals_install(); /* so that an interrupt leaves no scratch folder behind */
        if (printer_undoes(printer))
            rule_set_keep_updates(printing_rules);
        query.must_be_whole = printer_writes_script(printer);
        query.databases = databases;
        query.rules = mining_rules;
        done = mine_and_print(arguments, &query, printing_rules, printer, error);
    }
    if (done)
        rule_set_warn_unused(mining_rules);
    printer_close(printer);
    rule_set_free(printing_rules);
    rule_set_free(mining_rules);
    free(databases);
    if (done || error->system_code != EPIPE)
        return command_result(done, error);
    error->kind = 0; /* a reader such as `head` has had enough */
    return EXIT_FAILED;
}

static const Option OPTIONS[] = {
    {.name = "backup", .value = "DIR", .help = "take the dictionary from this plain base backup, and use no home"},
    {.name = "wal", .value = "DIR", .help = "with --backup: the archived logs, plain or compressed"},
    {.name = "restore-command", .value = "COMMAND", .help = "with --backup: gets log %f into path %p"},
    {.name = "timeline", .value = "NUMBER", .help = "with --backup: follow this one, and not the newest"},
    {.name = "from", .value = "SCN|TIME", .help = "start with the first commit at or after this"},
    {.name = "to", .value = "SCN|TIME", .help = "end with the last commit at or before this"},
    {.name = "xid", .value = "XID", .help = "only this transaction"},
    OPTION_DATABASE,
    OPTION_INCLUDE,
    OPTION_EXCLUDE,
    OPTION_TRANSFORM,
    OPTION_FORMAT,
    {.name = "memory-limit", .value = "SIZE", .help = "spill open transactions to TMPDIR past this (default 256MB)"},
    {0},
};

static const Command MINE = {
    .name = "mine",
    .summary = "print past changes, from a home or from a base backup and its logs",
    .description =
        "It decodes the logs again, so it also finds what [capture] excludes. It keeps no position, changes "
        "nothing, and needs no server. A missing or damaged log ends it with exit code 1, after the "
        "transactions before that log. With --format sql or undo, so does a range that the logs do not cover.",
    .example = "placer mine --backup /srv/base --wal /srv/archive --from 14:00 --to 14:10 --format summary",
    .options = OPTIONS,
    .run = run_mine,
};
REGISTER_COMMAND(MINE);
