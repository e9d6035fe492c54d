#include "apply/format/describe.h"

#include "apply/format/format.h"
#include "common/base/text.h"
#include "common/pg/sql.h"

#include <inttypes.h>

static void add_name(Buffer *out, const char *name)
{
    if (!name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")]) {
        buffer_add_text(out, name);
        return;
    }
    Buffer quoted = {0};
    sql_add_name(&quoted, name);
    text_add_printable(out, buffer_text(&quoted));
    buffer_free(&quoted);
}

void describe_table(Buffer *out, TableName name)
{
    add_name(out, name.schema);
    buffer_add_char(out, '.');
    add_name(out, name.name);
}

void describe_transaction(Buffer *out, const Transaction *transaction)
{
    buffer_format(out, "xid %" PRIu32 "  %s  %s  ", short_xid(transaction),
                  transaction->commit_time ? timestamp_text(transaction->commit_time).text : "-",
                  scn_text(transaction->commit_scn).text);
    if (*transaction->database)
        add_name(out, transaction->database);
    else
        buffer_add_char(out, '*');
    if (*transaction->tag) {
        buffer_add_text(out, " tagged ");
        text_add_printable(out, transaction->tag);
    }
}

static void describe_change(Buffer *out, const json_t *change)
{
    const json_t *before = json_object_get(change, "before");
    const json_t *after = json_object_get(change, "after");
    const json_t *object = json_is_object(after) ? after : before;
    if (json_is_object(before))
        buffer_add_text(out, json_is_object(after) ? "alter " : "drop ");
    else
        buffer_add_text(out, "create ");
    text_add_printable(out, tree_text_or_empty(change, "kind"));
    buffer_add_char(out, ' ');
    if (tree_text(object, "schema"))
        describe_table(out, (TableName){tree_text(object, "schema"), tree_text_or_empty(object, "name")});
    else
        add_name(out, tree_text_or_empty(object, "name"));
}

/* A table says more than the sequence or index that came with it. */
static const json_t *leading_change(const json_t *changes)
{
    for (size_t i = 0; i < json_array_size(changes); i++)
        if (text_equal(tree_text(json_array_get(changes, i), "kind"), "table"))
            return json_array_get(changes, i);
    return json_array_get(changes, 0);
}

void describe_ddl(Buffer *out, const json_t *detail)
{
    const json_t *changes = json_object_get(detail, "changes");
    const size_t count = json_array_size(changes);
    if (count == 0)
        buffer_add_text(out, "a change of definitions");
    else
        describe_change(out, leading_change(changes));
    if (count > 1)
        buffer_format(out, ", and %zu more", count - 1);
}

const char *describe_mark(const json_t *detail)
{
    return text_equal(tree_text(detail, "mark"), MARK_SKIPPED) ? "its rows were not captured"
                                                               : "changes before it may be missing";
}
