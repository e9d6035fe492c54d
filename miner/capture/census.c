#include "miner/capture/census.h"

#include "common/base/map.h"
#include "common/base/text.h"
#include "dict/listing.h"

const json_t *census_find_oid(const json_t *census, uint32_t oid)
{
    size_t at;
    const json_t *database;
    json_array_foreach(json_object_get(census, "databases"), at, database) {
        if (tree_int(database, "oid") == oid)
            return database;
    }
    return NULL;
}

const json_t *census_find_name(const json_t *census, const char *name)
{
    size_t at;
    const json_t *database;
    json_array_foreach(json_object_get(census, "databases"), at, database) {
        if (text_equal(tree_text(database, "name"), name))
            return database;
    }
    return NULL;
}

bool census_is_gone(const json_t *census, const char *name, Scn build_end)
{
    return build_end != 0 && tree_scn(json_object_get(census, "gone"), name) == build_end;
}

/* An upgrade keeps the names, but not always the OIDs. */
static void mark_new(const json_t *census, json_t *databases, uint64_t system_id)
{
    const json_t *earlier = json_object_get(census, "databases");
    const bool is_upgraded = tree_u64(census, "system_id") != system_id;
    Map by_oid = {0};
    size_t at;
    json_t *database;
    json_array_foreach(earlier, at, database)
        map_put(&by_oid, (uint64_t)tree_int(database, "oid"), database);
    json_array_foreach(databases, at, database) {
        const json_t *known = is_upgraded ? census_find_name(census, tree_text(database, "name"))
                                          : map_get(&by_oid, (uint64_t)tree_int(database, "oid"));
        tree_set_bool(database, "is_new", known ? tree_bool(known, "is_new") : earlier != NULL);
    }
    map_free(&by_oid, NULL);
}

static json_t *list_gone(const CommitPoint *point, const Dictionary *dictionary)
{
    json_t *gone = json_object();
    const char *name;
    const json_t *database;
    json_object_foreach(json_object_get(point->facts, "databases"), name, database) {
        const DatabaseInfo *info = dictionary_database(dictionary, (uint32_t)tree_int(database, "oid"));
        if (info && info->state == DATABASE_DROPPED)
            tree_set_scn(gone, name, tree_scn(database, "build_end"));
    }
    return gone;
}

bool census_take(CommitPoint *point, Dictionary *dictionary, Error *error)
{
    json_t *databases;
    if (!dictionary_list_cluster(dictionary, &databases, error))
        return false;
    json_t *census = tree_object(point->facts, "census");
    tree_set(census, "gone", list_gone(point, dictionary));
    if (databases) {
        mark_new(census, databases, point->identity.system_id);
        tree_set_u64(census, "system_id", point->identity.system_id);
        tree_set(census, "databases", databases);
    }
    return true;
}
