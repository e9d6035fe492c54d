#include "apply/load/script.h"

#include "apply/postgres/books/guard.h"
#include "common/base/text.h"
#include "common/pg/own_objects.h"
#include "common/rules/reshape.h"

static const char *const NEVER_CARRIED[] = {"ENCODING", "STDSTRINGS",          "SEARCHPATH",
                                            "DATABASE", "DATABASE PROPERTIES", NULL};
static const char *const TABLES[] = {"TABLE", "MATERIALIZED VIEW", NULL};
static const char *const VIEWS[] = {"VIEW", "FOREIGN TABLE", NULL};
static const char *const REMARKS[] = {"COMMENT", "ACL", NULL};
static const char *const PARTS[] = {
    "CHECK CONSTRAINT", "CONSTRAINT", "DEFAULT",      "FK CONSTRAINT",     "INDEX",      "INDEX ATTACH",
    "POLICY",           "RULE",       "ROW SECURITY", "SEQUENCE OWNED BY", "STATISTICS", "TABLE ATTACH",
    "TRIGGER",          NULL};

typedef struct {
    Load *load;
    ScriptItem *items;
    Map by_id;
    Map sequences; /* source_facts.h's, by oid */
} Script;

bool script_item_is(const ScriptItem *item, const char *kind)
{
    return text_equal(item->item->kind, kind);
}

bool script_item_is_one_of(const ScriptItem *item, const char *const *kinds)
{
    while (*kinds && !script_item_is(item, *kinds))
        kinds++;
    return *kinds != NULL;
}

static ScriptItem *need_at(const Script *script, const ScriptItem *item, size_t index)
{
    return map_get(&script->by_id, (uint64_t)item->item->needs[index]);
}

/* A foreign key or an attachment needs two tables, and its tag begins with the name of its own. */
static LoadTable *owning_table(const Script *script, const ScriptItem *part)
{
    LoadTable *found = NULL;
    for (size_t index = 0; index < part->item->need_count; index++) {
        const ScriptItem *need = need_at(script, part, index);
        if (!need || !need->table)
            continue;
        const Table *table = need->table->plan->source;
        const size_t size = strlen(table->name);
        const bool is_named = text_equal(table->schema, part->item->schema) &&
                              text_starts_with(part->item->tag, table->name) &&
                              (part->item->tag[size] == ' ' || part->item->tag[size] == '\0');
        found = !found || is_named ? need->table : found;
    }
    return found;
}

static bool is_placers(const Load *load, const ArchiveItem *entry)
{
    size_t index;
    const json_t *own;
    json_array_foreach(json_object_get(load->facts, "own"), index, own) {
        if (tree_int(own, "oid") == entry->oid && tree_int(own, "catalog") == entry->catalog)
            return true;
    }
    return false;
}

static void place(const Script *script, ScriptItem *item)
{
    const Load *load = script->load;
    const ArchiveItem *entry = item->item;
    const int64_t owner_oid = tree_int(map_get(&script->sequences, entry->oid), "table_oid");
    if (script_item_is_one_of(item, TABLES) || (script_item_is(item, "SEQUENCE") && owner_oid)) {
        item->table =
            map_get(&load->tables_by_oid, script_item_is(item, "SEQUENCE") ? (uint64_t)owner_oid : entry->oid);
        item->ruled_out = !item->table;
        return;
    }
    item->ruled_out =
        script_item_is_one_of(item, NEVER_CARRIED) || (is_placers(load, entry) && !script_item_is(item, "SCHEMA")) ||
        (script_item_is_one_of(item, VIEWS) && !rule_set_includes_name(load->settings->rules, load->settings->database,
                                                                       (TableName){entry->schema, entry->tag}));
    for (size_t index = 0; index < entry->need_count; index++) {
        ScriptItem *need = need_at(script, item, index);
        item->ruled_out |= need && need->ruled_out;
        if (need && !item->object && script_item_is_one_of(item, REMARKS))
            item->object = need;
    }
    if (item->object)
        item->table = item->object->table;
    else if (script_item_is_one_of(item, PARTS))
        item->table = owning_table(script, item);
}

static bool needs_wanted_relation(const Script *script, const ScriptItem *item)
{
    for (size_t index = 0; index < item->item->need_count; index++) {
        const ScriptItem *need = need_at(script, item, index);
        if (need && need->wanted && (need->table ? table_is_made(need->table) : !script->load->first))
            return true;
        if (need && need->wanted && script_item_is_one_of(need, VIEWS))
            return true;
    }
    return false;
}

