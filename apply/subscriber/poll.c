#include "apply/subscriber/poll.h"

#include "apply/feed/feed.h"
#include "apply/format/coverage.h"
#include "apply/format/format.h"
#include "apply/subscriber/subscriber.h"
#include "common/base/signals.h"
#include "common/home/home.h"
#include "common/queue/head.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ACK_INTERVAL_MS = 1000, /* each costs a sync */
    IDLE_CHECK_MS = 5000,   /* for a reader that has gone away, or a subscriber that was dropped */
};

typedef struct {
    const PollOptions *options;
    Consumer subscriber;
    RuleSet *rules;
    Feed *feed;
    Filter *narrowing;
    Printer *printer;
    File lock;
    Path scratch_folder;

    Scn end;           /* the last commit to print */
    Position finished; /* the last transaction that was printed or passed over */
    Scn acknowledged;
    int64_t next_ack_ms;
    uint64_t changes; /* that were printed */
    bool offered;     /* something passed the subscriber's own rules */
    bool wanted;      /* the open transaction */
    bool found_xid;
    bool done;
} Poll;

static bool check_options(const Poll *poll, Error *error)
{
    const PollOptions *options = poll->options;
    if (options->follow && printer_undoes(poll->printer))
        return error_set(error, ERROR_CONFIG, "Leave --follow out.", "--format %s prints nothing until the end",
                         options->format);
    if (options->acknowledge && options->xid)
        return error_set(error, ERROR_CONFIG, "Move the position with \"placer ack\".",
                         "--ack with --xid would pass over every other transaction");
    return true;
}

static bool take_lock(Poll *poll, Error *error)
{
    const PollOptions *options = poll->options;
    if (!options->acknowledge || home_lock(options->home, path_format(SUBSCRIBER_KIND ".%s", options->name).text,
                                           HOME_LOCK_WAIT_MS, &poll->lock, error))
        return true;
    return error->kind == ERROR_TRANSIENT &&
           error_set(error, ERROR_TRANSIENT, "Give each reader a subscriber of its own.",
                     "another \"poll --ack\" is reading subscriber \"%s\"", options->name);
}

/* Without --follow, a poll ends where the queue did when it began, however fast capture writes. */
static bool find_end(Poll *poll, Error *error)
{
    const PollOptions *options = poll->options;
    QueueHead head;
    if (!queue_head_load(options->home, &head, error))
        return false;
    poll->end = options->follow ? SCN_MAX : head.end.last_commit;
    if (options->to_scn && options->to_scn < poll->end)
        poll->end = options->to_scn;
    return !printer_writes_script(poll->printer) ||
           (coverage_check_from(options->home, options->narrowing, options->from, error) &&
            (options->follow || coverage_check_to(&head.end, (QueueBound){options->to_scn, options->to_time}, error)));
}

static bool open_poll(Poll *poll, Error *error)
{
    const PollOptions *options = poll->options;
    if (!subscriber_load(options->home, options->name, &poll->subscriber, error))
        return false;
    poll->scratch_folder = consumer_folder(options->home, options->name);
    if (!printer_open(options->format, options->descriptor, poll->scratch_folder.text, &poll->printer, error) ||
        !check_options(poll, error) || !take_lock(poll, error))
        return false;

    consumer_free(&poll->subscriber); /* the lock's last holder may have moved it */
    if (!subscriber_load_readable(options->home, options->name, &poll->subscriber, error) ||
        !subscriber_rules(poll->subscriber.extra, &poll->rules, error) || !find_end(poll, error))
        return false;
    if (printer_undoes(poll->printer)) {
        rule_set_keep_updates(poll->rules);
        rule_set_keep_updates(options->narrowing);
    }
    poll->narrowing = filter_new(options->narrowing);
    poll->finished = options->after ? (Position){.scn = *options->after} : poll->subscriber.released;
    poll->acknowledged = poll->finished.scn;
    return feed_open(options->home, poll->rules, poll->finished.scn, &poll->feed, error) &&
           feed_bind(poll->feed, options->name, KEEPS_CHANGES, error);
}

static void close_poll(Poll *poll)
{
    printer_close(poll->printer);
    filter_free(poll->narrowing);
    feed_close(poll->feed);
    rule_set_free(poll->rules);
    consumer_free(&poll->subscriber);
    file_close(&poll->lock);
}

static bool reader_has_left(int descriptor)
{
    struct pollfd output = {.fd = descriptor};
    return poll(&output, 1, 0) > 0;
}

/* As far as it can be known from here: a file is synced, and a pipe was not closed with lines still in it. */
static bool check_delivered(int descriptor, Error *error)
{
    struct stat status;
    int unread = 0;
    if (fstat(descriptor, &status) != 0 || (S_ISREG(status.st_mode) && fdatasync(descriptor) != 0))
        return error_system(error, "could not sync the output");
    if (S_ISFIFO(status.st_mode) && reader_has_left(descriptor) && ioctl(descriptor, FIONREAD, &unread) == 0 &&
        unread > 0)
        return error_set(error, ERROR_FAILED, NULL, "the reader left before the end, so the position stays");
    return true;
}

static bool ack_is_owed(const Poll *poll)
{
    return poll->options->acknowledge && poll->finished.scn > poll->acknowledged;
}

