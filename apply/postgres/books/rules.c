#include "apply/postgres/books/rules.h"

#include "apply/postgres/books/not_carried.h"
#include "common/base/digits.h"
#include "common/base/text.h"
#include "common/json/parse.h"
#include "common/json/print.h"
#include "common/pg/rows.h"
#include "common/rules/edits.h"

#include <stdlib.h>

static const char *mode_of(const ApplySettings *settings)
{
    return settings->history ? "history" : "replica";
}

static bool check_unchanged(const ApplySettings *settings, const char *key, const char *loaded, const char *present,
                            Error *error)
{
    if (!loaded || text_equal(loaded, present))
        return true;
    error_set(error, ERROR_FAILED, NULL, "\"%s\" was loaded with %s \"%s\", and placer.conf now says \"%s\"",
              settings->name, key, loaded, present);
    return error_hint(
        error, "Put back `%s = %s`%s. Or start anew with \"placer instantiate %s --reload\".", key, loaded,
        strpbrk(present, "#;")        ? ", with any comment on a line of its own"
        : text_equal(key, "database") ? "; a database that was renamed keeps the name that it was built under"
                                      : "",
        settings->name);
}

bool target_rules_read(PGconn *target, const ApplySettings *settings, TargetRules *rules, Error *error)
{
    *rules = (TargetRules){0};
    /* The books of the first release lack the column. */
    PGresult *result = pg_query(target, "SELECT database, to_jsonb(a) ->> 'rules' FROM placer.apply a WHERE apply = $1",
                                PG_PARAMETERS(settings->id.text), error);
    if (!result || PQntuples(result) == 0) {
        PQclear(result);
        return result != NULL;
    }
    size_t size = 0;
    unsigned char *bytes = PQunescapeBytea((const unsigned char *)PQgetvalue(result, 0, 1), &size);
    char *text = string_copy_sized((const char *)bytes, bytes ? size : 0);
    json_t *tree = tree_parse(text);
    const Binding binding = apply_binding(settings);
    const bool read = (tree || PQgetisnull(result, 0, 1) ||
                       error_set(error, ERROR_CORRUPT, "Load it anew with \"placer instantiate NAME --reload\".",
                                 "cannot read the rules in placer.apply on the target")) &&
                      check_unchanged(settings, "database", pg_text(result, 0, 0), settings->database, error) &&
                      check_unchanged(settings, "mode", tree_text(tree, "mode"), mode_of(settings), error) &&
                      binding_rules_from(&binding, json_object_get(tree, "current"), &rules->current, error) &&
                      binding_rules_from(&binding, json_object_get(tree, "loaded"), &rules->loaded, error);
    json_decref(tree);
    free(text);
    PQfreemem(bytes);
    PQclear(result);
    return read;
}

void target_rules_free(TargetRules *rules)
{
    rule_set_free(rules->current);
    rule_set_free(rules->loaded);
    *rules = (TargetRules){0};
}

/* As bytes, since the target's encoding may lack a character of a rule. */
static bool store(PGconn *target, const ApplySettings *settings, const RuleSet *loaded, Error *error)
{
    json_t *tree = json_object();
    tree_set_text(tree, "mode", mode_of(settings));
    tree_set(tree, "current", rule_set_lines(settings->rules));
    tree_set(tree, "loaded", rule_set_lines(loaded ? loaded : settings->rules));
    Buffer text = {0}, hex = {0};
    json_add_tree(&text, tree, false);
    buffer_add_hex(&hex, text.data, text.size, HEX_LOWER);
    const bool stored = pg_run(target, "UPDATE placer.apply SET rules = decode($2, 'hex') WHERE apply = $1",
                               PG_PARAMETERS(settings->id.text, buffer_text(&hex)), error);
    buffer_free(&hex);
    buffer_free(&text);
    json_decref(tree);
    return stored;
}

bool target_rules_write(PGconn *target, const ApplySettings *settings, bool is_load, Error *error)
{
    TargetRules earlier = {0};
    const bool written = target_rules_read(target, settings, &earlier, error) &&
                         (!earlier.current || not_carried_forget_excluded(target, settings, earlier.current, error)) &&
                         store(target, settings, is_load ? NULL : earlier.loaded, error);
    target_rules_free(&earlier);
    return written;
}

/* A new `drop column` is harmless if the target has no such column, as when the source has renamed a dropped one. */
static bool has_dropped_column(PGconn *target, const ApplySettings *settings, const RuleSet *earlier, bool *has,
                               Error *error)
{
    PGresult *result = pg_query(target,
                                "SELECT attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid"
                                " WHERE relkind IN ('r', 'p') AND c.oid >= 16384 AND attnum > 0 AND NOT attisdropped"
                                "   AND relnamespace <> 'placer'::regnamespace GROUP BY 1",
                                PG_NO_PARAMETERS, error);
    *has = false;
    for (int row = 0; row < PQntuples(result); row++)
        *has |= rules_newly_drop_column(earlier, settings->rules, pg_text(result, row, 0));
    PQclear(result);
    return result != NULL;
}

bool target_rules_take(PGconn *target, const ApplySettings *settings, Error *error)
{
    const Binding binding = apply_binding(settings);
    TargetRules earlier;
    bool keeps_column = false;
    bool taken = target_rules_read(target, settings, &earlier, error);
    if (taken && (!earlier.current || rules_compare(earlier.current, settings->rules, false).differs))
        taken = (!earlier.current || has_dropped_column(target, settings, earlier.current, &keeps_column, error)) &&
                binding_check_edit(&binding, earlier.current, !keeps_column, error) &&
                target_rules_write(target, settings, false, error);
    target_rules_free(&earlier);
    return taken;
}
