#include "apply/postgres/books/guard.h"

#include "common/base/text.h"
#include "common/pg/own_objects.h"

#define REMEDY "Give it another name there: add `transform = rename schema placer to NAME` to the apply's section."

bool books_guard_name(const char *schema, const char *name, Error *error)
{
    return !text_equal(schema, OWN_SCHEMA) ||
           error_set(error, ERROR_FAILED, REMEDY,
                     "cannot carry \"placer\".\"%s\": the target's schema of that name holds placer's own tables",
                     name);
}

/* Also whatever a definition refers to: a table that inherited from one of the books would add rows to it. */
static bool guard_tree(json_t *tree, Error *error)
{
    if (!books_guard_name(tree_text(tree, "schema"), tree_text_or_empty(tree, "name"), error))
        return false;
    for (void *member = json_object_iter(tree); member; member = json_object_iter_next(tree, member)) {
        const bool is_old_name = text_equal(json_object_iter_key(member), "source"); /* before a transformation */
        if (!is_old_name && !guard_tree(json_object_iter_value(member), error))
            return false;
    }
    for (size_t at = 0; at < json_array_size(tree); at++) {
        if (!guard_tree(json_array_get(tree, at), error))
            return false;
    }
    return true;
}

/* Making or dropping such a schema is harmless: the target has it, and keeps it. */
static bool guard_schema_renames(const json_t *changes, Error *error)
{
    for (size_t at = 0; at < json_array_size(changes); at++) {
        const json_t *change = json_array_get(changes, at);
        const char *before = tree_text(json_object_get(change, "before"), "name");
        const char *after = tree_text(json_object_get(change, "after"), "name");
        if (text_equal(tree_text(change, "kind"), "schema") && before && after &&
            (text_equal(before, OWN_SCHEMA) || text_equal(after, OWN_SCHEMA)))
            return error_set(error, ERROR_FAILED, REMEDY,
                             "cannot rename schema \"%s\" to \"%s\": the target's schema \"placer\" holds placer's own "
                             "tables",
                             before, after);
    }
    return true;
}

bool books_guard_entry(const Entry *entry, Error *error)
{
    if (entry_is_row(entry->kind))
        return books_guard_name(entry->table->schema, entry->table->name, error);
    if (entry->kind == ENTRY_DDL || entry->kind == ENTRY_SEQUENCE)
        return guard_schema_renames(json_object_get(entry->detail, "changes"), error) &&
               guard_tree(entry->detail, error);
    for (size_t at = 0; (entry->kind == ENTRY_TRUNCATE || entry->kind == ENTRY_EMPTY) && at < entry->table_count;
         at++) {
        if (!books_guard_name(entry->tables[at]->schema, entry->tables[at]->name, error))
            return false;
    }
    return true;
}
