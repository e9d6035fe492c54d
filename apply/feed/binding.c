#include "apply/feed/binding.h"

#include "common/base/text.h"
#include "common/home/source.h"
#include "common/queue/reader.h"
#include "common/queue/search.h"
#include "common/rules/edits.h"
#include "common/rules/upstream.h"

#include <stdio.h>

typedef struct {
    char kind[sizeof((Consumer *)0)->kind];
    Scn released;
    json_t *lines; /* NULL if none */
    NameList databases;
    Tracked tracked;
    Timestamp loaded_time;
    json_t *unmatched; /* NULL if none */
    json_t *stop;      /* NULL if none */
    Scn accepted;
    int64_t revision;
} Record;

static void record_read(const Consumer *consumer, Record *record)
{
    const json_t *tree = json_object_get(consumer->extra, "binding");
    *record = (Record){
        .released = consumer->released.scn,
        .lines = json_incref(json_object_get(tree, "rules")),
        .loaded_time = tree_time(tree, "loaded_time"),
        .unmatched = json_incref(json_object_get(tree, "unmatched")),
        .stop = json_incref(json_object_get(tree, "stop")),
        .revision = tree_int(tree, "revision"),
        .accepted = tree_scn(tree, "accepted_scn"),
    };
    snprintf(record->kind, sizeof record->kind, "%s", consumer->kind);
    binding_read_tracked(consumer, &record->tracked);
    size_t at;
    const json_t *database;
    json_array_foreach(json_object_get(tree, "databases"), at, database) {
        if (json_is_string(database))
            name_list_add(&record->databases, json_string_value(database));
    }
}

static void record_write(const Record *record, Scn oldest, Consumer *consumer)
{
    json_t *tree = json_object();
    if (record->lines)
        tree_set(tree, "rules", json_incref(record->lines));
    for (size_t at = 0; at < record->databases.count; at++)
        json_array_append_new(tree_array(tree, "databases"), tree_string(record->databases.names[at]));
    tree_set(tree, "tracked", tracked_to_tree(&record->tracked, oldest));
    tree_set_scn(tree, "loaded_scn", record->tracked.ignores_before);
    tree_set_time(tree, "loaded_time", record->loaded_time);
    if (record->unmatched)
        tree_set(tree, "unmatched", json_incref(record->unmatched));
    if (record->stop)
        tree_set(tree, "stop", json_incref(record->stop));
    tree_set_int(tree, "revision", record->revision);
    tree_set_scn(tree, "accepted_scn", record->accepted);
    tree_set(consumer->extra, "binding", tree);
}

static void record_free(Record *record)
{
    json_decref(record->lines);
    json_decref(record->stop);
    json_decref(record->unmatched);
    name_list_free(&record->databases);
    tracked_free(&record->tracked);
}

/* Call record_free() after a failure too. */
static bool record_load(const Binding *binding, Record *record, Error *error)
{
    Consumer consumer;
    const bool loaded = consumer_load(binding->home, binding->name, &consumer, error);
    record_read(&consumer, record);
    consumer_free(&consumer);
    return loaded;
}

typedef void RecordChange(Record *record, const Binding *binding, const void *context);

typedef struct {
    const Binding *binding;
    RecordChange *change;
    const void *context;
} Update;

static bool update_consumer(Consumer *consumer, void *context, Error *error)
{
    const Update *update = context;
    const Binding *binding = update->binding;
    Scn oldest;
    if (!consumer->exists)
        return error_set(error, ERROR_FAILED, "\"placer status\" lists those that have begun.",
                         "\"%s\" has no place in the queue", binding->name);
    if (!queue_find_start(binding->home, &oldest, error))
        return false;
    Record record;
    record_read(consumer, &record);
    tracked_add_all(&record.tracked, rule_set_tracked(binding->rules));
    if (update->change)
        update->change(&record, binding, update->context);
    record_write(&record, oldest, consumer);
    record_free(&record);
    return true;
}

static bool record_update(const Binding *binding, RecordChange *change, const void *context, Error *error)
{
    if (!consumer_update(binding->home, binding->name, update_consumer, &(Update){binding, change, context}, error))
        return false;
    rule_set_tracked(binding->rules)->changed = false;
    return true;
}

