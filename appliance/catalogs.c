#include "appliance/catalogs.h"

#include "common/base/log.h"
#include "common/home/source.h"
#include "common/io/file.h"
#include "dict/history.h"
#include "miner/receive/relay.h"

static bool add_table(void *catalogs, const char *database, json_t *table, Error *error)
{
    (void)error;
    json_object_update_recursive(tree_object(catalogs, database), json_object_get(table, "catalog"));
    return true;
}

static bool set_catalogs(json_t *source, void *catalogs, Error *error)
{
    (void)error;
    if (!json_object_get(source, "catalogs"))
        tree_set(source, "catalogs", json_incref(catalogs));
    return true;
}

void catalogs_record(const char *home)
{
    Error error;
    json_t *source = NULL, *catalogs = json_object();
    if (!relay_is_fed(home) &&
        !(source_load(home, &source, &error) &&
          (json_object_get(source, "catalogs") ||
           (history_visit_tables(path_format("%s/dictionary", home).text, add_table, catalogs, &error) &&
            source_update(home, set_catalogs, catalogs, &error)))))
        log_warning("could not record how the source compares text: %s", error.message);
    json_decref(catalogs);
    json_decref(source);
}
