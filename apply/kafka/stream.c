#include "apply/kafka/stream.h"

#include "apply/feed/feed.h"
#include "apply/kafka/producer.h"
#include "apply/kafka/record.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/home/report.h"

#include <stdlib.h>

enum {
    BATCH_MS = 500, /* while there is a backlog */
    RELEASE_INTERVAL_MS = 1000,
    IDLE_WAIT_MS = 30000,
};

typedef struct {
    const KafkaSettings *settings;
    Consumer consumer;
    Snapshots *snapshots;
    Producer producer;
    Feed *feed;
    bool finished;

    KafkaPosition position; /* all that it covers is committed in Kafka, or gave no event */
    Timestamp position_time;
    Scn stored; /* the last position written to Kafka */
    Scn released;
    int64_t released_ms;

    Scn highest;  /* of the changes read in this source transaction */
    Scn skip_to;  /* they were sent by an earlier worker, until one reaches this */
    Scn reported; /* the queue's end in the last report */
    ReportTimer timer;
    uint64_t transactions;
    uint64_t changes;
} Stream;

static void report(Stream *stream)
{
    json_t *tree = json_object();
    stream->reported = feed_through(stream->feed);
    tree_set_text(tree, "state", "running");
    tree_set_scn(tree, "scn", stream->position.done.scn);
    tree_set_time(tree, "commit_time", stream->position_time);
    tree_set_scn(tree, "through_scn", stream->producer.began_ms ? stream->position.done.scn : stream->reported);
    tree_set_int(tree, "transactions", (int64_t)stream->transactions);
    tree_set_int(tree, "changes", (int64_t)stream->changes);
    char *name = string_format(KAFKA_KIND ".%s", stream->settings->name);
    report_publish(stream->settings->home, name, tree);
    free(name);
}

static bool release(Stream *stream, bool now, Error *error)
{
    const Position *done = &stream->position.done;
    if (done->scn == stream->released || (!now && clock_ms() - stream->released_ms < RELEASE_INTERVAL_MS))
        return true;
    stream->released = done->scn;
    stream->released_ms = clock_ms();
    return record_release(stream->settings, done, stream->stored, error);
}

/* Commits what has been sent. If that ends inside a source transaction, next is the first entry that has not. */
static bool checkpoint(Stream *stream, const Entry *next, Error *error)
{
    KafkaPosition position = stream->position;
    if (feed_position(stream->feed).scn > position.done.scn)
        position.done = feed_position(stream->feed);
    if (position.open_scn <= position.done.scn)
        position.open_scn = position.open_from = 0;
    if (next) {
        position.done.system_id = next->transaction->system_id;
        position.done.timeline = next->transaction->timeline;
        position.open_scn = next->transaction->commit_scn;
        position.open_from = next->scn;
    }
    if (stream->producer.began_ms) {
        if (!producer_commit(&stream->producer, &position, error))
            return false;
        stream->stored = position.done.scn;
    }
    stream->position = position;
    if (feed_position_time(stream->feed))
        stream->position_time = feed_position_time(stream->feed);
    if (report_is_due(&stream->timer))
        report(stream);
    return release(stream, false, error);
}

static bool is_loaded(void *context, const Transaction *transaction, const Table *table)
{
    const Stream *stream = context;
    return snapshots_cover(stream->snapshots, transaction, table->oid);
}

static bool send_truncates(Stream *stream, const Entry *entry, Error *error)
{
    Entry one = *entry;
    one.table_count = 1;
    for (one.tables = entry->tables; one.tables < entry->tables + entry->table_count; one.tables++) {
        if (!is_loaded(stream, entry->transaction, *one.tables) && !producer_add(&stream->producer, &one, error))
            return false;
    }
    return true;
}

static bool take_mark(Stream *stream, const Entry *entry, Error *error)
{
    const Transaction *transaction = entry->transaction;
    const char *mark = tree_text(entry->detail, "mark"), *name = stream->settings->name;
    const bool concerns_us = !*transaction->database || text_equal(transaction->database, stream->settings->database);
    if (!concerns_us || snapshots_cover(stream->snapshots, transaction, 0))
        return true;
    if (text_equal(mark, MARK_SKIPPED))
        log_warning("capture left out the rows of transaction %u, so its changes cannot be sent; "
                    "`placer instantiate %s` sends the rows as they are now",
                    (uint32_t)transaction->xid, name);
    const bool has_begun = stream->position.exists || stream->stored || stream->producer.began_ms;
    if (!text_equal(mark, MARK_BREAK) || !has_begun)
        return true;
    error_set(error, ERROR_FAILED, NULL, "changes before %s may be missing, because capture began again there",
              scn_text(transaction->commit_scn).text);
    return error_hint(error, "Run `placer instantiate %s --reload`.", name);
}

static bool send_change(Stream *stream, const Entry *entry, Error *error)
{
    stream->changes++;
    if (entry->kind == ENTRY_TRUNCATE || entry->kind == ENTRY_EMPTY)
        return send_truncates(stream, entry, error);
    return producer_add(&stream->producer, entry, error);
}

