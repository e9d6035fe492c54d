#include "appliance/context.h"
#include "apply/format/format.h"
#include "apply/postgres/books/books.h"
#include "apply/postgres/errors/desk.h"
#include "apply/postgres/errors/queue.h"
#include "common/base/log.h"
#include "common/json/print.h"
#include "common/pg/rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const Arguments *arguments;
    ApplySettings settings;
    const char *id; /* NULL for all */
    PGconn *target;
    json_t *entries;
    size_t refused; /* of those retried */
} Request;

typedef bool RequestWork(Request *request, Error *error);

static bool read_choice(Request *request, bool must_choose, Error *error)
{
    uint64_t number;
    request->id = arguments_operand(request->arguments, 1);
    if (request->id && (!text_parse_u64(request->id, &number) || number > INT64_MAX))
        return error_set(error, ERROR_CONFIG, "\"placer errors list NAME\" shows the ids.", "\"%s\" is no id",
                         request->id);
    return !must_choose || (request->id != NULL) != arguments_flag(request->arguments, "all") ||
           error_set(error, ERROR_CONFIG, NULL, "give either an id or --all");
}

static bool read_entries(Request *request, Error *error)
{
    if (!error_queue_list(request->target, request->settings.id.text, request->id, &request->entries, error))
        return false;
    return !request->id || json_array_size(request->entries) > 0 ||
           error_set(error, ERROR_FAILED, "\"placer errors list NAME\" shows the ids.",
                     "the error queue of \"%s\" has no transaction %s", request->settings.name, request->id);
}

static int serve(const Arguments *arguments, bool must_choose, RequestWork *work, Error *error)
{
    Request request = {.arguments = arguments};
    Home home = {0};
    const Section *section;
    Progress progress;
    const bool done = read_choice(&request, must_choose, error) && home_open(arguments, &home, error) &&
                      (section = home_section(&home, "apply", arguments_operand(arguments, 0), error)) &&
                      apply_settings_load(home.path.text, section, &request.settings, error) &&
                      target_connect(&request.settings, &request.target, error) &&
                      books_expect_entry(request.target, &request.settings, &progress, error) &&
                      read_entries(&request, error) && work(&request, error);
    json_decref(request.entries);
    PQfinish(request.target);
    apply_settings_free(&request.settings);
    home_close(&home);
    return command_result(done, error);
}

static ShortText id_of(const json_t *entry)
{
    return pg_number((uint64_t)tree_int(entry, "id"));
}

static void print_table(const json_t *entries)
{
    printf("%-6s  %-7s  %-13s  %-19s  %-8s  CAUSE\n", "ID", "STATE", "COMMIT SCN", "COMMITTED (UTC)", "CHANGES");
    size_t at;
    const json_t *entry;
    json_array_foreach(entries, at, entry) {
        Buffer cause = {0};
        text_add_printable(&cause, tree_text_or_empty(entry, "message"));
        printf("%-6s  %-7s  %-13s  %-19.19s  %-8" PRId64 "  %s\n", id_of(entry).text,
               tree_text_or_empty(entry, "state"), tree_text_or_empty(entry, "commit_scn"),
               tree_text_or_empty(entry, "commit_time"), tree_int(entry, "changes"), buffer_text(&cause));
        buffer_free(&cause);
    }
}

static bool list(Request *request, Error *error)
{
    (void)error;
    if (arguments_flag(request->arguments, "json"))
        json_print(request->entries);
    else
        print_table(request->entries);
    return true;
}

static bool print_entry(void *printer, const Entry *entry, Error *error)
{
    return printer_add(printer, entry, error);
}

static void log_cause(const json_t *entry)
{
    log_info("transaction %s, %s after %" PRId64 " attempt%s: %s", id_of(entry).text,
             tree_text_or_empty(entry, "state"), tree_int(entry, "attempts"),
             tree_int(entry, "attempts") == 1 ? "" : "s", tree_text_or_empty(entry, "message"));
    if (tree_text(entry, "hint"))
        log_info("%s", tree_text(entry, "hint"));
}

static bool show(Request *request, Error *error)
{
    Printer *printer = NULL;
    bool shown = printer_open(arguments_value(request->arguments, "format"), STDOUT_FILENO, NULL, &printer, error);
    for (size_t at = 0; shown && at < json_array_size(request->entries); at++) {
        const json_t *entry = json_array_get(request->entries, at);
        log_cause(entry);
        shown = error_queue_read(request->target, request->settings.id.text, id_of(entry).text, print_entry, printer,
                                 error) &&
                printer_flush(printer, error);
    }
    shown = shown && printer_finish(printer, error);
    printer_close(printer);
    return shown;
}

typedef bool DeskWork(Request *request, ErrorDesk *desk, const char *id, Error *error);