static bool passes_rules(const Load *load, const ScriptItem *item)
{
    const ApplySettings *settings = load->settings;
    const TableName name = script_item_is(item, "SCHEMA") ? (TableName){item->item->tag, ""}
                                                          : (TableName){item->item->schema, item->item->tag};
    if (script_item_is(item, "SEQUENCE"))
        return rule_set_includes_sequence(settings->rules, settings->database, name, NULL);
    return script_item_is_one_of(item, VIEWS) ||
           rule_set_passes_schema_object(settings->rules, settings->database, name, "");
}

static bool is_wanted(const Script *script, const ScriptItem *item)
{
    /* Placer's own schema still comes with a user's object that is in it. */
    if (item->ruled_out || item->object || is_placers(script->load, item->item))
        return false;
    if (!item->table)
        return script->load->first ? passes_rules(script->load, item) : needs_wanted_relation(script, item);
    if (table_is_made(item->table))
        return true;
    /* A copy that apply has yet to attach has its indexes attached then. */
    if (item->table->treatment == TREATMENT_RELOAD && item->item->after_data &&
        !(script_item_is(item, "INDEX ATTACH") && item->table->existing->parent_count == 0))
        return true;
    /* The query of a view that is held back goes with a table that is made again, and may never have arrived. */
    if (script_item_is(item, "MATERIALIZED VIEW") && item->table->existing && item->table->treatment != TREATMENT_FILL)
        return item->table->treatment == TREATMENT_RELOAD || needs_wanted_relation(script, item);
    /* What ties a table that apply already follows to one that is made now. */
    const bool is_tie = script_item_is(item, "FK CONSTRAINT") || script_item_is(item, "TABLE ATTACH") ||
                        script_item_is(item, "INDEX ATTACH");
    return is_tie && item->table->existing && item->table->treatment != TREATMENT_FILL &&
           needs_wanted_relation(script, item);
}

/* Types, functions, sequences and schemas come with whatever needs them, even if no rule names them. */
static void pull_needs(const Script *script, const ScriptItem *item)
{
    for (size_t index = 0; item->wanted && index < item->item->need_count; index++) {
        ScriptItem *need = need_at(script, item, index);
        if (need && !need->table && !need->ruled_out)
            need->wanted = true;
    }
}

ScriptItem *script_select(Load *load)
{
    const size_t count = load->archive.count;
    Script script = {.load = load, .items = arena_zeroed(&load->target.arena, count + 1, sizeof(ScriptItem))};
    size_t index;
    json_t *sequence;
    json_array_foreach(json_object_get(load->facts, "sequences"), index, sequence) {
        map_put(&script.sequences, (uint64_t)tree_int(sequence, "oid"), sequence);
    }
    for (index = 0; index < count; index++) {
        ScriptItem *item = &script.items[index];
        item->item = &load->archive.items[index];
        map_put(&script.by_id, (uint64_t)item->item->id, item);
        place(&script, item);
        item->wanted = is_wanted(&script, item);
    }
    for (index = count; index-- > 0;)
        pull_needs(&script, &script.items[index]);
    for (index = 0; index < count; index++) {
        if (script.items[index].object)
            script.items[index].wanted = script.items[index].object->wanted;
    }
    map_free(&script.by_id, NULL);
    map_free(&script.sequences, NULL);
    return script.items;
}

bool script_spare_books(const Load *load, ScriptItem *items, Error *error)
{
    const ApplySettings *settings = load->settings;
    for (size_t index = 0; index < load->table_count; index++) {
        const Table *target = load->tables[index].plan->target;
        if (!books_guard_name(target->schema, target->name, error))
            return false;
    }
    for (ScriptItem *item = items; item < items + load->archive.count; item++) {
        const ScriptItem *subject = item->object ? item->object : item;
        const bool is_schema = script_item_is(subject, "SCHEMA");
        const char *schema = rule_set_target_schema(settings->rules, settings->database,
                                                    is_schema ? subject->item->tag : subject->item->schema);
        if (is_schema || script_item_is(subject, "DEFAULT ACL"))
            item->wanted &= !text_equal(schema, OWN_SCHEMA);
        else if (item->wanted && !item->table && !books_guard_name(schema, subject->item->tag, error))
            return false;
    }
    return true;
}
