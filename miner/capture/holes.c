#include "miner/capture/holes.h"

#include "common/base/text.h"
#include "common/rules/edits.h"
#include "dict/listing.h"

enum {
    MAX_TABLES_LISTED = 1000 /* every checkpoint writes the list */
};

static json_t *name_tree(const char *schema, const char *name)
{
    json_t *tree = json_object();
    tree_set_text(tree, "schema", schema);
    tree_set_text(tree, "name", name);
    return tree;
}

static json_t *describe_table(const Table *table)
{
    json_t *tree = name_tree(table->schema, table->name);
    tree_set_int(tree, "oid", table->oid);
    for (size_t at = 0; at < table->parent_count; at++)
        json_array_append_new(tree_array(tree, "parents"),
                              name_tree(table->parents[at].schema, table->parents[at].name));
    return tree;
}

static json_t *add_hole(CommitPoint *point, const char *kind, const char *database, Scn scn)
{
    json_t *hole = json_object();
    tree_set_text(hole, "kind", kind);
    tree_set_text(hole, "database", database);
    tree_set_scn(hole, "scn", scn);
    tree_set_time(hole, "time", clock_now());
    json_array_append_new(tree_array(point->facts, "holes"), hole);
    return hole;
}

static json_t *hole_of(CommitPoint *point, const char *kind, const Transaction *transaction)
{
    size_t at;
    json_t *hole;
    json_array_foreach(json_object_get(point->facts, "holes"), at, hole) {
        if (text_equal(tree_text(hole, "kind"), kind) && tree_scn(hole, "scn") == transaction->commit_scn)
            return hole;
    }
    return add_hole(point, kind, transaction->database, transaction->commit_scn);
}

void holes_note_skipped(CommitPoint *point, const Transaction *transaction)
{
    tree_set_int(hole_of(point, HOLE_SKIPPED, transaction), "xid", (int64_t)transaction->xid);
}

void holes_note_break(CommitPoint *point, const Transaction *transaction)
{
    hole_of(point, HOLE_BREAK, transaction);
}

static bool has_table(const json_t *tables, int64_t oid)
{
    size_t at = 0;
    while (at < json_array_size(tables) && tree_int(json_array_get(tables, at), "oid") != oid)
        at++;
    return at < json_array_size(tables);
}

void holes_note_hidden(CommitPoint *point, const Transaction *transaction, const Table *table)
{
    json_t *tables = tree_array(hole_of(point, HOLE_HIDDEN, transaction), "tables");
    if (!has_table(tables, table->oid))
        json_array_append_new(tables, describe_table(table));
}

/* The edit's own hole takes the place of one that hid the table. */
static void end_hiding(CommitPoint *point, const char *database, uint32_t oid)
{
    json_t *holes = json_object_get(point->facts, "holes");
    for (size_t at = json_array_size(holes); at-- > 0;) {
        const json_t *hole = json_array_get(holes, at);
        if (!text_equal(tree_text(hole, "kind"), HOLE_HIDDEN) || !text_equal(tree_text(hole, "database"), database))
            continue;
        json_t *tables = json_object_get(hole, "tables");
        for (size_t index = json_array_size(tables); index-- > 0;) {
            if (tree_int(json_array_get(tables, index), "oid") == oid)
                json_array_remove(tables, index);
        }
        if (json_array_size(tables) == 0)
            json_array_remove(holes, at);
    }
}

typedef struct {
    CommitPoint *point;
    const RuleSet *earlier;
    const RuleSet *rules;
    json_t *widened; /* lists of tables, by database */
    json_t *narrowed;
} Edit;

static bool note_if_changed(void *context, const char *database, const Table *table)
{
    Edit *edit = context;
    const bool has_rows = table->kind != 0;
    if (has_rows && rules_change_rows(edit->earlier, table, edit->rules, table, database)) {
        json_array_append_new(tree_array(edit->widened, database), describe_table(table));
        end_hiding(edit->point, database, table->oid);
    } else if (has_rows && rules_change_rows(edit->rules, table, edit->earlier, table, database)) {
        json_array_append_new(tree_array(edit->narrowed, database), describe_table(table));
    }
    return true;
}

/* Takes the reference. */
static void add_holes(CommitPoint *point, const char *kind, json_t *by_database, Scn scn)
{
    const char *database;
    json_t *tables;
    json_object_foreach(by_database, database, tables) {
        json_t *hole = add_hole(point, kind, database, scn);
        if (json_array_size(tables) <= MAX_TABLES_LISTED)
            tree_set(hole, "tables", json_incref(tables));
    }
    json_decref(by_database);
}

static bool note_edit(CommitPoint *point, Dictionary *dictionary, const RuleSet *rules, Scn scn, Error *error)
{
    RuleSet *earlier = NULL;
    Edit edit = {.point = point, .rules = rules, .widened = json_object(), .narrowed = json_object()};
    bool done = rule_set_from_lines(json_object_get(point->facts, "rules"), "an earlier rule", &earlier, error);
    if (done) {
        tracked_add_from_tree(rule_set_tracked(earlier), json_object_get(point->facts, "tracked"));
        edit.earlier = earlier;
        done = dictionary_visit_relations(dictionary, note_if_changed, &edit, error);
    }
    add_holes(point, HOLE_WIDENED, edit.widened, scn);
    add_holes(point, HOLE_NARROWED, edit.narrowed, scn);
    rule_set_free(earlier);
    return done;
}

bool holes_note_rules(CommitPoint *point, Dictionary *dictionary, const RuleSet *rules, Scn scn, bool *changed,
                      Error *error)
{
    RuleSet *everything = rule_set_new();
    const RuleSet *present = rules ? rules : everything;
    const json_t *stored = json_object_get(point->facts, "rules");
    json_t *lines = rule_set_lines(present);
    *changed = !json_equal(stored, lines);
    const bool done = !stored || !*changed || note_edit(point, dictionary, present, scn, error);
    tree_set(point->facts, "rules", lines);
    rule_set_free(everything);
    return done;
}
