/* poll and ack, and the forced command that offers just those two over SSH. */
#include "apply/subscriber/poll.h"
#include "appliance/catalogs.h"
#include "appliance/context.h"
#include "apply/format/format.h"
#include "apply/subscriber/range.h"
#include "apply/subscriber/remote.h"
#include "apply/subscriber/subscriber.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/cli/arguments.h"
#include "common/home/home.h"
#include "common/rules/settings.h"

#include <stdlib.h>
#include <unistd.h>

/* Zero would read as "not given", and so print everything. */
static bool read_count(const Arguments *arguments, const char *name, uint64_t *value, Error *error)
{
    return arguments_number(arguments, name, value, error) &&
           (*value > 0 || !arguments_value(arguments, name) ||
            error_set(error, ERROR_CONFIG, NULL, "--%s must be at least 1", name));
}

static bool read_range(const Arguments *arguments, PollOptions *options, Scn *after, Error *error)
{
    const char *from = arguments_value(arguments, "from");
    const char *to = arguments_value(arguments, "to");
    options->after = from ? after : NULL;
    if ((from && !range_find_start(options->home, from, after, error)) ||
        (to && !range_parse_bound("--to", to, &options->to_scn, &options->to_time, error)))
        return false;
    Error no_time; /* as "oldest" is */
    if (from && !scn_parse(from, &options->from.scn) && !timestamp_parse(from, &options->from.time, &no_time))
        options->from.time = 0;
    if (to && !options->to_scn && !options->to_time)
        return error_set(error, ERROR_CONFIG, NULL, "nothing comes before --to %s", to);
    return read_count(arguments, "xid", &options->xid, error) && read_count(arguments, "limit", &options->limit, error);
}

static bool poll_subscriber(const char *home, const char *name, const Arguments *arguments, Error *error)
{
    PollOptions options = {
        .home = home,
        .name = name,
        .format = arguments_value(arguments, "format"),
        .descriptor = STDOUT_FILENO,
        .acknowledge = arguments_flag(arguments, "ack"),
        .follow = arguments_flag(arguments, "follow"),
    };
    Scn after = 0;
    RuleSet *narrowing = NULL;
    if (!home_check(home, NULL, error) || !read_range(arguments, &options, &after, error) ||
        !rule_set_from_arguments(arguments, &narrowing, error))
        return false;
    catalogs_record(home);
    if (options.follow)
        signals_install();
    options.narrowing = narrowing;
    const bool polled = subscriber_poll(&options, error);
    rule_set_free(narrowing);
    return polled;
}

static bool ack_subscriber(const char *home, const char *name, const char *text, Error *error)
{
    Scn scn = 0;
    if (!scn_parse(text, &scn))
        return error_set(error, ERROR_CONFIG, "Give a commit_scn that poll printed, such as 0/16B3748.",
                         "\"%s\" is not an SCN", text);
    return home_check(home, NULL, error) && subscriber_acknowledge(home, name, scn, error);
}

static int run_poll(const Arguments *arguments, Error *error)
{
    const Path home = home_path(arguments);
    return command_result(poll_subscriber(home.text, arguments_operand(arguments, 0), arguments, error), error);
}

static int run_ack(const Arguments *arguments, Error *error)
{
    const Path home = home_path(arguments);
    return command_result(
        ack_subscriber(home.text, arguments_operand(arguments, 0), arguments_operand(arguments, 1), error), error);
}

static const Option POLL_OPTIONS[] = {
    OPTION_FORMAT,
    {.name = "ack", .help = "move the position past what has been written"},
    {.name = "follow", .help = "wait for more, until interrupted"},
    {.name = "limit", .value = "N", .help = "stop at the first commit after N changes"},
    {.name = "from",
     .value = "SCN|TIME",
     .help = "start with this commit, or with \"oldest\", and not at the position"},
    {.name = "to", .value = "SCN|TIME", .help = "end with this commit"},
    {.name = "xid", .value = "XID", .help = "only this transaction"},
    OPTION_DATABASE,
    OPTION_INCLUDE,
    OPTION_EXCLUDE,
    {0},
};

static const Command POLL = {
    .name = "poll",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "print a subscriber's changes",
    .description = "It prints whole transactions from the subscriber's position, and leaves the position there. Store "
                   "them, then run \"placer ack\". Rules given here narrow the subscriber's own.",
    .example = "placer poll audit --limit 1000",
    .options = POLL_OPTIONS,
    .run = run_poll,
};
REGISTER_COMMAND(POLL);

static const Command ACK = {
    .name = "ack",
    .operands = "NAME SCN",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "move a subscriber's position",
    .description = "SCN is the commit_scn of the last transaction that the reader has stored. The position never moves "
                   "back, so an ack can be repeated.",
    .example = "placer ack audit 0/16B3748",
    .run = run_ack,
};
REGISTER_COMMAND(ACK);

static bool refuse_remote(const char *name, Error *error)
{
    error_set(error, ERROR_CONFIG, NULL, "this key may only poll and ack subscriber \"%s\"", name);
    return error_hint(error, "Send \"placer poll %s [OPTIONS]\" or \"placer ack %s SCN\", with no -D.", name, name);
}

static bool serve_words(const char *home, const char *name, char **words, size_t count, Error *error)
{
    static const Program REMOTE = {
        .name = "placer", .location = {.name = "home", .value = "HOME"}, .location_letter = 'D'};
    const bool polls = count > 0 && text_equal(words[0], POLL.name);
    if (!polls && !(count > 0 && text_equal(words[0], ACK.name)))
        return refuse_remote(name, error);

    Arguments remote;
    bool served = arguments_parse(&REMOTE, polls ? &POLL : &ACK, words + 1, count - 1, &remote, error);
    if (served && (arguments_value(&remote, "home") || !text_equal(arguments_operand(&remote, 0), name)))
        served = refuse_remote(name, error);
    else if (served && polls)
        served = poll_subscriber(home, name, &remote, error);
    else if (served)
        served = ack_subscriber(home, name, arguments_operand(&remote, 1), error);
    arguments_free(&remote);
    return served;
}

static int run_serve(const Arguments *arguments, Error *error)
{
    const char *command = getenv("SSH_ORIGINAL_COMMAND");
    const Path home = home_path(arguments);
    NameList words;
    bool served = remote_command_split(command ? command : "", &words, error);
    if (served) {
        const bool has_program =
            words.count > 0 && (text_equal(words.names[0], "placer") || text_ends_with(words.names[0], "/placer"));
        served = serve_words(home.text, arguments_operand(arguments, 0), has_program ? words.names + 1 : words.names,
                             words.count - has_program, error);
    }
    name_list_free(&words);
    return command_result(served, error);
}

static const Command SERVE = {
    .name = "subscriber serve",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "be the forced command behind a remote reader's SSH key",
    .description = "It runs the \"poll\" or \"ack\" that the reader sent, if it is for this subscriber, and refuses "
                   "anything else. In authorized_keys, put restrict,command=\"placer subscriber serve NAME -D HOME\" "
                   "before the key.",
    .example = "placer subscriber serve audit -D " DEFAULT_HOME,
    .run = run_serve,
};
REGISTER_COMMAND(SERVE);