static bool acknowledge(Poll *poll, Error *error)
{
    const PollOptions *options = poll->options;
    if (!ack_is_owed(poll))
        return true;
    poll->acknowledged = poll->finished.scn;
    poll->next_ack_ms = clock_ms() + ACK_INTERVAL_MS;
    return printer_flush(poll->printer, error) && check_delivered(options->descriptor, error) &&
           subscriber_advance(options->home, options->name, &poll->finished, error);
}

static bool acknowledge_if_due(Poll *poll, Error *error)
{
    return !poll->options->follow || !ack_is_owed(poll) || clock_ms() < poll->next_ack_ms || acknowledge(poll, error);
}

/* A reader that acks for itself is given nothing to ack while its tables are quiet, and would hold the queue for ever.
 */
static bool release_quiet_files(Poll *poll, Error *error)
{
    const PollOptions *options = poll->options;
    QueueHead head;
    if (poll->offered || options->acknowledge || options->after)
        return true;
    if (!queue_head_load(options->home, &head, error))
        return false;
    if (poll->acknowledged >= head.end.file || poll->finished.scn < head.end.file)
        return true;
    poll->acknowledged = poll->finished.scn;
    return subscriber_advance(options->home, options->name, &poll->finished, error);
}

static void begin_transaction(Poll *poll, const Transaction *transaction)
{
    const PollOptions *options = poll->options;
    poll->offered = true;
    poll->done =
        transaction->commit_scn > poll->end || (options->to_time && transaction->commit_time > options->to_time);
    /* Marks pass every rule, but another database's say nothing about what is printed here. */
    poll->wanted = (!options->xid || options->xid == transaction->xid || options->xid == short_xid(transaction)) &&
                   (!*transaction->database || (rule_set_includes_database(poll->rules, transaction->database) &&
                                                rule_set_includes_database(options->narrowing, transaction->database)));
}

static bool print_entry(Poll *poll, const Entry *entry, Error *error)
{
    Passed passed;
    if (!filter_pass(poll->narrowing, entry, &passed, error))
        return false;
    for (size_t i = 0; i < passed.count; i++) {
        const EntryKind kind = passed.entries[i]->kind;
        poll->changes += kind != ENTRY_BEGIN && kind != ENTRY_COMMIT;
        if (!printer_add(poll->printer, passed.entries[i], error))
            return false;
    }
    return true;
}

static bool take_entry(Poll *poll, const Entry *entry, Error *error)
{
    const PollOptions *options = poll->options;
    if (entry->kind == ENTRY_BEGIN)
        begin_transaction(poll, entry->transaction);
    if (poll->wanted && !poll->done && !print_entry(poll, entry, error))
        return false;
    if (entry->kind != ENTRY_COMMIT)
        return true;
    poll->found_xid |= poll->wanted && !poll->done;
    poll->finished = feed_position(poll->feed);
    poll->done =
        poll->finished.scn >= poll->end || (options->limit && poll->changes >= options->limit) || stop_requested();
    return acknowledge_if_due(poll, error);
}

static bool check_still_readable(Poll *poll, Error *error)
{
    consumer_free(&poll->subscriber);
    return subscriber_load_readable(poll->options->home, poll->options->name, &poll->subscriber, error);
}

static bool reach_end_of_queue(Poll *poll, Error *error)
{
    const PollOptions *options = poll->options;
    const Position reached = feed_position(poll->feed);
    if (reached.scn > poll->finished.scn)
        poll->finished = reached;
    if (!release_quiet_files(poll, error))
        return false;
    poll->done = !options->follow || stop_requested() || feed_through(poll->feed) > poll->end;
    if (poll->done)
        return true;
    if (!printer_flush(poll->printer, error) || !acknowledge_if_due(poll, error))
        return false;
    feed_wait(poll->feed, ack_is_owed(poll) ? ACK_INTERVAL_MS : IDLE_CHECK_MS);
    poll->done = reader_has_left(options->descriptor);
    return check_still_readable(poll, error);
}

static bool print_transactions(Poll *poll, Error *error)
{
    while (!poll->done) {
        const Entry *entry = NULL;
        if (!feed_next(poll->feed, &entry, error) ||
            !(entry ? take_entry(poll, entry, error) : reach_end_of_queue(poll, error)))
            return false;
    }
    if (poll->options->xid && !poll->found_xid && printer_writes_script(poll->printer))
        return coverage_refuse_xid(poll->options->xid, error);
    return printer_finish(poll->printer, error);
}

/* What came before a failure is still handed over, so that the next poll starts at the transaction that failed. */
static void salvage(Poll *poll, const Error *cause)
{
    Error ignored;
    if (cause->kind != ERROR_IO && printer_flush(poll->printer, &ignored) && !printer_undoes(poll->printer))
        (void)acknowledge(poll, &ignored);
}

bool subscriber_poll(const PollOptions *options, Error *error)
{
    Poll poll = {.options = options};
    bool polled = open_poll(&poll, error);
    if (polled && !print_transactions(&poll, error)) {
        salvage(&poll, error);
        polled = false;
    }
    polled = polled && acknowledge(&poll, error);
    close_poll(&poll);
    return polled;
}
