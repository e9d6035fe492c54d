#include "appliance/doctor/apply.h"

#include "appliance/doctor/servers.h"
#include "apply/load/catalog.h"
#include "apply/load/pg_dump.h"
#include "apply/postgres/books/books.h"
#include "common/base/order.h"
#include "common/base/text.h"
#include "common/home/source.h"
#include "common/pg/source_checks.h"
#include "common/pg/sql.h"
#include "common/rules/upstream.h"

#include <stdlib.h>

typedef struct {
    const ApplySettings *settings;
    Findings *findings;
    const char *subject;
    bool instantiated;
    uint32_t *selected; /* the oids of the tables that the rules select, sorted */
    size_t selected_count;
} Examination;

static bool is_selected(void *context, uint32_t oid)
{
    const Examination *examination = context;
    return bsearch(&oid, examination->selected, examination->selected_count, sizeof oid, order_u32) != NULL;
}

static bool select_tables(Examination *examination, PGconn *source, Error *error)
{
    const ApplySettings *settings = examination->settings;
    const Table **tables;
    size_t count;
    const bool listed = catalog_list_tables(source, settings->history ? EXTENSION_TABLES_ALL : EXTENSION_TABLES_DUMPED,
                                            &tables, &count, error);
    examination->selected = memory_zeroed(count + 1, sizeof(uint32_t));
    for (size_t at = 0; at < count; at++) {
        if (rule_set_includes_table(settings->rules, settings->database, tables[at]))
            examination->selected[examination->selected_count++] = tables[at]->oid;
    }
    qsort(examination->selected, examination->selected_count, sizeof(uint32_t), order_u32);
    catalog_free_tables(tables, count);
    return listed;
}

static bool check_readable(Examination *examination, PGconn *source, Error *error)
{
    PGresult *barred = pg_query(source,
                                "select oid, oid::regclass from pg_class where relkind = 'r' and oid >= 16384 and"
                                " (not has_table_privilege(oid, 'select') or row_security_active(oid))",
                                PG_NO_PARAMETERS, error);
    bool readable = barred != NULL;
    for (int row = 0; readable && row < PQntuples(barred); row++) {
        if (!is_selected(examination, (uint32_t)pg_int(barred, row, 0)))
            continue;
        Buffer hint = {0};
        sql_format(&hint, "On the source, run: GRANT pg_read_all_data TO %I; ALTER ROLE %I BYPASSRLS;", PQuser(source),
                   PQuser(source));
        readable = error_set(error, ERROR_FAILED, buffer_text(&hint), "the source role cannot read all rows of %s",
                             PQgetvalue(barred, row, 1));
        buffer_free(&hint);
    }
    PQclear(barred);
    return readable;
}

static bool check_identity(const Examination *examination, PGconn *source, Error *error)
{
    const ApplySettings *settings = examination->settings;
    json_t *known = NULL;
    char *system_id = NULL;
    bool same = source_load(settings->home, &known, error) &&
                pg_query_value(source, "select system_identifier from pg_control_system()", PG_NO_PARAMETERS,
                               &system_id, error);
    if (same && !text_equal(PQdb(source), settings->database))
        same = error_set(error, ERROR_CONFIG, "Make the section's database and source agree.",
                         "source names database \"%s\", not \"%s\"", PQdb(source), settings->database);
    if (same && tree_text(known, "system_id") && !text_equal(system_id, tree_text(known, "system_id")))
        same = error_set(error, ERROR_CONFIG, "Point source at the server whose logs are shipped here.",
                         "source is cluster %s, but this home serves %s", system_id, tree_text(known, "system_id"));
    same = same && (!tree_text(known, "system_id") || source_database(known, settings->database, error));
    free(system_id);
    json_decref(known);
    return same;
}

static void report(const Examination *examination, bool passed, const Error *error)
{
    if (!passed)
        findings_add_error(examination->findings, examination->subject, error);
}