/* A source transaction can be split only before a change that lies past all its earlier ones. */
static bool take_change(Stream *stream, const Entry *entry, Error *error)
{
    if (entry->scn < stream->skip_to)
        return true;
    stream->skip_to = 0;
    const bool can_split = entry->scn > stream->highest;
    if (can_split)
        stream->highest = entry->scn;
    if (!can_split || !(stop_requested() || producer_must_commit(&stream->producer)))
        return send_change(stream, entry, error);
    stream->finished = stop_requested();
    return checkpoint(stream, entry, error) && (stream->finished || send_change(stream, entry, error));
}

static bool take_begin(Stream *stream, const Entry *entry, Error *error)
{
    const Scn commit_scn = entry->transaction->commit_scn, until = stream->consumer.until;
    stream->finished = until != 0 && commit_scn > until;
    stream->skip_to = commit_scn == stream->position.open_scn ? stream->position.open_from : 0;
    return stream->finished ? checkpoint(stream, NULL, error) : producer_add(&stream->producer, entry, error);
}

static bool take_commit(Stream *stream, Error *error)
{
    const Producer *producer = &stream->producer;
    stream->transactions++;
    stream->highest = 0;
    stream->finished = stop_requested();
    const bool can_wait =
        producer->began_ms && !producer_is_older(producer, BATCH_MS) && !producer_must_commit(producer);
    return (can_wait && !stream->finished) || checkpoint(stream, NULL, error);
}

/* Each snapshot that placer takes leaves one in the log. */
static bool is_snapshot_marker(const Entry *message)
{
    return message->content.size == 0 && text_equal(message->prefix, "placer");
}

static bool take_entry(Stream *stream, const Entry *entry, Error *error)
{
    switch (entry->kind) {
    case ENTRY_BEGIN:
        return take_begin(stream, entry, error);
    case ENTRY_COMMIT:
        return take_commit(stream, error);
    case ENTRY_MARK:
        return take_mark(stream, entry, error);
    case ENTRY_DDL:
    case ENTRY_SEQUENCE:
        return true;
    case ENTRY_MESSAGE:
        return is_snapshot_marker(entry) || take_change(stream, entry, error);
    default:
        return take_change(stream, entry, error);
    }
}

/* was_draining is from before the end was seen, so nothing can have come in between. */
static bool take_end(Stream *stream, bool was_draining, Error *error)
{
    if (!checkpoint(stream, NULL, error))
        return false;
    if (stream->reported != feed_through(stream->feed))
        report(stream);
    stream->finished = was_draining || stop_requested();
    producer_idle(&stream->producer);
    if (!stream->finished && !drain_requested())
        feed_wait(stream->feed, stream->released == stream->position.done.scn ? IDLE_WAIT_MS : RELEASE_INTERVAL_MS);
    return true;
}

/* What came before a change that the rules or the queue refuse is still due, unless a part of its own transaction would
 * go with it. Returns false. */
static bool fail_after_earlier(Stream *stream)
{
    Error error;
    if (!stream->highest && !(checkpoint(stream, NULL, &error) && release(stream, true, &error)))
        log_error(&error);
    return false;
}

static bool pump(Stream *stream, Error *error)
{
    report(stream);
    while (!stream->finished) {
        const bool was_draining = drain_requested();
        const Entry *entry;
        if (!feed_next(stream->feed, &entry, error))
            return fail_after_earlier(stream);
        if (!(entry ? take_entry(stream, entry, error) : take_end(stream, was_draining, error)))
            return false;
    }
    report(stream);
    return release(stream, true, error);
}

/* The record comes first, since it holds the queue while the brokers are away. Making it chooses the position. */
static bool load_record(const KafkaSettings *settings, Consumer *consumer, Error *error)
{
    if (!consumer_load(settings->home, settings->name, consumer, error))
        return false;
    if (consumer->exists)
        return true;
    consumer_free(consumer);
    return record_release(settings, &(Position){0}, 0, error) &&
           consumer_load(settings->home, settings->name, consumer, error);
}

static bool start(Stream *stream, Error *error)
{
    const KafkaSettings *settings = stream->settings;
    bool expired = false;
    const Binding binding = kafka_binding(settings);
    if (!load_record(settings, &stream->consumer, error) || !binding_take_rules(&binding, error) ||
        !producer_open(&stream->producer, settings, error) ||
        !position_fetch(&stream->producer.client, &stream->position, &expired, error))
        return false;
    stream->stored = stream->position.done.scn;
    stream->released = stream->consumer.released.scn;
    stream->snapshots = record_snapshots(&stream->consumer);
    if (!record_reconcile(settings, &stream->consumer, expired, &stream->position, error) ||
        !feed_open(settings->home, settings->rules, stream->position.done.scn, &stream->feed, error))
        return false;
    feed_set_veto(stream->feed, is_loaded, stream);
    return feed_bind(stream->feed, settings->name, KEEPS_CHANGES, error);
}

bool kafka_stream(const KafkaSettings *settings, Error *error)
{
    Stream stream = {.settings = settings};
    const bool done = start(&stream, error) && pump(&stream, error);
    feed_close(stream.feed);
    producer_close(&stream.producer);
    snapshots_free(stream.snapshots);
    consumer_free(&stream.consumer);
    return done;
}

bool kafka_forget(const KafkaSettings *settings, Error *error)
{
    Producer producer;
    const bool done = producer_open(&producer, settings, error) && producer_commit(&producer, NULL, error);
    producer_close(&producer);
    return done;
}
