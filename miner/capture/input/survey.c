#include "miner/capture/input/survey.h"

#include "common/base/text.h"
#include "common/io/folder.h"

#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    SegmentId id;
    LogState state;
} Held;

static LogState state_of_suffix(const char *suffix)
{
    if (*suffix == '\0')
        return LOG_WHOLE;
    if (text_equal(suffix, ".partial"))
        return LOG_PARTIAL;
    return text_equal(suffix, ".damaged") ? LOG_DAMAGED : LOG_ABSENT;
}

static bool parse_held(const char *name, uint32_t segment_size, Held *held)
{
    if (!segment_name_leads(name) || !segment_name_parse(name, segment_size, &held->id.timeline, &held->id.start))
        return false;
    held->state = state_of_suffix(name + SEGMENT_NAME_LENGTH);
    return held->state != LOG_ABSENT;
}

static void add_gap(Survey *survey, SegmentId first, LogState state, Scn end)
{
    Gap *previous = survey->gap_count > 0 ? &survey->gaps[survey->gap_count - 1] : NULL;
    if (previous && previous->end >= first.start)
        previous->end = end;
    else if (survey->gap_count < SURVEY_MAX_GAPS)
        survey->gaps[survey->gap_count++] = (Gap){first, state, end};
}

/* Names sort by timeline and then position, so the files of one history come in order, the whole one first. */
static void take_in(Survey *survey, const History *history, Held held)
{
    const uint32_t size = survey->segment_size;
    const bool any = survey->last_state != LOG_ABSENT;
    if (any && held.id.start == survey->last.start)
        return;
    const Scn expected = any ? survey->last.start + size : survey->whole_to;
    if (survey->last_state == LOG_PARTIAL)
        add_gap(survey, survey->last, LOG_PARTIAL, expected);
    if (held.id.start > expected)
        add_gap(survey, (SegmentId){history_file_timeline(history, expected, size), expected}, LOG_ABSENT,
                held.id.start);
    if (held.state == LOG_DAMAGED)
        add_gap(survey, held.id, LOG_DAMAGED, held.id.start + size);
    if (held.state == LOG_WHOLE && held.id.start == survey->whole_to)
        survey->whole_to += size;
    survey->last = held.id;
    survey->last_state = held.state;
}

static void raise_to(uint32_t *newest, uint32_t timeline)
{
    if (timeline > *newest)
        *newest = timeline;
}

bool survey_take(const char *home, const History *history, uint32_t segment_size, Scn from, Survey *survey,
                 Error *error)
{
    const Scn first = segment_start(from, segment_size);
    *survey = (Survey){.segment_size = segment_size, .newest_history = 1, .whole_to = first};
    NameList list;
    if (!folder_list(log_store_folder(home).text, &list, error))
        return false;
    for (size_t at = 0; at < list.count; at++) {
        Held held;
        if (log_name_kind(list.names[at]) == LOG_NAME_HISTORY) {
            raise_to(&survey->newest_history, log_name_timeline(list.names[at]));
        } else if (parse_held(list.names[at], segment_size, &held)) {
            raise_to(&survey->newest_timeline, held.id.timeline);
            if (history->count > 0 && held.id.start >= first &&
                held.id.timeline == history_file_timeline(history, held.id.start, segment_size))
                take_in(survey, history, held);
        }
    }
    name_list_free(&list);
    return true;
}

Scn survey_end(const Survey *survey, const char *home)
{
    if (survey->last_state == LOG_ABSENT)
        return 0;
    struct stat status;
    if (survey->last_state == LOG_PARTIAL &&
        stat(log_store_path(home, survey->last, survey->segment_size, LOG_PARTIAL).text, &status) == 0)
        return survey->last.start + (Scn)status.st_size;
    return survey->last.start + survey->segment_size;
}

static const char *gap_state_name(const Gap *gap)
{
    if (gap->state == LOG_ABSENT)
        return "missing";
    return gap->state == LOG_DAMAGED ? "damaged" : "incomplete";
}

bool survey_refuse_gap(const Survey *survey, const Gap *gap, Error *error)
{
    return error_set(error, ERROR_TRANSIENT,
                     "The shipper is asked for it: put a good copy in the source's archive, and capture goes on by "
                     "itself. If it is gone for good, start again from a new build: `placer capture drop DATABASE` for "
                     "each database, `placer-ship build`, then `placer instantiate NAME --reload` for each apply.",
                     "log \"%s\" is %s, and capture cannot go on without it",
                     segment_name(gap->first.timeline, gap->first.start, survey->segment_size).text,
                     gap_state_name(gap));
}

bool survey_refuse_timeline(uint32_t timeline, Error *error)
{
    return error_set(error, ERROR_TRANSIENT,
                     "The shipper is asked for it. If the archive lacks it, copy it there from the primary's pg_wal.",
                     "timeline history \"%s\" is missing, so capture cannot tell where timeline %u forks",
                     history_name(timeline).text, timeline);
}

json_t *survey_gaps(const Survey *survey, const History *history)
{
    const uint32_t size = survey->segment_size;
    json_t *gaps = json_array();
    for (const Gap *gap = survey->gaps; gap < survey->gaps + survey->gap_count; gap++) {
        const Scn last = gap->end - size;
        json_t *item = json_object();
        tree_set_text(item, "first", segment_name(gap->first.timeline, gap->first.start, size).text);
        tree_set_text(item, "last", segment_name(history_file_timeline(history, last, size), last, size).text);
        tree_set_int(item, "segments", (int64_t)((gap->end - gap->first.start) / size));
        tree_set_text(item, "state", gap_state_name(gap));
        json_array_append_new(gaps, item);
    }
    return gaps;
}
