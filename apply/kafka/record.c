#include "apply/kafka/record.h"

#include "common/home/source.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    const Position *released;
    Scn stored;
} Release;

static void claim(Consumer *consumer)
{
    snprintf(consumer->kind, sizeof consumer->kind, "%s", KAFKA_KIND);
}

static bool set_released(Consumer *consumer, void *context, Error *error)
{
    const Release *release = context;
    (void)error;
    claim(consumer);
    /* A load that has begun meanwhile may have gone back to the oldest entry. */
    if (consumer->loading)
        return true;
    consumer->released = *release->released;
    tree_set_scn(consumer->extra, "stored_scn", release->stored);
    json_t *loads = tree_array(consumer->extra, "loads");
    while (json_array_size(loads) > 0 && tree_scn(json_array_get(loads, 0), "bound") <= release->released->scn)
        json_array_remove(loads, 0);
    return true;
}

bool record_release(const KafkaSettings *settings, const Position *released, Scn stored, Error *error)
{
    return consumer_update(settings->home, settings->name, set_released, &(Release){released, stored}, error);
}

typedef struct {
    const char *home;
    bool restart;
} Loading;

static bool set_loading(Consumer *consumer, void *context, Error *error)
{
    const Loading *loading = context;
    claim(consumer);
    consumer->loading = true;
    consumer->ended = false;
    if (loading->restart) {
        if (!consumer_start_at_oldest(loading->home, consumer, error))
            return false;
        consumer->lost = false;
        json_object_del(consumer->extra, "stored_scn");
        json_object_del(consumer->extra, "loads");
        tree_set_bool(consumer->extra, "restarting", true);
    }
    return true;
}

bool record_begin_load(const KafkaSettings *settings, bool restart, Error *error)
{
    return consumer_update(settings->home, settings->name, set_loading, &(Loading){settings->home, restart}, error);
}

static bool add_load(Consumer *consumer, void *load, Error *error)
{
    (void)error;
    json_array_append(tree_array(consumer->extra, "loads"), load);
    return true;
}

bool record_add_load(const KafkaSettings *settings, const SourceSnapshot *snapshot, json_t *tables, Error *error)
{
    json_t *load = json_object();
    tree_set_text(load, "xids", snapshot->xids);
    tree_set_scn(load, "bound", snapshot->bound);
    tree_set(load, "tables", json_incref(tables));
    const bool added = consumer_update(settings->home, settings->name, add_load, load, error);
    json_decref(load);
    return added;
}

static bool set_loaded(Consumer *consumer, void *context, Error *error)
{
    (void)context;
    (void)error;
    consumer->loading = false;
    json_object_del(consumer->extra, "restarting");
    return true;
}

bool record_end_load(const KafkaSettings *settings, Error *error)
{
    return consumer_update(settings->home, settings->name, set_loaded, NULL, error);
}

Snapshots *record_snapshots(const Consumer *consumer)
{
    Snapshots *snapshots = snapshots_new();
    size_t load_at, table_at;
    const json_t *load, *table;
    json_array_foreach(json_object_get(consumer->extra, "loads"), load_at, load) {
        json_array_foreach(json_object_get(load, "tables"), table_at, table)
            snapshots_add(snapshots, (uint32_t)json_integer_value(table), tree_text(load, "xids"),
                          tree_scn(load, "bound"));
    }
    return snapshots;
}

static bool check_cluster(const KafkaSettings *settings, const Consumer *consumer, uint64_t stored_id, Error *error)
{
    if (stored_id == 0 || stored_id == consumer->released.system_id)
        return true;
    json_t *source = NULL;
    if (!source_load(settings->home, &source, error))
        return false;
    const uint64_t own_id = tree_u64(source, "system_id");
    json_decref(source);
    if (own_id == stored_id)
        return true;
    error_set(error, ERROR_FAILED, NULL,
              "the position in topic \"%s\" is of the cluster with system id %" PRIu64
              ", which this home does not follow",
              settings->position_topic, stored_id);
    return error_hint(error, "Use another topic_prefix, or take these topics over: `placer instantiate %s --reload`.",
                      settings->name);
}

bool record_reconcile(const KafkaSettings *settings, const Consumer *consumer, bool expired, KafkaPosition *position,
                      Error *error)
{
    const Scn stored = tree_scn(consumer->extra, "stored_scn");
    if (position->done.scn < stored && !expired) {
        error_set(error, ERROR_FAILED, NULL, "Kafka held changes up to %s, but topic \"%s\" now shows %s",
                  scn_text(stored).text, settings->position_topic,
                  position->exists ? scn_text(position->done.scn).text : "no position");
        return error_hint(error, "If `brokers` and `topic_prefix` are right, run `placer instantiate %s --reload`.",
                          settings->name);
    }
    if (!check_cluster(settings, consumer, position->done.system_id, error))
        return false;
    /* Transactions that give no event move only the record. */
    if (consumer->released.scn > position->done.scn)
        position->done = consumer->released;
    Position reached = position->done;
    reached.scn = scn_max(position->open_scn, reached.scn);
    return consumer_check_not_stranded(settings->home, settings->name, &reached, error);
}