void binding_read_tracked(const Consumer *consumer, Tracked *tracked)
{
    const json_t *tree = json_object_get(consumer->extra, "binding");
    tracked_add_from_tree(tracked, json_object_get(tree, "tracked"));
    tracked->ignores_before = tree_scn(tree, "loaded_scn");
}

bool binding_read_stop(const Consumer *consumer, Error *stop)
{
    const json_t *tree = json_object_get(json_object_get(consumer->extra, "binding"), "stop");
    return tree_scn(tree, "scn") > consumer->released.scn &&
           !error_set(stop, ERROR_FAILED, tree_text(tree, "hint"), "%s", tree_text_or_empty(tree, "message"));
}

void binding_read_load(const Consumer *consumer, Scn *scn, Timestamp *time)
{
    const json_t *tree = json_object_get(consumer->extra, "binding");
    *scn = tree_scn(tree, "loaded_scn");
    *time = tree_time(tree, "loaded_time");
}

int64_t binding_read_revision(const Consumer *consumer)
{
    return tree_int(json_object_get(consumer->extra, "binding"), "revision");
}

bool binding_recall(const Binding *binding, Error *error)
{
    Tracked *tracked = rule_set_tracked(binding->rules);
    Record record;
    const bool loaded = record_load(binding, &record, error), changed = tracked->changed;
    tracked_add_all(tracked, &record.tracked);
    tracked->ignores_before = record.tracked.ignores_before;
    tracked->changed = changed;
    record_free(&record);
    return loaded;
}

bool binding_save_tracked(const Binding *binding, Error *error)
{
    return !rule_set_tracked(binding->rules)->changed || record_update(binding, NULL, NULL, error);
}

static bool track_between(const Binding *binding, Scn after, Scn through, Error *error)
{
    QueueReader *reader = NULL;
    const Entry *entry = NULL;
    bool read = queue_reader_open(binding->home, after, &reader, error);
    while (read && (read = queue_reader_next(reader, &entry, error)) && entry &&
           entry->transaction->commit_scn <= through)
        filter_track(binding->rules, entry);
    queue_reader_close(reader);
    tracked_move_to(rule_set_tracked(binding->rules), 0);
    return read;
}

bool binding_catch_up(const Binding *binding, Scn through, Error *error)
{
    Record record;
    const bool loaded = record_load(binding, &record, error);
    const Scn after = scn_max(record.released, record.tracked.ignores_before ? record.tracked.ignores_before - 1 : 0);
    record_free(&record);
    return loaded && (after >= through || !rule_set_follows_any(binding->rules) ||
                      (binding_recall(binding, error) && track_between(binding, after, through, error) &&
                       binding_save_tracked(binding, error)));
}

static void add_databases(Record *record, const Binding *binding, const void *context)
{
    (void)context;
    const NameList *named = rule_set_databases(binding->rules);
    name_list_free(&record->databases);
    for (size_t at = 0; at < named->count; at++)
        name_list_add(&record->databases, named->names[at]);
}

static bool refuse_database(const Binding *binding, const Record *record, json_t *captured, const char *database,
                            Error *error)
{
    const char *name, *nearest = "";
    const json_t *facts;
    json_object_foreach(captured, name, facts) {
        if (!*nearest || text_distance(database, name) < text_distance(database, nearest))
            nearest = name;
    }
    error_set(error, ERROR_FAILED, NULL, "\"%s\" names database \"%s\", which is not captured", binding->name,
              database);
    if (strpbrk(database, "#;"))
        return error_hint(error, "Put the comment after its name on a line of its own.");
    if (text_equal(record->kind, "subscriber"))
        return error_hint(error,
                          "Run \"placer-ship build\" for that database. Or, if the name is a slip for \"%s\", make "
                          "another subscriber with \"--from %s\", and then drop this one.",
                          nearest, scn_text(record->released).text);
    return error_hint(error,
                      "Correct the name, or run \"placer-ship build\" for that database. The nearest is \"%s\"; a "
                      "database that was renamed keeps the name that it was built under.",
                      nearest);
}

