#include "common/home/primary.h"

#include "common/json/document.h"

Path primary_record_path(const char *home)
{
    return path_format("%s/followed.json", home);
}

Path primary_sighting_path(const char *home)
{
    return path_format("%s/incoming/sighting.json", home);
}

/* The receiver writes the record first. Read the other way round, no sighting is of a later run than the record's. */
bool primary_load(const char *home, uint64_t system_id, SeenPrimary *primary, Error *error)
{
    json_t *sighting = NULL, *record = NULL;
    Error torn = {0};
    *primary = (SeenPrimary){0};
    const bool is_sighted = document_load(primary_sighting_path(home).text, FOLLOWED_FORMAT_VERSION, &sighting, &torn);
    const bool loaded = document_load(primary_record_path(home).text, FOLLOWED_FORMAT_VERSION, &record, error);
    if (loaded && tree_u64(record, "system_id") == system_id) {
        primary->timeline = (uint32_t)tree_int(record, "timeline");
        primary->started = tree_time(json_object_get(record, "primary"), "started");
    }
    if (primary->timeline && is_sighted && tree_time(sighting, "since") == tree_time(record, "since")) {
        primary->flushed = tree_scn(sighting, "flushed");
        primary->seen = tree_time(sighting, "primary_at");
    }
    json_decref(sighting);
    json_decref(record);
    return loaded;
}