static void examine_tables(Examination *examination, PGconn *source)
{
    Error error;
    if (!select_tables(examination, source, &error)) {
        report(examination, false, &error);
        return;
    }
    findings_add(examination->findings, FINDING_OK, examination->subject, NULL,
                 "the source is PostgreSQL %d, and the rules select %zu of its tables", PQserverVersion(source) / 10000,
                 examination->selected_count);
    json_t *unmatched = json_array();
    rule_set_warn_unmatched(examination->settings->rules, unmatched);
    size_t at;
    const json_t *warning;
    json_array_foreach(unmatched, at, warning)
        findings_add(examination->findings, FINDING_WARNING, examination->subject, tree_text(warning, "hint"), "%s",
                     tree_text(warning, "message"));
    json_decref(unmatched);
    report(examination, check_readable(examination, source, &error), &error);
    source_check_tables(source, is_selected, examination, examination->findings, examination->subject);
}

static void examine_source(Examination *examination)
{
    PGconn *source;
    Error error;
    Path pg_dump;
    if (!pg_connect(examination->settings->source, "source", &source, &error)) {
        /* A running apply does without it. */
        findings_add(examination->findings, examination->instantiated ? FINDING_WARNING : FINDING_FAILURE,
                     examination->subject, error.hint, "%s", error.message);
        return;
    }
    report(examination, server_check_source(source, &error), &error);
    report(examination, check_identity(examination, source, &error), &error);
    report(examination, pg_dump_find(NULL, PQserverVersion(source), &pg_dump, &error), &error);
    examine_tables(examination, source);
    PQfinish(source);
}

static void examine_target(const Examination *examination)
{
    PGconn *target;
    Error error;
    bool has_books;
    const bool usable = pg_connect(examination->settings->target, "target", &target, &error) &&
                        server_check_target(target, &error) && books_exist(target, &has_books, &error);
    report(examination, usable, &error);
    if (usable)
        findings_add(examination->findings, FINDING_OK, examination->subject, NULL,
                     "the target is PostgreSQL %d, and its role may apply", PQserverVersion(target) / 10000);
    PQfinish(target);
}

static void examine_password(const Examination *examination, const char *key, const char *conninfo)
{
    char *password = conninfo ? pg_conninfo_value(conninfo, "password") : NULL;
    if (password)
        findings_add(examination->findings, FINDING_WARNING, examination->subject,
                     "Write \"*:*:*:*:PASSWORD\" in a file of mode 0600, and name that with passfile=.",
                     "%s holds a password, which every copy of placer.conf then has", key);
    else if (pg_conninfo_secret(conninfo).text[0])
        findings_add(examination->findings, FINDING_WARNING, examination->subject,
                     "Move it to a section of ~/.pg_service.conf, of mode 0600, and name that with service=.",
                     "%s sets %s, which every copy of placer.conf then has", key, pg_conninfo_secret(conninfo).text);
    free(password);
}

void doctor_examine_apply(const ServiceContext *context, Findings *findings)
{
    const WorkerName subject = worker_name(context->section, ' ');
    ApplySettings settings;
    Examination examination = {.settings = &settings, .findings = findings, .subject = subject.text};
    Consumer consumer = {0};
    Error error;
    if (apply_settings_load(context->home, context->section, &settings, &error) &&
        upstream_attach(context->home, context->config, settings.name, settings.rules, &error) &&
        consumer_load(context->home, settings.name, &consumer, &error)) {
        examination.instantiated = consumer.exists && !consumer.loading;
        examine_password(&examination, "source", settings.source);
        examine_password(&examination, "target", settings.target);
        if (settings.source)
            examine_source(&examination);
        examine_target(&examination);
        if (!examination.instantiated)
            findings_add(findings, FINDING_WARNING, subject.text,
                         path_format("placer instantiate %s", settings.name).text, "its first load has not been %s",
                         consumer.exists ? "finished" : "made");
    } else {
        report(&examination, false, &error);
    }
    consumer_free(&consumer);
    free(examination.selected);
    apply_settings_free(&settings);
}
