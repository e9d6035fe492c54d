#include "apply/subscriber/subscriber.h"

#include "apply/feed/binding.h"
#include "common/base/calendar.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/queue/damage.h"
#include "common/queue/head.h"
#include "common/queue/search.h"
#include "common/queue/shown.h"

#include <stdio.h>

typedef struct {
    const char *home;
    const char *name;
    json_t *settings;
    const Scn *after;
    Position position;
} Request;

static bool check_name(const char *name, Error *error)
{
    return config_name_is_valid(name) ||
           error_set(error, ERROR_CONFIG, "Use up to 63 letters, digits, \"_\" and \"-\".",
                     "\"%s\" cannot be a subscriber's name", name);
}

static bool check_is_subscriber(const char *name, const Consumer *consumer, Error *error)
{
    return (consumer->exists && text_equal(consumer->kind, SUBSCRIBER_KIND)) ||
           error_set(error, ERROR_CONFIG, "\"placer subscriber list\" names them, and \"subscriber create\" makes one.",
                     "there is no subscriber \"%s\"", name);
}

static bool check_not_lost(const char *name, const Consumer *consumer, Error *error)
{
    return !consumer->lost || consumer_refuse_lost(name, consumer, error);
}

static Position position_of(const Transaction *transaction)
{
    return (Position){transaction->system_id, transaction->timeline, transaction->commit_scn};
}

/* It runs under the lock that a purge takes, so what it finds in the queue stays there. */
static bool fill_new_record(Consumer *consumer, void *context, Error *error)
{
    Request *request = context;
    if (consumer->exists)
        return error_set(error, ERROR_FAILED, "Choose another name, or drop that one first.",
                         "there is already a consumer \"%s\", of kind %s", request->name, consumer->kind);
    QueueHead head;
    Scn start = 0;
    if (!queue_head_load(request->home, &head, error) || !queue_find_start(request->home, &start, error))
        return false;
    const Scn after = request->after ? *request->after : head.end.last_commit;
    if (after < start)
        return error_set(error, ERROR_FAILED, "Use \"--from oldest\", or \"placer mine\" for earlier changes.",
                         "the queue only holds the changes after %s", scn_text(start).text);

    Transaction last;
    if (!queue_find_sound_start(request->home, &start, error) ||
        !queue_find_last(request->home, start <= after ? start : 0, after, &last, error))
        return false;
    request->position = position_of(&last);
    request->position.scn = after;
    consumer->released = request->position;
    snprintf(consumer->kind, sizeof consumer->kind, "%s", SUBSCRIBER_KIND);
    json_object_update(consumer->extra, request->settings);
    return true;
}

bool subscriber_create(const char *home, const char *name, json_t *settings, const Scn *after, Scn *start, Error *error)
{
    Request request = {.home = home, .name = name, .settings = settings, .after = after};
    const bool created = check_name(name, error) && consumer_update(home, name, fill_new_record, &request, error);
    *start = request.position.scn;
    return created;
}

bool subscriber_list(const char *home, NameList *names, Error *error)
{
    NameList all;
    bool listed = consumer_list(home, &all, error);
    *names = (NameList){0};
    for (size_t i = 0; listed && i < all.count; i++) {
        Consumer consumer;
        listed = consumer_load(home, all.names[i], &consumer, error);
        if (text_equal(consumer.kind, SUBSCRIBER_KIND))
            name_list_add(names, all.names[i]);
        consumer_free(&consumer);
    }
    name_list_free(&all);
    return listed;
}

bool subscriber_load(const char *home, const char *name, Consumer *subscriber, Error *error)
{
    *subscriber = (Consumer){0};
    return check_name(name, error) && consumer_load(home, name, subscriber, error) &&
           check_is_subscriber(name, subscriber, error);
}

bool subscriber_load_readable(const char *home, const char *name, Consumer *subscriber, Error *error)
{
    return subscriber_load(home, name, subscriber, error) && check_not_lost(name, subscriber, error) &&
           consumer_check_not_stranded(home, name, &subscriber->released, error);
}

static bool add_rules(RuleSet *rules, RuleKind kind, const json_t *settings, const char *option, Error *error)
{
    const json_t *texts = json_object_get(settings, option + strlen("--"));
    for (size_t i = 0; i < json_array_size(texts); i++) {
        const char *text = json_string_value(json_array_get(texts, i));
        if (!rule_set_add(rules, kind, text ? text : "", option, error))
            return false;
    }
    return true;
}

