#include "dict/ddl/pending.h"

#include "dict/cache/relations.h"
#include "dict/cache/types.h"
#include "dict/catalog/own.h"
#include "dict/ddl/reprinted.h"
#include "dict/ddl/versions.h"

#include <stdlib.h>

/* Updates that change none of these, as those of TRUNCATE, GRANT and ANALYZE, alter no definition. */
static const char *const *const DEFINING_COLUMNS[CATALOG_COUNT] = {
    [PG_CLASS] = COLUMNS("relname", "relnamespace", "relkind", "relpersistence", "relreplident", "relispartition",
                         "relpartbound", "reloptions", "relrowsecurity", "relrewrite", "relam", "relowner"),
    [PG_NAMESPACE] = COLUMNS("nspname"),
};

/* The object that a catalog's rows are a part of, besides any that they are themselves. */
static const struct {
    const char *column;
    Catalog catalog;
} OWNERS[CATALOG_COUNT] = {
    [PG_ATTRIBUTE] = {"attrelid", PG_CLASS}, [PG_ENUM] = {"enumtypid", PG_TYPE},
    [PG_RANGE] = {"rngtypid", PG_TYPE},      [PG_INHERITS] = {"inhrelid", PG_CLASS},
    [PG_INDEX] = {"indrelid", PG_CLASS},     [PG_CONSTRAINT] = {"conrelid", PG_CLASS},
    [PG_ATTRDEF] = {"adrelid", PG_CLASS},    [PG_SEQUENCE] = {"seqrelid", PG_CLASS},
    [PG_REWRITE] = {"ev_class", PG_CLASS},   [PG_PARTITIONED_TABLE] = {"partrelid", PG_CLASS},
};

static void touch(Pending *pending, Database *database, ObjectId object, bool direct)
{
    if (!define_is_users(object))
        return;
    if (object.catalog == PG_CLASS)
        relations_forget(database->relations, object.oid);
    const uint64_t key = map_key_of_pair(object.catalog, object.oid);
    const size_t position = (uintptr_t)map_get(&pending->positions, key);
    if (position > 0) {
        pending->touches[position - 1].direct |= direct;
        return;
    }
    pending->touches = memory_grow(pending->touches, &pending->capacity, pending->count + 1, sizeof(Touch));
    pending->touches[pending->count++] = (Touch){database, object, direct};
    map_put(&pending->positions, key, map_value_of(pending->count));
}

static void touch_mentions(Pending *pending, Database *database, uint32_t oid)
{
    if (map_put(&pending->spread, oid, pending))
        return;
    ObjectId object;
    for (Scan scan = versions_mentions_of(database, oid); versions_next_mention(database, &scan, &object);)
        touch(pending, database, object, false);
}

static void follow_dependency(Pending *pending, const Row *row)
{
    const ObjectId object = {catalog_by_oid(row_oid(row, "classid")), row_oid(row, "objid")};
    const char type = row_char(row, "deptype");
    if (type == 'n' || !define_covers(object.catalog))
        return;
    touch(pending, row->database, object, true);
    if (type == 'e')
        touch_mentions(pending, row->database, object.oid);
}

/* A composite type keeps its columns in a relation. */
static void touch_composite(Pending *pending, const Row *attribute)
{
    Row relation;
    if (logical_get(attribute->database, PG_CLASS, row_id(attribute), &relation) &&
        row_char(&relation, "relkind") == 'c')
        touch(pending, attribute->database, (ObjectId){PG_TYPE, row_oid(&relation, "reltype")}, true);
}

static void forget_types(const Row *row, uint32_t subject, bool existed)
{
    Database *database = row->database;
    const bool describes_type =
        row->catalog == PG_TYPE || row->catalog == PG_ATTRIBUTE || row->catalog == PG_ENUM || row->catalog == PG_RANGE;
    if (describes_type ? types_use(database->types, subject) : row->catalog == PG_NAMESPACE && existed) {
        relations_forget_all(database->relations);
        types_forget(database->types);
    }
}

static void follow_row(Pending *pending, const Row *row, bool existed)
{
    Database *database = row->database;
    const Catalog catalog = row->catalog;
    /* What other definitions know this row by. */
    const uint32_t subject = catalog == PG_ENUM ? row_oid(row, "enumtypid") : row_id(row);
    forget_types(row, subject, existed);
    if (define_covers(catalog) || catalog == PG_INDEX)
        touch(pending, database, (ObjectId){catalog == PG_INDEX ? PG_CLASS : catalog, subject}, true);
    if (OWNERS[catalog].column)
        touch(pending, database, (ObjectId){OWNERS[catalog].catalog, row_oid(row, OWNERS[catalog].column)}, true);
    if (catalog == PG_ATTRIBUTE)
        touch_composite(pending, row);
    if (existed || catalog == PG_INHERITS)
        touch_mentions(pending, database, subject);
}

void pending_follow(Pending *pending, const Row *old_row, const Row *new_row)
{
    const Row *row = new_row ? new_row : old_row;
    const char *const *defining = DEFINING_COLUMNS[row->catalog];
    relations_forget_passing(row->database->relations);
    if (row->catalog == PG_CLASS)
        relations_forget(row->database->relations, row_id(row));
    if (old_row && new_row && defining && !row_differs(old_row, new_row, defining))
        return;
    /* REINDEX CONCURRENTLY moves rows from one index to another. */
    const Row *rows[] = {old_row, new_row};
    for (size_t i = 0; i < LENGTH_OF(rows); i++) {
        if (rows[i] && row->catalog == PG_DEPEND)
            follow_dependency(pending, rows[i]);
        else if (rows[i])
            follow_row(pending, rows[i], old_row != NULL);
    }
}

/* Takes the references. */
static void add_change(json_t *changes, Definition before, Definition after, bool direct)
{
    json_t *change = json_object();
    tree_set_text(change, "kind", definition_kind_name(after.tree ? after.kind : before.kind));
    tree_set(change, "before", before.tree ? before.tree : json_null());
    tree_set(change, "after", after.tree ? after.tree : json_null());
    if (!direct)
        tree_set_bool(change, "indirect", true);
    json_array_append_new(changes, change);
}

json_t *pending_take(Pending *pending, Scn commit_scn)
{
    json_t *changes = NULL;
    for (const Touch *touched = pending->touches; touched && touched < pending->touches + pending->count; touched++) {
        Definition before;
        Definition after;
        if (!versions_refresh(touched->database, touched->object, commit_scn, &before, &after))
            continue;
        changes = changes ? changes : json_array();
        /* Up to PostgreSQL 15, a rule can turn a table into a view. */
        if (before.tree && after.tree && before.kind != after.kind) {
            add_change(changes, before, (Definition){0}, true);
            before = (Definition){0};
        }
        add_change(changes, before, after, touched->direct);
    }
    for (size_t at = 0, count = json_array_size(changes); changes && at < count; at++)
        reprinted_mark(pending->touches->database, json_array_get(changes, at), changes);
    if (changes)
        own_sift_changes(pending->touches->database, changes);
    json_t *detail = json_array_size(changes) > 0 ? json_pack("{s:O}", "changes", changes) : NULL;
    json_decref(changes);
    pending_free(pending);
    return detail;
}

void pending_free(Pending *pending)
{
    free(pending->touches);
    map_free(&pending->positions, NULL);
    map_free(&pending->spread, NULL);
    *pending = (Pending){0};
}
