#include "apply/compare/print.h"

#include "apply/compare/differences.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_VALUE = 60,
};

char *compare_describe_table(const json_t *table)
{
    Buffer text = {0};
    buffer_add_text(&text, tree_text_or_empty(table, "problem"));
    for (DifferenceKind kind = 0; kind < DIFFERENCE_KIND_COUNT; kind++) {
        const int64_t count = tree_int(table, difference_kind_name(kind));
        if (count > 0)
            buffer_format(&text, "%s%" PRId64 " %s", text.size > 0 ? ", " : "", count, difference_kind_name(kind));
    }
    return buffer_release(&text);
}

static int64_t count_differences(const json_t *table)
{
    int64_t count = 0;
    for (DifferenceKind kind = 0; kind < DIFFERENCE_KIND_COUNT; kind++)
        count += tree_int(table, difference_kind_name(kind));
    return count;
}

static void add_value(Buffer *out, const char *value)
{
    size_t size = 0;
    for (size_t count = 0; value[size] && count < LONGEST_VALUE; count++) {
        const size_t character = utf8_character_size((const uint8_t *)value + size, strnlen(value + size, 4));
        size += character > 0 ? character : 1;
    }
    char *start = string_copy_sized(value, size);
    text_add_printable(out, start);
    buffer_add_text(out, value[size] ? "..." : "");
    free(start);
}

static void add_key(Buffer *out, const json_t *item)
{
    const char *separator = "";
    const char *name;
    const json_t *value;
    buffer_format(out, "  %-7s ", tree_text_or_empty(item, "kind"));
    json_object_foreach(json_object_get(item, "key"), name, value) {
        buffer_add_text(out, separator);
        text_add_printable(out, name);
        buffer_add_text(out, json_is_null(value) ? " is null" : " = ");
        add_value(out, json_is_null(value) ? "" : json_string_value(value));
        separator = ", ";
    }
    buffer_add_char(out, '\n');
}

static void add_table(Buffer *out, const json_t *table, const char *lead, const char *summary)
{
    const json_t *keys = json_object_get(table, "keys");
    char *line = string_format("%s.%s: %s%s", tree_text_or_empty(table, "schema"), tree_text_or_empty(table, "name"),
                               lead, summary);
    text_add_printable(out, line);
    buffer_add_char(out, '\n');
    free(line);
    for (size_t i = 0; i < json_array_size(keys); i++)
        add_key(out, json_array_get(keys, i));
    if (count_differences(table) > (int64_t)json_array_size(keys))
        buffer_format(out, "  and %" PRId64 " more\n", count_differences(table) - (int64_t)json_array_size(keys));
}

typedef struct {
    int64_t compared;
    int64_t differing;
    int64_t rows;
    int64_t in_flight;
} Totals;

static void add_totals(Buffer *out, const json_t *report, const Totals *totals, bool mended)
{
    buffer_format(out, "%s %" PRId64 " of %" PRId64 " tables (%" PRId64 " rows, as of %s)",
                  totals->differing == 0 ? "equal:"
                  : mended               ? "differed:"
                                         : "different:",
                  totals->differing == 0 ? totals->compared : totals->differing, totals->compared, totals->rows,
                  tree_text_or_empty(report, "scn"));
    if (totals->in_flight > 0)
        buffer_format(out, "; %" PRId64 " rows that have changed since were not judged", totals->in_flight);
    buffer_add_char(out, '\n');
}

void compare_print(const json_t *report, bool mended)
{
    const json_t *tables = json_object_get(report, "tables");
    Buffer out = {0};
    Totals totals = {0};
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);
        char *summary = compare_describe_table(table);
        if (tree_text(table, "skipped"))
            add_table(&out, table, "not compared: ", tree_text(table, "skipped"));
        else if (*summary)
            add_table(&out, table, mended && !tree_text(table, "problem") ? "mended " : "", summary);
        totals.compared += !tree_text(table, "skipped");
        totals.differing += *summary != '\0';
        totals.rows += tree_int(table, "rows");
        totals.in_flight += tree_int(table, "in_flight");
        free(summary);
    }
    add_totals(&out, report, &totals, mended);
    fputs(buffer_text(&out), stdout);
    buffer_free(&out);
}
