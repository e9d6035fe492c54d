#include "common/wire/inventory.h"

#include "common/wire/link.h"

#include <stdio.h>
#include <stdlib.h>

const char *const POLICY_NAMES[INVENTORY_POLICIES] = {"shipped", "mined", "applied"};

/* Held ranges and a history's spans both travel as triples of timeline, begin and end. */
static void add_triple(json_t *list, uint32_t timeline, Scn begin, Scn end)
{
    json_array_append_new(list, json_pack("[III]", (json_int_t)timeline, (json_int_t)begin, (json_int_t)end));
}

static bool read_triple(const json_t *list, size_t index, uint32_t *timeline, Scn *begin, Scn *end)
{
    json_int_t values[3] = {0};
    if (json_unpack(json_array_get(list, index), "[III]", &values[0], &values[1], &values[2]) != 0)
        return false;
    *timeline = (uint32_t)values[0];
    *begin = (Scn)values[1];
    *end = (Scn)values[2];
    return *timeline > 0 && *begin <= *end;
}

static void add_history(json_t *list, const History *history)
{
    for (size_t i = 0; i < history->count; i++)
        add_triple(list, history->spans[i].timeline, history->spans[i].begin, history->spans[i].end);
}

static bool read_history(const json_t *list, History *history)
{
    history->count = json_array_size(list);
    history->spans = memory_zeroed(history->count + 1, sizeof *history->spans);
    bool valid = history->count > 0;
    for (size_t i = 0; valid && i < history->count; i++) {
        TimelineSpan *span = &history->spans[i];
        valid = read_triple(list, i, &span->timeline, &span->begin, &span->end) &&
                (i == 0 ? span->begin == 0 : span->begin == span[-1].end && span->timeline > span[-1].timeline);
    }
    return valid && history->spans[history->count - 1].end == SCN_MAX;
}

json_t *inventory_to_tree(const Inventory *inventory)
{
    json_t *tree = json_object();
    tree_set_u64(tree, "system_id", inventory->system_id);
    tree_set_int(tree, "segment_size", inventory->segment_size);
    tree_set_scn(tree, "wanted_from", inventory->wanted_from);
    for (size_t i = 0; i < inventory->range_count; i++) {
        const HeldRange *range = &inventory->ranges[i];
        add_triple(tree_array(tree, "held"), range->timeline, range->begin, range->end);
    }
    for (size_t i = 0; i < inventory->history_file_count; i++)
        json_array_append_new(tree_array(tree, "history_files"), json_integer(inventory->history_files[i]));
    add_history(tree_array(tree, "newest"), &inventory->newest);
    add_history(tree_array(tree, "captured"), &inventory->captured);
    for (size_t i = 0; i < INVENTORY_POLICIES; i++) {
        json_t *limit = tree_object(tree, POLICY_NAMES[i]);
        tree_set_scn(limit, "scn", inventory->limits[i].scn);
        tree_set_text(limit, "reason", inventory->limits[i].reason);
    }
    if (inventory->obstacle.kind != 0)
        tree_set(tree, "obstacle", error_to_tree(&inventory->obstacle));
    tree_set_bool(tree, "key_is_forced", inventory->key_is_forced);
    tree_set_bool(tree, "contested", inventory->contested);
    tree_set_bool(tree, "leading", inventory->leading);
    tree_set_text(tree, "leader", inventory->leader);
    return tree;
}

static bool read_holdings(const json_t *tree, Inventory *inventory)
{
    const json_t *files = json_object_get(tree, "history_files");
    inventory->history_file_count = json_array_size(files);
    inventory->history_files = memory_zeroed(inventory->history_file_count + 1, sizeof *inventory->history_files);
    for (size_t i = 0; i < inventory->history_file_count; i++)
        inventory->history_files[i] = (uint32_t)json_integer_value(json_array_get(files, i));

    const json_t *held = json_object_get(tree, "held");
    inventory->range_count = json_array_size(held);
    inventory->ranges = memory_zeroed(inventory->range_count + 1, sizeof *inventory->ranges);
    for (size_t i = 0; i < inventory->range_count; i++) {
        HeldRange *range = &inventory->ranges[i];
        if (!read_triple(held, i, &range->timeline, &range->begin, &range->end))
            return false;
    }
    return true;
}