bool subscriber_rules(const json_t *settings, RuleSet **rules, Error *error)
{
    const json_t *databases = json_object_get(settings, "database");
    *rules = rule_set_new();
    for (size_t i = 0; i < json_array_size(databases); i++) {
        const char *database = json_string_value(json_array_get(databases, i));
        rule_set_add_database(*rules, database ? database : "");
    }
    return add_rules(*rules, RULE_INCLUDE, settings, "--include", error) &&
           add_rules(*rules, RULE_EXCLUDE, settings, "--exclude", error) &&
           add_rules(*rules, RULE_TRANSFORM, settings, "--transform", error);
}

static bool move_forward(Consumer *consumer, void *context, Error *error)
{
    const Request *request = context;
    if (!check_is_subscriber(request->name, consumer, error) || !check_not_lost(request->name, consumer, error))
        return false;
    if (request->position.scn > consumer->released.scn)
        consumer->released = request->position;
    return true;
}

bool subscriber_advance(const char *home, const char *name, const Position *position, Error *error)
{
    return consumer_update(home, name, move_forward, &(Request){.name = name, .position = *position}, error);
}

/* The queue's end, and its last commit up to the SCN, from one generation of it. */
static bool find_acknowledged(const char *home, Scn position, Scn scn, QueueHead *head, Transaction *last, Error *error)
{
    for (;;) {
        QueueHead after;
        *last = (Transaction){0};
        if (!queue_head_load(home, head, error))
            return false;
        const bool found = scn > head->end.through || queue_find_last(home, position, scn, last, error);
        if (!queue_head_load(home, &after, error))
            return false;
        if (after.generation == head->generation)
            return found;
    }
}

/* A commit that poll has given may have been taken back since: for a while by a crash, or for good by a rewind. */
static bool acknowledge_after(const char *home, const char *name, Scn position, Scn scn, Error *error)
{
    QueueHead head;
    Transaction last;
    Position shown = {0};
    if (scn <= position) {
        log_info("subscriber \"%s\" is already at %s", name, scn_text(position).text);
        return true;
    }
    if (!find_acknowledged(home, position, scn, &head, &last, error) ||
        (last.commit_scn != scn &&
         !(queue_find_shown(home, scn, &shown, error) && consumer_check_not_stranded(home, name, &shown, error))))
        return false;
    const Position reached = position_of(&last);
    if (scn <= head.end.through)
        return subscriber_advance(home, name, &reached, error);
    if (shown.scn != 0)
        return subscriber_advance(home, name, &shown, error);
    return error_set(error, ERROR_FAILED,
                     "Give the commit_scn of the last transaction that the reader has stored. After a restore or a "
                     "power cut, try again once capture has caught up.",
                     "cannot acknowledge %s: the queue only reaches %s", scn_text(scn).text,
                     scn_text(head.end.through).text);
}

bool subscriber_acknowledge(const char *home, const char *name, Scn scn, Error *error)
{
    Consumer subscriber;
    RuleSet *rules = NULL;
    /* The reader need not have polled what it acknowledges, and its rules must still follow their tables. */
    const bool moved = subscriber_load_readable(home, name, &subscriber, error) &&
                       subscriber_rules(subscriber.extra, &rules, error) &&
                       binding_catch_up(&(Binding){home, name, rules}, scn, error) &&
                       acknowledge_after(home, name, subscriber.released.scn, scn, error);
    rule_set_free(rules);
    consumer_free(&subscriber);
    return moved;
}

static const char *state_of(const Consumer *subscriber, uint64_t held)
{
    if (subscriber->lost)
        return "lost";
    return held > 0 ? "behind" : "current";
}

bool subscriber_describe(const char *home, const char *name, json_t *description, Error *error)
{
    Consumer subscriber;
    Transaction next = {0};
    uint64_t held = 0;
    const bool described = subscriber_load(home, name, &subscriber, error) &&
                           (subscriber.lost || (queue_find_next(home, subscriber.released.scn, &next, error) &&
                                                queue_size_after(home, subscriber.released.scn, &held, error)));
    const int64_t lag = next.commit_time ? (clock_now() - next.commit_time) / MICROSECONDS_PER_SECOND : 0;
    tree_set_text(description, "state", state_of(&subscriber, held));
    tree_set_scn(description, "scn", subscriber.released.scn);
    tree_set_time(description, "waiting_since", next.commit_time);
    tree_set_int(description, "lag_seconds", lag > 0 ? lag : 0);
    tree_set_int(description, "held_bytes", (int64_t)held);
    if (described)
        json_object_update_missing(description, subscriber.extra);
    json_object_del(description, "binding");
    consumer_free(&subscriber);
    return described;
}
