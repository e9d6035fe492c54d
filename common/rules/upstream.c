#include "common/rules/upstream.h"

#include "common/base/text.h"
#include "common/home/consumer.h"
#include "common/home/source.h"
#include "common/rules/edits.h"
#include "common/rules/lines.h"
#include "common/rules/settings.h"

#define SEEN_KEY "upstream_seen"

enum {
    MAX_HOPS = 256
};

static bool is_fed_by_propagation(const char *home)
{
    return path_exists(path_format("%s/relay.json", home).text);
}

static json_t *last_item(const json_t *array)
{
    return json_array_get(array, json_array_size(array) - 1);
}

static json_t *last_hop_of(const json_t *source)
{
    return last_item(json_object_get(source, "upstream"));
}

static int64_t last_stamp(const json_t *hop)
{
    return tree_int(last_item(json_object_get(hop, "edits")), "stamp");
}

/* A stamp is a time, so that a home that was restored from a backup does not use one again. */
static void succeed_hop(const json_t *earlier, json_t *hop)
{
    json_object_del(hop, "edits");
    if (json_array_size(json_object_get(earlier, "edits")) > 0)
        tree_set(hop, "edits", json_deep_copy(json_object_get(earlier, "edits")));
    json_t *lines = json_object_get(earlier, "rules");
    if (!lines || json_equal(lines, json_object_get(hop, "rules")))
        return;
    const int64_t now = clock_now(), last = last_stamp(hop);
    json_t *edit = json_object();
    tree_set_int(edit, "stamp", now > last ? now : last + (last < INT64_MAX));
    tree_set(edit, "rules", json_incref(lines));
    json_array_append_new(tree_array(hop, "edits"), edit);
}

/* If an earlier release feeds this home, the hops before it are unknown, and must stay so further on. */
void upstream_add_hop(json_t *source, const char *home_id, const RuleSet *rules)
{
    if (!last_hop_of(source))
        return;
    json_t *hop = json_object();
    tree_set_text(hop, "home", home_id);
    tree_set(hop, "rules", rule_set_lines(rules));
    tree_set(hop, "tracked", tracked_to_tree(rules->tracked, SCN_MAX));
    json_array_append_new(json_object_get(source, "upstream"), hop);
}

/* An earlier release forwards the hops before it, and does not add its own. */
void upstream_take_hop(const json_t *earlier, json_t *source, const char *home_id)
{
    const json_t *last = last_hop_of(earlier);
    if (text_equal(tree_text(last_hop_of(source), "home"), home_id))
        succeed_hop(text_equal(tree_text(last, "home"), home_id) ? last : NULL, last_hop_of(source));
    else
        json_object_del(source, "upstream");
}

/* The caller frees *rules, after a failure too. */
static bool read_version(const json_t *hop, const json_t *lines, RuleSet **rules, Error *error)
{
    if (!rule_set_from_lines(lines, "a rule of a home that feeds this one", rules, error))
        return error_hint(error, "Upgrade placer in this home to the release of the homes that feed it.");
    tracked_add_from_tree((*rules)->tracked, json_object_get(hop, "tracked"));
    return true;
}

static bool read_hop(const json_t *hop, int64_t seen, RuleSet **rules, Error *error)
{
    bool read = read_version(hop, json_object_get(hop, "rules"), rules, error);
    const json_t *edits = json_object_get(hop, "edits");
    (*rules)->stamp = last_stamp(hop);
    for (size_t at = 0; read && at < json_array_size(edits); at++) {
        const json_t *edit = json_array_get(edits, at);
        if (tree_int(edit, "stamp") <= seen)
            continue;
        RuleSet *earlier = NULL;
        read = read_version(hop, json_object_get(edit, "rules"), &earlier, error);
        earlier->earlier = (*rules)->earlier;
        (*rules)->earlier = earlier;
    }
    return read;
}

/* One that has no stamps yet is in line with everything. */
static int64_t seen_stamp(const Consumer *consumer, size_t hop)
{
    const json_t *seen = json_object_get(consumer->extra, SEEN_KEY);
    return seen ? json_integer_value(json_array_get(seen, hop)) : INT64_MAX;
}

static bool attach_hops(const char *home, const char *name, const json_t *hops, RuleSet *rules, Error *error)
{
    if (json_array_size(hops) == 0)
        return error_set(error, ERROR_FAILED,
                         "Run `placer run` in the homes that feed this one, after upgrading any that is older.",
                         "cannot tell which rows belong in this home: the propagation has not said what its rules are");
    if (json_array_size(hops) > MAX_HOPS)
        return error_set(error, ERROR_FAILED, "Propagate to this home by a shorter way.",
                         "cannot follow the rules of more than %d homes", MAX_HOPS);
    Consumer consumer;
    bool read = consumer_load(home, name, &consumer, error) || error->kind == ERROR_CORRUPT; /* a load mends that */
    for (size_t index = json_array_size(hops); read && index-- > 0; rules = rules->upstream)
        read = read_hop(json_array_get(hops, index), seen_stamp(&consumer, index), &rules->upstream, error);
    consumer_free(&consumer);
    return read;
}

/* A load may come before capture has run by these rules, so they are taken from placer.conf. */
static bool attach_capture(const Config *config, const json_t *recorded, RuleSet *rules, Error *error)
{
    if (!rule_set_from_section(config_section(config, "capture", NULL), &rules->upstream, error))
        return false;
    tracked_add_from_tree(rules->upstream->tracked, json_object_get(recorded, "tracked"));
    if (!rule_set_has_lines(rules->upstream)) {
        rule_set_free(rules->upstream);
        rules->upstream = NULL;
    }
    return true;
}