/* The worker may have applied a stopped transaction before it let go. */
static bool work_if_there(Request *request, ErrorDesk *desk, DeskWork *work, const char *id, Error *error)
{
    json_t *found;
    if (!error_queue_list(request->target, request->settings.id.text, id, &found, error))
        return false;
    const bool is_there = json_array_size(found) > 0;
    json_decref(found);
    if (!is_there)
        log_info("transaction %s has been applied meanwhile", id);
    return !is_there || work(request, desk, id, error);
}

static bool work_at_desk(Request *request, DeskWork *work, Error *error)
{
    ErrorDesk *desk = memory_zeroed(1, sizeof *desk);
    const size_t asked_for = json_array_size(request->entries);
    bool done = error_desk_open(desk, &request->settings, error);
    for (size_t at = 0; done && at < asked_for; at++)
        done = work_if_there(request, desk, work, id_of(json_array_get(request->entries, at)).text, error);
    done = done && error_desk_finish(desk, error);
    error_desk_close(desk);
    free(desk);
    return done &&
           (request->refused == 0 ||
            error_set(error, ERROR_FAILED, NULL, "%zu of %zu transactions failed again", request->refused, asked_for));
}

static bool retry_one(Request *request, ErrorDesk *desk, const char *id, Error *error)
{
    bool applied;
    if (!error_desk_retry(desk, id, &applied, error))
        return false;
    request->refused += !applied;
    if (applied)
        log_info("applied transaction %s", id);
    else
        log_warning("transaction %s failed again: %s", id, error->message);
    return true;
}

static bool is_empty(const Request *request)
{
    if (json_array_size(request->entries) == 0)
        log_info("the error queue of \"%s\" is empty", request->settings.name);
    return json_array_size(request->entries) == 0;
}

static bool retry(Request *request, Error *error)
{
    return is_empty(request) || work_at_desk(request, retry_one, error);
}

static bool delete_one(Request *request, ErrorDesk *desk, const char *id, Error *error)
{
    if (!error_desk_delete(desk, id, error))
        return false;
    log_info("deleted transaction %s: the target of \"%s\" will not get it", id, request->settings.name);
    return true;
}

static bool discard(Request *request, Error *error)
{
    if (is_empty(request))
        return true;
    if (arguments_flag(request->arguments, "dry-run")) {
        puts("would delete:");
        print_table(request->entries);
        return true;
    }
    const size_t count = json_array_size(request->entries);
    return arguments_confirm(request->arguments, error, "Delete %zu transaction%s that the target has not applied?",
                             count, count == 1 ? "" : "s") &&
           work_at_desk(request, delete_one, error);
}

static int run_list(const Arguments *arguments, Error *error)
{
    return serve(arguments, false, list, error);
}

static int run_show(const Arguments *arguments, Error *error)
{
    return serve(arguments, true, show, error);
}

static int run_retry(const Arguments *arguments, Error *error)
{
    return serve(arguments, true, retry, error);
}

static int run_delete(const Arguments *arguments, Error *error)
{
    return serve(arguments, true, discard, error);
}

/* clang-format off */
#define OPTION_ALL {.name = "all", .help = "every transaction in the error queue, in commit order"}
/* clang-format on */

static const Command LIST = {
    .name = "errors list",
    .operands = "NAME [ID]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "list the transactions that an apply's target refused",
    .description = "A queued one was set aside. A stopped one holds the apply up until it goes through or is deleted.",
    .example = "placer errors list main",
    .options = (const Option[]){OPTION_ALL, OPTION_JSON, {0}},
    .run = run_list,
};
REGISTER_COMMAND(LIST);

static const Command SHOW = {
    .name = "errors show",
    .operands = "NAME [ID]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "print a refused transaction's changes, and its cause",
    .description = "The changes go to stdout with the target's names, and the cause to stderr.",
    .example = "placer errors show main 1 --format sql",
    .options = (const Option[]){OPTION_ALL, OPTION_FORMAT, {0}},
    .run = run_show,
};
REGISTER_COMMAND(SHOW);

static const Command RETRY = {
    .name = "errors retry",
    .operands = "NAME [ID]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "apply a refused transaction again",
    .description = "It is applied whole or not at all, with today's conflict and handler lines. A running apply waits "
                   "meanwhile. The exit code is 1 if any fails again.",
    .example = "placer errors retry main --all",
    .options = (const Option[]){OPTION_ALL, {0}},
    .run = run_retry,
};
REGISTER_COMMAND(RETRY);

static const Command DELETE = {
    .name = "errors delete",
    .operands = "NAME [ID]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "give a refused transaction up",
    .description = "The target never gets it. An apply that it had stopped goes on with the next.",
    .example = "placer errors delete main 1 --dry-run",
    .options = (const Option[]){OPTION_ALL, OPTION_DRY_RUN, OPTION_YES, {0}},
    .run = run_delete,
};
REGISTER_COMMAND(DELETE);