bool binding_check_databases(const Binding *binding, bool *settled, Error *error)
{
    const NameList *named = rule_set_databases(binding->rules);
    json_t *source = NULL;
    Record record;
    bool known = record_load(binding, &record, error) && source_load(binding->home, &source, error), is_news = false;
    json_t *captured = json_object_get(source, "databases");
    *settled = json_object_size(captured) > 0;
    for (size_t at = 0; known && *settled && at < named->count; at++) {
        if (name_list_has(&record.databases, named->names[at]))
            continue;
        is_news = true;
        known = json_object_get(captured, named->names[at]) ||
                refuse_database(binding, &record, captured, named->names[at], error);
    }
    json_decref(source);
    record_free(&record);
    return known && (!is_news || record_update(binding, add_databases, NULL, error));
}

bool binding_rules_from(const Binding *binding, const json_t *lines, RuleSet **earlier, Error *error)
{
    *earlier = NULL;
    if (!lines)
        return true;
    if (!rule_set_from_lines(lines, "an earlier rule", earlier, error))
        return false;
    tracked_add_all(rule_set_tracked(*earlier), rule_set_tracked(binding->rules));
    return true;
}

bool binding_earlier_rules(const Binding *binding, RuleSet **earlier, Error *error)
{
    Record record;
    *earlier = NULL;
    const bool loaded =
        record_load(binding, &record, error) && binding_rules_from(binding, record.lines, earlier, error);
    record_free(&record);
    return loaded;
}

static bool can_be_loaded(const Record *record)
{
    return text_equal(record->kind, "apply") || text_equal(record->kind, "kafka");
}

static bool refuse_edit(const Binding *binding, const Record *record, RulesEdit edit, Error *error)
{
    const char *name = binding->name;
    error_set(error, ERROR_FAILED, NULL, "the rules of \"%s\" are not those that its rows came by: `%s` is %s", name,
              edit.line, edit.is_added ? "new" : "gone");
    if (!can_be_loaded(record))
        return error_hint(error, "If that is a slip, undo it. If not, \"placer accept %s\" goes on by the new rules.",
                          name);
    return error_hint(error,
                      "If that is a slip, undo it. If not, run \"placer instantiate %s\", which loads the tables that "
                      "it affects. \"placer accept %s\" goes on with them as they are.",
                      name, name);
}

/* A table that is excluded now is no longer expected to be current. */
static void end_excluded(Record *record, const Binding *binding, const void *earlier)
{
    for (size_t at = 0; at < record->tracked.count; at++) {
        const TrackedTable *tracked = record->tracked.tables[at];
        const Table table = {.oid = tracked->oid, .schema = tracked->name.schema, .name = tracked->name.name};
        if (tracked->kind == TRACKED_UNLOGGED && rule_set_includes_table(earlier, tracked->database, &table) &&
            !rule_set_includes_table(binding->rules, tracked->database, &table))
            tracked_end(&record->tracked, TRACKED_UNLOGGED, tracked->database, tracked->oid, record->released);
    }
}

bool binding_check_edit(const Binding *binding, const RuleSet *earlier, bool may_drop_columns, Error *error)
{
    const RulesEdit edit = earlier ? rules_compare(earlier, binding->rules, may_drop_columns) : (RulesEdit){0};
    if (!edit.differs)
        return true;
    Record record;
    const bool narrows =
        record_load(binding, &record, error) && (!edit.line || refuse_edit(binding, &record, edit, error));
    record_free(&record);
    return narrows && record_update(binding, end_excluded, earlier, error);
}

static void set_rules(Record *record, const Binding *binding, const void *context)
{
    (void)context;
    json_decref(record->lines);
    const bool has_them_elsewhere = text_equal(record->kind, "apply") || text_equal(record->kind, "subscriber");
    record->lines = has_them_elsewhere ? NULL : rule_set_lines(binding->rules);
}

bool binding_take_rules(const Binding *binding, Error *error)
{
    RuleSet *earlier;
    bool settled;
    /* An edit that is undone must find the earlier rules, so a database is known before the new ones are taken. */
    bool taken = binding_earlier_rules(binding, &earlier, error) && binding_check_databases(binding, &settled, error) &&
                 binding_check_edit(binding, earlier, true, error);
    if (taken && settled && (!earlier || rules_compare(earlier, binding->rules, true).differs))
        taken = record_update(binding, set_rules, NULL, error);
    rule_set_free(earlier);
    return taken;
}

