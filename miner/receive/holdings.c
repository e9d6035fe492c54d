#include "miner/receive/holdings.h"

#include "common/base/text.h"
#include "common/io/folder.h"
#include "miner/receive/admission.h"
#include "miner/receive/leadership.h"
#include "miner/retention/positions.h"

#include <stdio.h>
#include <sys/stat.h>

_Static_assert((int)POLICY_COUNT == (int)INVENTORY_POLICIES, "the inventory carries every policy");

static bool take_limits(const char *home, Inventory *inventory, Error *error)
{
    RetentionPositions positions;
    if (!retention_positions(home, &positions, error))
        return false;
    inventory->system_id = positions.system_id;
    inventory->segment_size = positions.segment_size;
    inventory->wanted_from = positions.required;
    for (RetentionPolicy policy = 0; policy < POLICY_COUNT; policy++) {
        PurgeLimit *limit = &inventory->limits[policy];
        limit->scn = positions.limits[policy].scn;
        snprintf(limit->reason, sizeof limit->reason, "%s", positions.limits[policy].reason);
    }
    /* Until its history has come, nothing says which older logs lead to capture's timeline. */
    const uint32_t timeline = positions.timeline > 0 ? positions.timeline : 1;
    Error ignored = {0};
    if (!history_load(log_store_folder(home).text, timeline, &inventory->captured, &ignored))
        inventory->captured = history_alone(timeline);
    return true;
}

/* Only a partial segment is examined, as a home may keep many thousands of whole ones. */
static uint64_t size_held(const char *folder, const char *name, uint32_t segment_size)
{
    const char *suffix = name + SEGMENT_NAME_LENGTH;
    struct stat facts;
    if (!*suffix)
        return segment_size;
    if (!text_equal(suffix, ".partial") || stat(path_format("%s/%s", folder, name).text, &facts) != 0)
        return 0;
    /* It has its full size for a moment before it is synced and renamed. */
    return facts.st_size < segment_size ? (uint64_t)facts.st_size : segment_size - 1;
}

/* Names come in order of timeline and then position. */
static void add_segment(Inventory *inventory, size_t *capacity, SegmentId id, uint64_t size)
{
    HeldRange *last = inventory->range_count > 0 ? &inventory->ranges[inventory->range_count - 1] : NULL;
    if (last && last->timeline == id.timeline && last->end >= id.start) {
        last->end = last->end > id.start + size ? last->end : id.start + size;
    } else if (size > 0 && inventory->range_count < INVENTORY_MAX_RANGES) {
        inventory->ranges = memory_grow(inventory->ranges, capacity, inventory->range_count + 1, sizeof(HeldRange));
        inventory->ranges[inventory->range_count++] = (HeldRange){id.timeline, id.start, id.start + size};
    }
}

static void take_names(const char *folder, const NameList *list, Inventory *inventory)
{
    size_t range_capacity = 0;
    size_t file_capacity = 0;
    for (size_t i = 0; i < list->count; i++) {
        const char *name = list->names[i];
        SegmentId id;
        if (log_name_kind(name) == LOG_NAME_HISTORY) {
            inventory->history_files = memory_grow(inventory->history_files, &file_capacity,
                                                   inventory->history_file_count + 1, sizeof(uint32_t));
            inventory->history_files[inventory->history_file_count++] = log_name_timeline(name);
        } else if (inventory->segment_size > 0 && segment_name_leads(name) &&
                   segment_name_parse(name, inventory->segment_size, &id.timeline, &id.start)) {
            add_segment(inventory, &range_capacity, id, size_held(folder, name, inventory->segment_size));
        }
    }
}

bool holdings_take(const char *home, uint64_t min_free, Inventory *inventory, Error *error)
{
    const Path folder = log_store_folder(home);
    NameList list = {0};
    *inventory = (Inventory){0};
    const bool listed = take_limits(home, inventory, error) && folder_list(folder.text, &list, error);
    if (listed)
        take_names(folder.text, &list, inventory);
    name_list_free(&list);
    leadership_leader(home, inventory->leader, sizeof inventory->leader);
    Error obstacle = {0};
    if (!admission_check_room(home, min_free, &obstacle))
        inventory->obstacle = obstacle;
    const size_t files = inventory->history_file_count;
    return listed &&
           history_load(folder.text, files > 0 ? inventory->history_files[files - 1] : 1, &inventory->newest, error);
}
