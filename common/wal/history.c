#include "common/wal/history.h"

#include "common/base/crc32c.h"
#include "common/base/remedies.h"
#include "common/base/text.h"
#include "common/io/folder.h"
#include "common/wal/archive.h"
#include "common/wal/segment.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char BLANKS[] = " \t\r";

/* A comment that ends a home's copy, with the checksum between its two marks. No flipped bit can remove both. */
#define CHECKSUM_OPENING "\n# placer "
#define CHECKSUM_CLOSING " crc32c\n"
#define CHECKSUM_LINE_SIZE (sizeof(CHECKSUM_OPENING "00000000" CHECKSUM_CLOSING) - 1)

SegmentName history_name(uint32_t timeline)
{
    SegmentName name;
    snprintf(name.text, sizeof name.text, "%08" PRIX32 ".history", timeline);
    return name;
}

static void add_span(History *history, size_t *capacity, uint32_t timeline, Scn end)
{
    history->spans = memory_grow(history->spans, capacity, history->count + 1, sizeof *history->spans);
    const Scn begin = history->count > 0 ? history->spans[history->count - 1].end : 0;
    history->spans[history->count++] = (TimelineSpan){timeline, begin, end};
}

/* A line is a parent timeline, where it was left, and a reason. */
static bool parse_line(char *line, uint32_t timeline, History *history, size_t *capacity)
{
    char *rest = NULL;
    const char *parent_text = strtok_r(line, BLANKS, &rest);
    if (!parent_text || parent_text[0] == '#')
        return true;
    const char *fork_text = strtok_r(NULL, BLANKS, &rest);
    uint64_t parent = 0;
    Scn fork = 0;
    if (!fork_text || !text_parse_u64(parent_text, &parent) || !scn_parse(fork_text, &fork) || parent == 0 ||
        parent >= timeline || (history->count > 0 && parent <= history_timeline(history)))
        return false;
    /* A recovery to before an earlier fork leaves the timelines between with nothing of their own. */
    for (size_t i = 0; i < history->count; i++) {
        TimelineSpan *span = &history->spans[i];
        span->begin = scn_min(span->begin, fork);
        span->end = scn_min(span->end, fork);
    }
    add_span(history, capacity, (uint32_t)parent, fork);
    return true;
}

bool history_parse(uint32_t timeline, const void *text, size_t size, History *history, Error *error)
{
    *history = (History){0};
    size_t capacity = 0;
    char *copy = string_copy_sized(size > 0 ? text : "", size);
    bool valid = timeline > 0 && strlen(copy) == size;
    char *rest = NULL;
    for (char *line = strtok_r(copy, "\n", &rest); valid && line; line = strtok_r(NULL, "\n", &rest))
        valid = parse_line(line, timeline, history, &capacity);
    free(copy);
    if (!valid || (timeline > 1 && history->count == 0)) {
        history_free(history);
        return error_set(error, ERROR_CORRUPT, "Put a good copy in the archive; the source has one in pg_wal.",
                         "timeline history \"%s\" is empty or damaged", history_name(timeline).text);
    }
    add_span(history, &capacity, timeline, SCN_MAX);
    return true;
}

void history_add_checksum(Buffer *text)
{
    buffer_format(text, CHECKSUM_OPENING "%08" PRIx32 CHECKSUM_CLOSING, crc32c(0, text->data, text->size));
}

static bool check_checksum(const char *path, Buffer *text, Error *error)
{
    if (text->size < CHECKSUM_LINE_SIZE)
        return true;
    const char *whole = buffer_text(text);
    const size_t size = text->size - CHECKSUM_LINE_SIZE;
    if (!text_starts_with(whole + size, CHECKSUM_OPENING) &&
        !text_equal(whole + text->size - strlen(CHECKSUM_CLOSING), CHECKSUM_CLOSING))
        return true;
    Buffer wanted = {0};
    buffer_add(&wanted, whole, size);
    history_add_checksum(&wanted);
    const bool sound = memcmp(wanted.data, whole, text->size) == 0;
    buffer_free(&wanted);
    return sound || error_set(error, ERROR_CORRUPT, REPAIR_HINT,
                              "timeline history \"%s\" is damaged: it fails its checksum", path);
}

bool history_load(const char *folder, uint32_t timeline, History *history, Error *error)
{
    *history = (History){0};
    if (timeline == 1)
        return history_parse(timeline, NULL, 0, history, error);
    Path path;
    if (!archive_find(folder, history_name(timeline).text, &path)) {
        error_set(error, ERROR_TRANSIENT, "Put it in the archive; the source has a copy in pg_wal.",
                  "timeline history \"%s\" is missing from \"%s\"", history_name(timeline).text, folder);
        error->system_code = ENOENT;
        return false;
    }
    Buffer text = {0};
    const bool done = archive_load(path.text, HISTORY_MAX_SIZE, &text, error) &&
                      check_checksum(path.text, &text, error) &&
                      history_parse(timeline, text.data, text.size, history, error);
    buffer_free(&text);
    return done;
}

bool history_newest(const char *folder, uint32_t *timeline, Error *error)
{
    NameList list = {0};
    const bool done = folder_list(folder, &list, error);
    *timeline = 1;
    for (size_t i = 0; done && i < list.count; i++) {
        if (log_name_kind(list.names[i]) == LOG_NAME_HISTORY && log_name_timeline(list.names[i]) > *timeline)
            *timeline = log_name_timeline(list.names[i]);
    }
    name_list_free(&list);
    return done;
}

void history_free(History *history)
{
    free(history->spans);
    *history = (History){0};
}

uint32_t history_timeline(const History *history)
{
    return history->spans[history->count - 1].timeline;
}

const TimelineSpan *history_span(const History *history, uint32_t timeline)
{
    for (size_t i = 0; i < history->count; i++) {
        if (history->spans[i].timeline == timeline)
            return &history->spans[i];
    }
    return NULL;
}

uint32_t history_timeline_at(const History *history, Scn scn)
{
    size_t i = history->count - 1;
    while (i > 0 && history->spans[i].begin > scn)
        i--;
    return history->spans[i].timeline;
}

uint32_t history_file_timeline(const History *history, Scn scn, uint32_t segment_size)
{
    return history_timeline_at(history, segment_start(scn, segment_size) + segment_size - 1);
}

History history_alone(uint32_t timeline)
{
    const TimelineSpan span = {timeline, 0, SCN_MAX};
    return (History){memory_copy(&span, sizeof span), 1};
}