bool inventory_from_tree(const json_t *tree, Inventory *inventory)
{
    inventory_free(inventory);
    inventory->system_id = tree_u64(tree, "system_id");
    inventory->segment_size = (uint32_t)tree_int(tree, "segment_size");
    inventory->wanted_from = tree_scn(tree, "wanted_from");
    for (size_t i = 0; i < INVENTORY_POLICIES; i++) {
        const json_t *member = json_object_get(tree, POLICY_NAMES[i]);
        PurgeLimit *limit = &inventory->limits[i];
        limit->scn = tree_scn(member, "scn");
        snprintf(limit->reason, sizeof limit->reason, "%s", tree_text_or_empty(member, "reason"));
    }
    if (json_object_get(tree, "obstacle"))
        error_from_tree(json_object_get(tree, "obstacle"), &inventory->obstacle);
    inventory->key_is_forced = tree_bool(tree, "key_is_forced");
    inventory->contested = tree_bool(tree, "contested");
    inventory->leading = tree_bool(tree, "leading");
    snprintf(inventory->leader, sizeof inventory->leader, "%s", tree_text_or_empty(tree, "leader"));
    return (inventory->system_id == 0 || segment_size_is_valid(inventory->segment_size)) &&
           read_holdings(tree, inventory) && read_history(json_object_get(tree, "newest"), &inventory->newest) &&
           read_history(json_object_get(tree, "captured"), &inventory->captured);
}

void inventory_free(Inventory *inventory)
{
    free(inventory->ranges);
    free(inventory->history_files);
    history_free(&inventory->newest);
    history_free(&inventory->captured);
    *inventory = (Inventory){0};
}

/* Where the range that holds a segment's start ends; that start itself if there is none. */
static Scn held_until(const Inventory *inventory, SegmentId id)
{
    for (size_t i = 0; i < inventory->range_count; i++) {
        const HeldRange *range = &inventory->ranges[i];
        if (range->timeline == id.timeline && range->begin <= id.start && id.start < range->end)
            return range->end;
    }
    return id.start;
}

uint32_t inventory_held(const Inventory *inventory, SegmentId id)
{
    const uint64_t size = held_until(inventory, id) - id.start;
    return size < inventory->segment_size ? (uint32_t)size : inventory->segment_size;
}

bool inventory_has_history(const Inventory *inventory, uint32_t timeline)
{
    for (size_t i = 0; i < inventory->history_file_count; i++) {
        if (inventory->history_files[i] == timeline)
            return true;
    }
    return timeline == 1;
}

SegmentId inventory_next_missing(const Inventory *inventory, const History *history, Scn scn)
{
    const uint32_t size = inventory->segment_size;
    for (Scn start = segment_start(scn, size);;) {
        const SegmentId id = {history_file_timeline(history, start, size), start};
        const Scn held = held_until(inventory, id);
        const Scn fork = history_span(history, id.timeline)->end;
        const Scn next = segment_start(scn_min(held, fork), size);
        if (next <= start)
            return id;
        start = next;
    }
}

Scn inventory_end(const Inventory *inventory, const History *history)
{
    Scn last = 0;
    for (size_t i = 0; i < inventory->range_count; i++) {
        const HeldRange *range = &inventory->ranges[i];
        const TimelineSpan *span = history_span(history, range->timeline);
        if (!span || range->begin >= span->end)
            continue;
        const Scn end = scn_min(range->end, span->end);
        last = scn_max(end, last);
    }
    return last;
}
