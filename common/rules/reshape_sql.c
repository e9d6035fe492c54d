/* Renaming inside SQL that PostgreSQL printed with an empty search_path: keywords are in capitals, every user object is
 * qualified, and so a lone name that is not called or cast to is a column. */
#include "common/base/text.h"
#include "common/pg/sql.h"
#include "common/rules/reshape.h"

#include <ctype.h>

typedef struct {
    Renamer renamer;
    Scanner scanner;
    Buffer out;
    Table referenced;
    bool after_references; /* the next table is a foreign key's, and so are the columns after it */
    bool in_type;          /* after "::", where "time zone" is no pair of columns */
} Rewriter;

static void copy_from(Rewriter *rewriter, const char *start)
{
    buffer_add(&rewriter->out, start, (size_t)(rewriter->scanner.next - start));
}

static void rewrite_qualified(Rewriter *rewriter, const char *start, TableName name)
{
    const TableName target = rule_set_target_name(rewriter->renamer.rules, rewriter->renamer.database, name);
    if (text_equal(target.schema, name.schema) && text_equal(target.name, name.name))
        copy_from(rewriter, start);
    else
        sql_add_qualified(&rewriter->out, target.schema, target.name);
    if (rewriter->after_references) {
        rewriter->referenced = (Table){.schema = name.schema, .name = name.name};
        rewriter->renamer.table = &rewriter->referenced;
        rewriter->after_references = false;
    }
}

static bool rewrite_name(Rewriter *rewriter, const char *start, const char *name)
{
    Scanner *scanner = &rewriter->scanner;
    const Renamer *renamer = &rewriter->renamer;
    const char *second = NULL;
    Error ignored;
    if (*scanner->next == '.' && scanner_accept(scanner, ".") && scanner_name(scanner, "", &second, &ignored)) {
        rewrite_qualified(rewriter, start, (TableName){.schema = name, .name = second});
        return true;
    }

    const char *target = name;
    if (isupper((unsigned char)*start)) {
        rewriter->after_references = strcmp(name, "references") == 0;
        rewriter->in_type = false;
    } else if (renamer->table && !rewriter->in_type && *scanner->next != '(') {
        target = rule_set_column_name(renamer->rules, renamer->database, renamer->table, name);
    }
    if (target && target != name)
        sql_add_name(&rewriter->out, target);
    else
        copy_from(rewriter, start);
    return target != NULL;
}

/* nextval('sales.order_number'::regclass) names an object inside a string. */
static void rewrite_string(Rewriter *rewriter, const char *start, const char *text)
{
    Renamer plain = rewriter->renamer;
    plain.table = NULL;
    const char *renamed = text_starts_with(rewriter->scanner.next, "::regclass") && !strchr(text, '\'')
                              ? reshape_sql(&plain, text)
                              : text;
    if (text_equal(renamed, text))
        copy_from(rewriter, start);
    else
        sql_format(&rewriter->out, "%L", renamed);
}

static bool rewrite_token(Rewriter *rewriter)
{
    Scanner *scanner = &rewriter->scanner;
    const char *start = scanner->next;
    const char *text = NULL;
    Error ignored;
    if (*start == '\'' && scanner_quoted(scanner, &text, &ignored)) {
        rewrite_string(rewriter, start, text);
        return true;
    }
    const bool starts_name = *start == '"' || (scanner_is_name_character(*start) && !isdigit((unsigned char)*start));
    if (starts_name && scanner_name(scanner, "", &text, &ignored))
        return rewrite_name(rewriter, start, text);

    if (*start != ' ')
        rewriter->in_type = *start == ':' && start > scanner->text && start[-1] == ':';
    buffer_add_char(&rewriter->out, *scanner->next++);
    return true;
}

const char *reshape_sql(const Renamer *renamer, const char *sql)
{
    Arena words = {0};
    Rewriter rewriter = {.renamer = *renamer, .scanner = scanner_over(sql, "", &words)};
    bool kept = true;
    while (kept && *rewriter.scanner.next)
        kept = rewrite_token(&rewriter);
    const char *result = kept ? arena_string(renamer->arena, buffer_text(&rewriter.out)) : NULL;
    buffer_free(&rewriter.out);
    arena_free(&words);
    return result;
}
