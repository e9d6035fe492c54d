#include "common/rules/pattern.h"

#include "common/base/text.h"

#include <ctype.h>

void glob_add_plain(Buffer *glob, char character)
{
    if (character == '*' || character == '?' || character == '\\')
        buffer_add_char(glob, '\\');
    buffer_add_char(glob, character);
}

/* As in psql, one name may mix quoted and bare pieces: "Order"_*. */
static bool read_glob(Scanner *scanner, Buffer *glob, Error *error)
{
    for (;;) {
        const char next = *scanner->next;
        const char *quoted = NULL;
        if (next == '"') {
            if (!scanner_quoted(scanner, &quoted, error))
                return false;
            for (; *quoted; quoted++)
                glob_add_plain(glob, *quoted);
        } else if (scanner_is_name_character(next) || next == '*' || next == '?') {
            buffer_add_char(glob, (char)tolower((unsigned char)*scanner->next++));
        } else {
            return true;
        }
    }
}

static bool parse_glob(Scanner *scanner, Glob *glob, Error *error)
{
    Buffer text = {0};
    const bool read = read_glob(scanner, &text, error);
    *glob = arena_string(scanner->arena, buffer_text(&text));
    buffer_free(&text);
    return read && (**glob || scanner_expected(scanner, "a name or *",
                                               "Put a name with unusual characters in double quotes.", error));
}

bool globs_parse(Scanner *scanner, const char *form, size_t least, size_t most, Glob *globs, Error *error)
{
    scanner_peek(scanner);
    const char *start = scanner->next;
    size_t count = 0;
    for (;;) {
        if (!parse_glob(scanner, &globs[count++], error))
            return false;
        if (*scanner->next != '.' || count == most)
            break;
        scanner->next++;
    }
    if (*scanner->next == '-' || *scanner->next == '%')
        return scanner_error(scanner, error, "Put the name in double quotes. The wildcards are * and ?.",
                             "\"%c\" cannot be part of a bare name", *scanner->next);
    if (count < least || *scanner->next == '.') {
        scanner->next = start;
        return scanner_expected(scanner, form, "Name the schema too, as in public.orders; * stands for any name.",
                                error);
    }
    memmove(globs + most - count, globs, count * sizeof *globs);
    for (size_t i = 0; i < most - count; i++)
        globs[i] = "*";
    return true;
}

bool pattern_parse(Scanner *scanner, Pattern *pattern, Error *error)
{
    Glob globs[3];
    scanner_peek(scanner);
    const char *start = scanner->next;
    if (!globs_parse(scanner, "[database.]schema.table", 2, LENGTH_OF(globs), globs, error))
        return false;
    *pattern = (Pattern){.database = globs[0],
                         .schema = globs[1],
                         .table = globs[2],
                         .text = arena_copy(scanner->arena, start, (size_t)(scanner->next - start))};
    return true;
}

bool pattern_parse_text(const char *text, const char *place, Arena *arena, Pattern *pattern, Error *error)
{
    Scanner scanner = scanner_over(text, place, arena);
    return pattern_parse(&scanner, pattern, error) && scanner_end(&scanner, error);
}

static size_t character_size(const char *text, const char *end, bool utf8)
{
    const size_t size = utf8 ? utf8_character_size((const uint8_t *)text, (size_t)(end - text)) : 1;
    return size > 0 ? size : 1;
}

/* Only the latest star is ever tried again, so the time is at worst the product of the two lengths. */
bool glob_matches(Glob glob, const char *text, size_t size, bool utf8)
{
    const char *const end = text + size;
    const char *after_star = NULL;
    const char *star_end = NULL;
    while (text < end) {
        const char *plain = glob + (*glob == '\\');
        if (*glob == '*') {
            after_star = ++glob;
            star_end = text;
            if (!*glob)
                return true;
        } else if (*glob == '?') {
            glob++;
            text += character_size(text, end, utf8);
        } else if (*plain && *plain == *text) {
            glob = plain + 1;
            text++;
        } else if (after_star) {
            star_end += character_size(star_end, end, utf8);
            glob = after_star;
            text = star_end;
        } else {
            return false;
        }
    }
    return !glob[strspn(glob, "*")];
}

bool glob_matches_name(Glob glob, const char *name)
{
    return glob_matches(glob, name, strlen(name), true);
}

const char *glob_exact_name(Glob glob, Arena *arena)
{
    char *name = arena_alloc(arena, strlen(glob) + 1);
    size_t size = 0;
    for (; *glob; glob++) {
        if (*glob == '*' || *glob == '?')
            return NULL;
        glob += *glob == '\\';
        name[size++] = *glob;
    }
    name[size] = '\0';
    return name;
}

bool pattern_matches_database(const Pattern *pattern, const char *database)
{
    return !database || glob_matches_name(pattern->database, database);
}

bool pattern_matches_name(const Pattern *pattern, const char *database, const char *schema, const char *name)
{
    return glob_matches_name(pattern->table, name) && glob_matches_name(pattern->schema, schema) &&
           pattern_matches_database(pattern, database);
}

static bool glob_is_exact(Glob glob)
{
    for (; *glob && *glob != '*' && *glob != '?'; glob++)
        glob += *glob == '\\';
    return !*glob;
}

void pattern_follow(Pattern *pattern, const Tracked *tracked)
{
    pattern->followed = glob_is_exact(pattern->schema) && glob_is_exact(pattern->table) ? tracked : NULL;
}

bool pattern_follows(const Pattern *pattern, const char *database, TableName name)
{
    return pattern->followed && pattern_matches_name(pattern, database, name.schema, name.name);
}

static bool had_name(const Pattern *pattern, const char *database, uint32_t oid)
{
    for (const TrackedTable *had = NULL; (had = tracked_find(pattern->followed, TRACKED_NAMED, database, oid, had));) {
        if (pattern_matches_name(pattern, database, had->name.schema, had->name.name))
            return true;
    }
    return false;
}

static bool has_followed(const Pattern *pattern, const char *database, const Table *table)
{
    for (size_t i = 0; i < table->parent_count; i++) {
        const json_t *parent = json_array_get(json_object_get(table_tree(table), "parents"), i);
        if (had_name(pattern, database, (uint32_t)tree_int(parent, "oid")))
            return true;
    }
    return had_name(pattern, database, table->oid);
}

bool pattern_matches(const Pattern *pattern, const char *database, const Table *table)
{
    for (size_t i = 0; i < table->parent_count; i++)
        if (pattern_matches_name(pattern, database, table->parents[i].schema, table->parents[i].name))
            return true;
    return pattern_matches_name(pattern, database, table->schema, table->name) ||
           (pattern->followed && pattern->followed->count > 0 && has_followed(pattern, database, table));
}

static bool matches_named_tree(const Pattern *pattern, const char *database, const json_t *tree)
{
    return pattern_matches_name(pattern, database, tree_text_or_empty(tree, "schema"),
                                tree_text_or_empty(tree, "name"));
}

bool pattern_matches_source(const Pattern *pattern, const char *database, const Table *table)
{
    if (!table->is_reshaped)
        return pattern_matches(pattern, database, table);

    const json_t *source = json_object_get(table_tree(table), "source");
    size_t index;
    const json_t *parent;
    json_array_foreach(json_object_get(source, "parents"), index, parent)
        if (matches_named_tree(pattern, database, parent))
            return true;
    return matches_named_tree(pattern, database, source);
}

bool pattern_matches_message(const Pattern *pattern, const char *database, const char *prefix)
{
    return glob_matches_name(pattern->table, prefix) && pattern_matches_database(pattern, database);
}
