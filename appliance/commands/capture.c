/* capture pause, resume, skip and drop. */
#include "appliance/context.h"
#include "common/base/text.h"
#include "miner/capture/control/control.h"
#include "miner/capture/control/turn.h"

#include <inttypes.h>
#include <stdio.h>

static int pause_capture(const Home *home, const Arguments *arguments, Error *error)
{
    (void)arguments;
    if (!capture_set_paused(home->path.text, true, error))
        return command_fail(error);
    puts("Capture is paused. Logs are still received, and consumers work off the queue.");
    return EXIT_DONE;
}

static int resume_capture(const Home *home, const Arguments *arguments, Error *error)
{
    (void)arguments;
    const bool was_paused = capture_is_paused(home->path.text);
    if (was_paused && !capture_set_paused(home->path.text, false, error))
        return command_fail(error);
    puts(was_paused ? "Capture is resumed." : "Capture was not paused.");
    return EXIT_DONE;
}

static void describe_transaction(uint64_t xid, const json_t *open, Buffer *text)
{
    buffer_format(text, "transaction %" PRIu64, xid);
    if (!open) {
        buffer_add_text(text, ", which capture has not come to yet");
        return;
    }
    buffer_add_text(text, " of database \"");
    text_add_printable(text, tree_text_or_empty(open, "database"));
    buffer_format(text, "\", which has %" PRId64 " changes so far", tree_int(open, "changes"));
}

static int skip_transaction(const Home *home, const Arguments *arguments, Error *error)
{
    uint64_t xid;
    json_t *open;
    if (!text_parse_u64(arguments_operand(arguments, 0), &xid) || xid == 0 || xid > INT64_MAX) {
        error_set(error, ERROR_CONFIG, "`placer transactions` lists the open ones.", "\"%s\" is not a transaction id",
                  arguments_operand(arguments, 0));
        return command_fail(error);
    }
    if (!control_find_transaction(home->path.text, arguments_flag(arguments, "force"), &xid, &open, error))
        return command_fail(error);
    Buffer subject = {0};
    describe_transaction(xid, open, &subject);
    const bool dry_run = arguments_flag(arguments, "dry-run");
    const bool done = dry_run || (arguments_confirm(arguments, error, "Skip %s? No consumer will get its rows.",
                                                    buffer_text(&subject)) &&
                                  control_skip(home->path.text, xid, error));
    if (done)
        printf("%s %s.\nIf it commits, mend each apply with `placer compare NAME --converge`.\n",
               dry_run ? "Would skip" : "Skipping", buffer_text(&subject));
    buffer_free(&subject);
    json_decref(open);
    return command_result(done, error);
}

static int drop_database(const Home *home, const Arguments *arguments, Error *error)
{
    const char *database = arguments_operand(arguments, 0);
    const bool dry_run = arguments_flag(arguments, "dry-run");
    const bool done =
        control_check_database(home->path.text, database, error) &&
        (dry_run ||
         (arguments_confirm(arguments, error, "Stop capturing \"%s\"? Its applies will need a new load.", database) &&
          control_drop(home->path.text, database, error)));
    if (done)
        printf("%s capturing database \"%s\". What is in the queue stays. A new `placer-ship build` starts it again.\n",
               dry_run ? "Would stop" : "Stopped", database);
    return command_result(done, error);
}

static int run_pause(const Arguments *arguments, Error *error)
{
    return home_run(arguments, pause_capture, error);
}

static int run_resume(const Arguments *arguments, Error *error)
{
    return home_run(arguments, resume_capture, error);
}

static int run_skip(const Arguments *arguments, Error *error)
{
    return home_run(arguments, skip_transaction, error);
}

static int run_drop(const Arguments *arguments, Error *error)
{
    return home_run(arguments, drop_database, error);
}

static const Command PAUSE = {
    .name = "capture pause",
    .summary = "stop mining, for all consumers",
    .description = "Returns once capture has saved its work. Logs are still received, and the source must keep them "
                   "until they are mined. The pause outlasts a restart.",
    .example = "placer capture pause",
    .run = run_pause,
};
REGISTER_COMMAND(PAUSE);

static const Command RESUME = {
    .name = "capture resume",
    .summary = "go on mining after a pause",
    .example = "placer capture resume",
    .run = run_resume,
};
REGISTER_COMMAND(RESUME);

static const Command SKIP = {
    .name = "capture skip",
    .operands = "XID",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "leave out one transaction's rows, for all consumers",
    .description = "For a transaction that capture cannot mine, or that is too large to be wanted. Its DDL still "
                   "reaches the dictionary and the queue, and a mark takes the place of its rows.",
    .example = "placer capture skip 7421",
    .options = (const Option[]){{.name = "force", .help = "accept an xid that capture does not know to be open"},
                                OPTION_DRY_RUN,
                                OPTION_YES,
                                {0}},
    .run = run_skip,
};
REGISTER_COMMAND(SKIP);

static const Command DROP = {
    .name = "capture drop",
    .operands = "DATABASE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "stop capturing a database",
    .description = "Its open transactions are forgotten, and it holds no more logs. Nothing changes on the source. A "
                   "later build starts it again, and its applies then need \"placer instantiate NAME --reload\".",
    .example = "placer capture drop scratch",
    .options = (const Option[]){OPTION_DRY_RUN, OPTION_YES, {0}},
    .run = run_drop,
};
REGISTER_COMMAND(DROP);