bool upstream_attach(const char *home, const Config *config, const char *name, RuleSet *rules, Error *error)
{
    json_t *source = NULL;
    const bool attached =
        source_load(home, &source, error) &&
        (is_fed_by_propagation(home) ? attach_hops(home, name, json_object_get(source, "upstream"), rules, error)
                                     : attach_capture(config, last_hop_of(source), rules, error));
    json_decref(source);
    for (RuleSet *hop = rules; hop->upstream; hop = hop->upstream) {
        hop->last_hop = arena_alloc(&hop->arena, sizeof *hop);
        *hop->last_hop = *hop;
        hop->last_hop->upstream = NULL;
    }
    return attached;
}

bool upstream_is_edited(const RuleSet *rules)
{
    for (const RuleSet *hop = rules->upstream; hop; hop = hop->upstream)
        for (const RuleSet *earlier = hop->earlier; earlier; earlier = earlier->earlier)
            if (rules_compare(earlier, hop, false).line)
                return true;
    return false;
}

UpstreamEffect upstream_effect_on(const RuleSet *rules, const char *database, const Table *table)
{
    UpstreamEffect effect = {0};
    Arena arena = {0};
    for (const RuleSet *hop = rules->upstream; hop; hop = hop->upstream) {
        const Table met = rule_set_queued_table(hop, database, table, &arena);
        for (const RuleSet *earlier = hop->earlier; earlier; earlier = earlier->earlier) {
            effect.is_changed = effect.is_changed || rules_change_rows(earlier, &met, hop, &met, database) ||
                                rules_change_layout(earlier, hop, &met, database);
            effect.is_new |= !earlier->earlier && !rule_set_includes_table(earlier, database, &met);
        }
    }
    arena_free(&arena);
    return effect;
}

static bool set_seen(Consumer *consumer, void *stamps, Error *error)
{
    tree_set(consumer->extra, SEEN_KEY, json_incref(stamps));
    return consumer->exists || error_set(error, ERROR_FAILED, NULL, "the consumer has been removed");
}

bool upstream_note_seen(const char *home, const char *name, const RuleSet *rules, Error *error)
{
    json_t *source = NULL;
    if (!source_load(home, &source, error))
        return false;
    json_t *stamps = json_array();
    const json_t *hops = json_object_get(source, "upstream");
    for (const RuleSet *hop = rules->upstream; hop; hop = hop->upstream)
        json_array_insert_new(stamps, 0, json_integer(hop->stamp));
    for (size_t index = 0; !rules->upstream && index < json_array_size(hops); index++)
        json_array_append_new(stamps, json_integer(last_stamp(json_array_get(hops, index))));
    const bool noted = consumer_update(home, name, set_seen, stamps, error);
    json_decref(stamps);
    json_decref(source);
    return noted;
}

bool upstream_begin(const char *home, const char *name, const RuleSet *rules, Error *error)
{
    Consumer consumer;
    const bool loaded = consumer_load(home, name, &consumer, error);
    const bool is_due = consumer.exists && !json_object_get(consumer.extra, SEEN_KEY);
    consumer_free(&consumer);
    return loaded && (!is_due || upstream_note_seen(home, name, rules, error));
}

/* Another database's coming or going is no concern of a consumer that names its own. */
static RulesEdit compare_for(const RuleSet *consumer, const RuleSet *earlier, const RuleSet *hop, bool may_drop_columns)
{
    RuleSet then = *earlier, now = *hop;
    bool keeps_databases = consumer->databases.count > 0;
    for (size_t at = 0; at < consumer->databases.count; at++) {
        const char *database = consumer->databases.names[at];
        keeps_databases &= rule_set_includes_database(earlier, database) || !rule_set_includes_database(hop, database);
    }
    if (keeps_databases)
        then.databases.count = now.databases.count = 0;
    return rules_compare(&then, &now, may_drop_columns);
}

static bool refuse_edit(const char *name, const Consumer *consumer, RulesEdit edit, Error *error)
{
    error_set(
        error, ERROR_FAILED, NULL,
        "the rules of a propagation that feeds this home are not those that the rows of \"%s\" came by: `%s` is %s",
        name, edit.line, edit.is_added ? "new" : "gone");
    if (!text_equal(consumer->kind, "apply") && !text_equal(consumer->kind, "kafka"))
        return error_hint(error, "\"placer accept %s\" goes on by the new rules.", name);
    return error_hint(
        error,
        "Run \"placer instantiate %s\", which loads the tables that it affects. \"placer accept %s\" goes "
        "on with them as they are.",
        name, name);
}

bool upstream_check_edits(const char *home, const char *name, const json_t *source, const RuleSet *rules, Error *error)
{
    const json_t *hops = json_object_get(source, "upstream");
    if (json_array_size(hops) <= 1)
        return true;
    Consumer consumer;
    bool whole = consumer_load(home, name, &consumer, error);
    /* A target would keep a stale column. */
    const bool may_drop_columns = !text_equal(consumer.kind, "apply");
    const bool passes_on = text_equal(consumer.kind, "propagate"); /* the consumers further on judge for themselves */
    for (size_t index = 0; whole && !passes_on && index < json_array_size(hops); index++) {
        if (last_stamp(json_array_get(hops, index)) <= seen_stamp(&consumer, index))
            continue;
        RuleSet *hop = NULL;
        whole = read_hop(json_array_get(hops, index), seen_stamp(&consumer, index), &hop, error);
        for (const RuleSet *earlier = hop->earlier; whole && earlier; earlier = earlier->earlier) {
            const RulesEdit edit = compare_for(rules, earlier, hop, may_drop_columns);
            whole = !edit.line || refuse_edit(name, &consumer, edit, error);
        }
        rule_set_free(hop);
    }
    consumer_free(&consumer);
    return whole;
}