static void end_stale(Record *record)
{
    for (size_t at = 0; at < record->tracked.count; at++) {
        const TrackedTable *tracked = record->tracked.tables[at];
        if (tracked->kind != TRACKED_NAMED)
            tracked_end(&record->tracked, tracked->kind, tracked->database, tracked->oid, tracked->since);
    }
}

static void begin_revision(Record *record, const Binding *binding)
{
    set_rules(record, binding, NULL);
    json_decref(record->stop);
    record->stop = NULL;
    record->revision++;
}

static json_t *list_unmatched(const RuleSet *rules)
{
    NameList lines = {0};
    rule_set_list_unmatched_includes(rules, &lines);
    json_t *list = lines.count > 0 ? json_array() : NULL;
    for (size_t at = 0; at < lines.count; at++)
        json_array_append_new(list, tree_string(lines.names[at]));
    name_list_free(&lines);
    return list;
}

static void set_loaded(Record *record, const Binding *binding, const void *context)
{
    const Scn first_scn = *(const Scn *)context;
    begin_revision(record, binding);
    json_decref(record->unmatched);
    record->unmatched = list_unmatched(binding->rules);
    if (first_scn) {
        record->tracked.ignores_before = first_scn;
        record->loaded_time = clock_now();
    }
}

bool binding_note_load(const Binding *binding, Scn first_scn, Error *error)
{
    return upstream_note_seen(binding->home, binding->name, binding->rules, error) &&
           record_update(binding, set_loaded, &first_scn, error);
}

static void set_stop(Record *record, const Binding *binding, const void *stop)
{
    (void)binding;
    json_decref(record->stop);
    record->stop = json_deep_copy(stop);
}

