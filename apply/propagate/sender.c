#include "apply/propagate/sender.h"

#include "apply/feed/feed.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/home/home.h"
#include "common/home/report.h"
#include "common/home/source.h"
#include "common/queue/encoder.h"
#include "common/rules/settings.h"
#include "common/rules/upstream.h"
#include "common/wire/peer.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    BUSY_SYNC_MS = 1000,
    IDLE_SYNC_MS = 5000, /* which brings a new build's part of source.json */
    BUILD_LOOK_MS = 500,
};

static const char KIND[] = "propagate";
static const SettingSpec SETTINGS[] = {SSH_SETTINGS, CONSUMER_SETTINGS(false), {0}};
const SectionSpec PROPAGATE_SECTION = {.kind = KIND, .named = true, .settings = SETTINGS, .check = rules_check_section};

typedef struct {
    const char *home;
    const Section *section;
    HomeId id;
    RuleSet *rules;
    Scn until;
    Link *link;
    Feed *feed;
    Encoder *encoder;
    bool finished;
    Scn open_scn;   /* the commit of the last transaction that was begun */
    Scn broken_off; /* the same, if the feed failed within it */

    Position sent;   /* the last transaction that was sent whole, or that the rules left out */
    Position synced; /* at the other end */
    Scn shown;
    int64_t synced_at;
    uint64_t transactions;
    uint64_t changes;
} Sender;

bool propagate_connect(const char *home, const Section *section, Link **link, Error *error)
{
    HomeId id;
    if (!home_check(home, &id, error))
        return false;
    char host[HOST_NAME_MAX + 1] = {0};
    gethostname(host, sizeof host - 1);
    char *sender = string_format("%s:%s", id.text, section->name);
    const SshAddress address = ssh_address_of(section);
    const bool connected = peer_connect(&address, sender, host, link, error);
    free(sender);
    return connected;
}

static void report(const Sender *sender)
{
    json_t *tree = json_object();
    tree_set_text(tree, "state", "running");
    tree_set_scn(tree, "scn", sender->synced.scn);
    tree_set_time(tree, "commit_time", feed_position_time(sender->feed));
    tree_set_scn(tree, "through_scn", sender->shown);
    tree_set_int(tree, "transactions", (int64_t)sender->transactions);
    tree_set_int(tree, "changes", (int64_t)sender->changes);
    report_publish(sender->home, path_format("%s.%s", KIND, sender->section->name).text, tree);
}

/* A block can be larger than a frame. */
static bool send_block(void *context, const uint8_t *block, size_t size, bool ends_at_commit, Error *error)
{
    (void)ends_at_commit;
    const Sender *sender = context;
    for (size_t offset = 0; offset < size; offset += FRAME_CHUNK_SIZE) {
        const size_t part = size - offset < FRAME_CHUNK_SIZE ? size - offset : FRAME_CHUNK_SIZE;
        if (!link_send(sender->link, FRAME_QUEUE_DATA, block + offset, part, error))
            return false;
    }
    return true;
}

static bool keep_alive(void *link, Error *error)
{
    return link_keep_alive(link, error);
}

static bool add_source(const Sender *sender, json_t *request, Error *error)
{
    json_t *source = NULL;
    if (!source_load(sender->home, &source, error)) {
        json_decref(request);
        return false;
    }
    upstream_add_hop(source, sender->id.text, sender->rules);
    tree_set(request, "source", source);
    return true;
}

static void note_position(Sender *sender)
{
    if (feed_position(sender->feed).scn > sender->sent.scn)
        sender->sent = feed_position(sender->feed);
}

static bool sync_far_end(Sender *sender, Error *error)
{
    note_position(sender);
    sender->shown = feed_through(sender->feed);
    if (!encoder_flush(sender->encoder, error))
        return false;
    json_t *request = json_object();
    position_add_to_tree(request, &sender->sent);
    tree_set_scn(request, "through", sender->shown);
    if (!add_source(sender, request, error) || !peer_request(sender->link, FRAME_QUEUE_SYNC, request, NULL, error) ||
        (sender->sent.scn != sender->synced.scn &&
         !consumer_release(sender->home, sender->section->name, KIND, &sender->sent, error)))
        return false;
    sender->synced = sender->sent;
    sender->synced_at = clock_ms();
    report(sender);
    return true;
}

static int64_t sync_due_in(const Sender *sender)
{
    return sender->synced_at + (sender->sent.scn != sender->synced.scn ? BUSY_SYNC_MS : IDLE_SYNC_MS) - clock_ms();
}

static bool take_entry(Sender *sender, const Entry *entry, Error *error)
{
    if (entry->kind == ENTRY_BEGIN && sender->until != 0 && entry->transaction->commit_scn > sender->until) {
        sender->finished = true;
        return true;
    }
    sender->open_scn = entry->transaction->commit_scn;
    sender->changes += entry->kind != ENTRY_BEGIN && entry->kind != ENTRY_COMMIT;
    if (!encoder_add(sender->encoder, entry, error))
        return false;
    if (entry->kind != ENTRY_COMMIT)
        return true;
    sender->transactions++;
    note_position(sender);
    return sync_due_in(sender) > 0 || sync_far_end(sender, error);
}

static bool show_far_end(Sender *sender, Error *error)
{
    const Scn through = feed_through(sender->feed);
    const bool is_news = through != sender->shown;
    sender->shown = through;
    return encoder_flush(sender->encoder, error) &&
           (!is_news || link_send(sender->link, FRAME_QUEUE_SHOW, &through, sizeof through, error));
}

/* was_draining is from before the end was seen, so nothing can have come in between. */
static bool take_end(Sender *sender, bool was_draining, Error *error)
{
    Frame frame;
    note_position(sender);
    sender->finished = was_draining;
    if (!show_far_end(sender, error) || (sync_due_in(sender) <= 0 && !sync_far_end(sender, error)) ||
        !link_keep_alive(sender->link, error) || !link_poll(sender->link, &frame, error))
        return false;
    if (frame.kind != 0)
        return frame_refuse(&frame, error);
    const int64_t ping_ms = link_ping_due_in(sender->link);
    if (!drain_requested())
        feed_wait(sender->feed, sync_due_in(sender) < ping_ms ? sync_due_in(sender) : ping_ms);
    return true;
}

/* What came before a change that the rules or the queue refuse is still due. Returns false. */
static bool fail_after_earlier(Sender *sender, bool in_transaction)
{
    Error error;
    if (in_transaction)
        sender->broken_off = sender->open_scn;
    else if (!sync_far_end(sender, &error))
        log_error(&error);
    return false;
}

static bool pump(Sender *sender, Error *error)
{
    bool in_transaction = false;
    report(sender);
    while (!sender->finished && !stop_requested()) {
        const bool was_draining = drain_requested();
        const Entry *entry = NULL;
        if (!feed_next(sender->feed, &entry, error))
            return fail_after_earlier(sender, in_transaction);
        if (!(entry ? take_entry(sender, entry, error) : take_end(sender, was_draining, error)))
            return false;
        in_transaction = entry && entry->kind != ENTRY_COMMIT && !sender->finished;
    }
    /* The other end takes back what was not synced, and it is sent again next time. */
    return in_transaction || sync_far_end(sender, error);
}

static bool begin(Sender *sender, Error *error)
{
    json_t *result = NULL;
    if (!home_check(sender->home, &sender->id, error))
        return false;
    json_t *request = json_object();
    tree_set_text(request, "home", sender->id.text);
    if (!add_source(sender, request, error) || !peer_request(sender->link, FRAME_QUEUE_BEGIN, request, &result, error))
        return false;
    const Position far = position_from_tree(result);
    json_decref(result);
    Consumer record;
    const bool loaded = consumer_load(sender->home, sender->section->name, &record, error);
    /* Only a propagation that has sent nothing yet starts where its record was made. Otherwise the far end counts,
     * which may be behind what was released, after a restore there or a rewind here. */
    sender->sent = sender->synced = far.scn == 0 && record.released.system_id == 0 ? record.released : far;
    consumer_free(&record);
    return loaded && consumer_release(sender->home, sender->section->name, KIND, &sender->synced, error);
}

/* The record comes first, since it holds the queue while the other home is away. */
static bool load_record(Sender *sender, Error *error)
{
    Consumer consumer;
    const bool loaded =
        consumer_load(sender->home, sender->section->name, &consumer, error) &&
        (consumer.exists || consumer_release(sender->home, sender->section->name, KIND, &consumer.released, error));
    sender->until = consumer.until;
    consumer_free(&consumer);
    return loaded;
}

static bool await_source(const char *home, bool *known, Error *error)
{
    for (bool draining = false; !*known && !draining && !stop_requested();) {
        json_t *source = NULL;
        draining = drain_requested();
        if (!source_load(home, &source, error))
            return false;
        *known = tree_u64(source, "system_id") != 0;
        json_decref(source);
        if (!*known && !draining)
            signals_sleep(BUILD_LOOK_MS);
    }
    return true;
}

/* Before the other home is told of them, so that a slip which is undone stops nothing there. */
static bool take_rules(Sender *sender, Error *error)
{
    if (!rule_set_from_section(sender->section, &sender->rules, error))
        return false;
    const Binding binding = {sender->home, sender->section->name, sender->rules};
    return binding_recall(&binding, error) && binding_take_rules(&binding, error);
}

static bool connect_and_send(Sender *sender, Error *error)
{
    sender->encoder = encoder_new(send_block, sender);
    bool done = take_rules(sender, error) && propagate_connect(sender->home, sender->section, &sender->link, error) &&
                begin(sender, error) &&
                feed_open(sender->home, sender->rules, sender->synced.scn, &sender->feed, error) &&
                feed_bind(sender->feed, sender->section->name, PASSES_ON, error);
    if (done)
        feed_set_heartbeat(sender->feed, keep_alive, sender->link);
    done = done && pump(sender, error);
    feed_close(sender->feed);
    link_close(sender->link);
    encoder_free(sender->encoder);
    rule_set_free(sender->rules);
    return done;
}

bool propagate_send(const char *home, const Section *section, Error *error)
{
    Sender sender = {.home = home, .section = section};
    bool has_source = false;
    const bool ready = load_record(&sender, error) && await_source(home, &has_source, error);
    if (!ready || !has_source)
        return ready;
    if (connect_and_send(&sender, error))
        return true;
    /* The other end has taken back all that was not synced, with the part of a transaction that it was sent. */
    Error again;
    if (sender.broken_off && sender.sent.scn != sender.synced.scn &&
        !connect_and_send(&(Sender){.home = home, .section = section, .until = sender.broken_off - 1}, &again))
        log_error(&again);
    return false;
}