static bool is_plain_word(const char *name)
{
    return *name >= 'a' && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

/* As a shell and then --table take it. */
static void add_table_option(Buffer *out, const Table *table)
{
    if (is_plain_word(table->schema) && is_plain_word(table->name)) {
        buffer_format(out, "--table %s.%s", table->schema, table->name);
        return;
    }
    const char *const parts[] = {table->schema, table->name};
    for (size_t at = 0; at < LENGTH_OF(parts); at++) {
        buffer_add_text(out, at == 0 ? "--table '\"" : "\".\"");
        for (const char *next = parts[at]; *next; next++) {
            buffer_add_text(out, *next == '"' ? "\"" : *next == '\'' ? "'\\'" : "");
            buffer_add_char(out, *next);
        }
    }
    buffer_add_text(out, "\"'");
}

static void describe_gap(const Binding *binding, const Record *record, const Gap *gap, Error *error)
{
    static const struct {
        const char *event, *harm, *accepted;
    } WORDS[] = {
        [GAP_ENTERED] = {"came under the rules", "with rows that were never passed on", "without those rows"},
        [GAP_HIDDEN] = {"took that name", "but the exclude that named it before still leaves it out", "without it"},
        [GAP_REWRITTEN] = {"was rewritten", "and the rules do not let its rows be replaced", "with the old values"},
        [GAP_KEPT_ROWS] = {"was rewritten",
                           "and the rows that the rules keep from being deleted would have the old values",
                           "with those rows as they are, and updates the others"},
        [GAP_NEW_KEYS] = {"was rewritten", "its keys may have changed, and the rules do not let its rows be replaced",
                          "with updates by key, which is right if the keys kept their values"},
    };
    error_set(error, ERROR_FAILED, NULL, "table \"%s\".\"%s\" %s at %s, %s", gap->table->schema, gap->table->name,
              WORDS[gap->kind].event, scn_text(gap->transaction->commit_scn).text, WORDS[gap->kind].harm);
    Buffer load = {0};
    if (can_be_loaded(record)) {
        buffer_format(&load, "%s \"placer instantiate %s",
                      gap->kind == GAP_HIDDEN ? "To load it, take that exclude out and run" : "To load it, run",
                      binding->name);
        if (gap->kind != GAP_ENTERED && gap->kind != GAP_HIDDEN) {
            buffer_add_text(&load, " --reload ");
            add_table_option(&load, gap->table);
        }
        buffer_add_text(&load, "\". ");
    }
    if (gap->kind == GAP_NEW_KEYS && !text_equal(record->kind, "apply"))
        buffer_add_text(&load, "Nothing removes the old keys at the far end. ");
    error_hint(error, "%s\"placer accept %s\" goes on %s.", buffer_text(&load), binding->name,
               WORDS[gap->kind].accepted);
    buffer_free(&load);
}

static bool stop_before(const Binding *binding, const Record *record, Scn scn, const Error *reason, Error *error)
{
    json_t *stop = json_object();
    tree_set_scn(stop, "scn", scn);
    tree_set_text(stop, "message", reason->message);
    tree_set_text(stop, "hint", reason->hint);
    if (json_equal(stop, record->stop) || record_update(binding, set_stop, stop, error))
        *error = *reason;
    json_decref(stop);
    return false;
}

static bool stop_at_gap(const Binding *binding, const Record *record, const Gap *gap, Error *error)
{
    Error reason;
    describe_gap(binding, record, gap, &reason);
    return stop_before(binding, record, gap->transaction->commit_scn, &reason, error);
}

bool binding_check_stop(const Binding *binding, Scn scn, const Error *reason, Error *error)
{
    Record record;
    const bool passes = record_load(binding, &record, error) &&
                        (scn <= record.accepted || stop_before(binding, &record, scn, reason, error));
    record_free(&record);
    return passes;
}

bool binding_is_accepted(const Binding *binding, Scn scn, bool *is_accepted, Error *error)
{
    Record record;
    const bool loaded = record_load(binding, &record, error);
    *is_accepted = loaded && scn <= record.accepted;
    record_free(&record);
    return loaded;
}

bool binding_check_gap(const Binding *binding, const Gap *gap, Error *error)
{
    const Scn scn = gap->transaction->commit_scn;
    Record record;
    const bool loaded = record_load(binding, &record, error);
    /* A subscriber may read again what lies behind it. */
    const bool is_behind = text_equal(record.kind, "subscriber") && scn <= record.released;
    const bool passes = loaded && (scn <= record.accepted || is_behind || stop_at_gap(binding, &record, gap, error));
    record_free(&record);
    return passes;
}

bool binding_list_unaccepted(const Binding *binding, const RuleSet *earlier, NameList *lines, Error *error)
{
    Record record;
    json_t *source = NULL;
    const bool loaded = record_load(binding, &record, error) && source_load(binding->home, &source, error);
    Error upstream;
    if (loaded && !upstream_check_edits(binding->home, binding->name, source, binding->rules, &upstream))
        name_list_add_format(lines, "%s", upstream.message);
    json_decref(source);
    const RulesEdit edit = earlier ? rules_compare(earlier, binding->rules, false) : (RulesEdit){0};
    if (edit.line)
        name_list_add_format(lines, "the rules were edited: `%s` is %s", edit.line, edit.is_added ? "new" : "gone");
    if (tree_scn(record.stop, "scn") > record.released)
        name_list_add_format(lines, "%s", tree_text_or_empty(record.stop, "message"));
    for (size_t at = 0; at < record.tracked.count; at++) {
        const TrackedTable *table = record.tracked.tables[at];
        if (table->kind != TRACKED_NAMED && !table->until)
            name_list_add_format(lines, "table \"%s\".\"%s\" %s", table->name.schema, table->name.name,
                                 table->kind == TRACKED_LEFT ? "has left the rules" : "was made unlogged");
    }
    record_free(&record);
    return loaded;
}

static void set_accepted(Record *record, const Binding *binding, const void *context)
{
    (void)context;
    record->accepted = scn_max(record->accepted, tree_scn(record->stop, "scn"));
    begin_revision(record, binding);
    end_stale(record);
}

bool binding_accept(const Binding *binding, Error *error)
{
    return upstream_note_seen(binding->home, binding->name, binding->rules, error) &&
           record_update(binding, set_accepted, NULL, error);
}

bool binding_was_unmatched(const Consumer *consumer, const char *line)
{
    size_t at;
    const json_t *known;
    json_array_foreach(json_object_get(json_object_get(consumer->extra, "binding"), "unmatched"), at, known) {
        if (text_equal(json_string_value(known), line))
            return true;
    }
    return false;
}

bool binding_wants_rows(const RuleSet *rules, const char *database, const Table *table)
{
    return rule_set_passes(rules, database, table, OPERATION_INSERT, NULL) ||
           rule_set_passes(rules, database, table, OPERATION_UPDATE, NULL) ||
           rule_set_passes(rules, database, table, OPERATION_DELETE, NULL);
}
