#include "apply/compare/compare.h"
#include "appliance/context.h"
#include "apply/compare/print.h"
#include "common/base/log.h"
#include "common/json/print.h"
#include "common/rules/upstream.h"

enum {
    DEFAULT_KEY_LIMIT = 100,
};

static bool read_request(const Arguments *arguments, Arena *arena, CompareRequest *request, Error *error)
{
    uint64_t limit = DEFAULT_KEY_LIMIT;
    request->selection = (Selection){.rules = request->settings->rules, .database = request->settings->database};
    request->wait_ms = COMPARE_DEFAULT_WAIT_MS;
    request->keep_extra = arguments_flag(arguments, "keep-extra");
    request->may_delete_shared = arguments_flag(arguments, "yes");
    const bool read = selection_read_patterns(&request->selection, arguments, arena, error) &&
                      arguments_number(arguments, "limit", &limit, error) &&
                      arguments_duration(arguments, "wait", &request->wait_ms, error);
    request->key_limit = limit;
    return read;
}

/* The tables that --converge could not mend. */
static bool check_all_mended(const json_t *report, const char *name, Error *error)
{
    const json_t *tables = json_object_get(report, "tables");
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);
        if (!tree_text(table, "problem"))
            continue;
        error_set(error, ERROR_FAILED, NULL, "cannot mend table \"%s\".\"%s\": %s", tree_text_or_empty(table, "schema"),
                  tree_text_or_empty(table, "name"), tree_text(table, "problem"));
        return error_hint(error,
                          "Let apply catch up with the source's DDL, or load the table again with \"placer instantiate "
                          "%s --table PATTERN --reload\".",
                          name);
    }
    return true;
}

static void advise(const json_t *report, const char *name, bool mended)
{
    if (tree_int(report, "errors") > 0)
        log_warning("the error queue is not empty: \"placer errors retry %s --all\" applies %s", name,
                    mended ? "whatever the mended tables do not hold" : "its transactions");
    if (tree_text(report, "stranded_at") && mended)
        log_info("apply \"%s\" goes on from the fork at %s", name, tree_text(report, "stranded_at"));
    else if (tree_text(report, "stranded_at"))
        log_warning("a failover stranded apply \"%s\"; --converge mends that", name);
}

static int compare_with(const CompareRequest *request, const Arguments *arguments, Error *error)
{
    const char *name = request->settings->name;
    const bool mend = arguments_flag(arguments, "converge") && !arguments_flag(arguments, "dry-run");
    json_t *report = json_object();
    const bool done = mend ? arguments_confirm(arguments, error, "Overwrite the rows of \"%s\" that differ?", name) &&
                                 compare_converge(request, report, error)
                           : compare_run(request, report, error);
    if (done && arguments_flag(arguments, "json"))
        json_print(report);
    else if (done)
        compare_print(report, mend);
    if (done)
        advise(report, name, mend);
    const int code = !done || mend                ? command_result(done && check_all_mended(report, name, error), error)
                     : tree_bool(report, "equal") ? EXIT_DONE
                                                  : EXIT_FAILED;
    json_decref(report);
    return code;
}

static int compare(const Home *home, const Arguments *arguments, Error *error)
{
    const Section *section = home_section(home, "apply", arguments_operand(arguments, 0), error);
    if (!section)
        return command_fail(error);
    ApplySettings settings;
    CompareRequest request = {.settings = &settings};
    const bool ready = apply_settings_load(home->path.text, section, &settings, error) &&
                       upstream_attach(settings.home, home->config, settings.name, settings.rules, error) &&
                       read_request(arguments, &settings.arena, &request, error);
    const int code = ready ? compare_with(&request, arguments, error) : command_fail(error);
    apply_settings_free(&settings);
    return code;
}

static int run_compare(const Arguments *arguments, Error *error)
{
    return home_run(arguments, compare, error);
}

static const Command COMPARE = {
    .name = "compare",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "find the rows in which an apply's target differs from its source, or mend them",
    .description = "Exits 1 if they differ, listing the keys. The source may be written meanwhile: a running apply is "
                   "waited for, and with none running the tables are judged as they stand. --converge holds the apply, "
                   "mends the target in one transaction and exits 0; changes still on their way then do no harm.",
    .example = "placer compare main --table 'sales.*'",
    .options =
        (const Option[]){
            OPTION_TABLE,
            {.name = "converge", .help = "make the target's rows equal to the source's"},
            {.name = "keep-extra", .help = "ignore rows that only the target has"},
            {.name = "limit", .value = "N", .help = "list at most N keys for each table (default 100)"},
            {.name = "wait", .value = "DURATION", .help = "give up on a running apply after this long (default 10min)"},
            OPTION_DRY_RUN,
            OPTION_YES,
            OPTION_JSON,
            {0},
        },
    .run = run_compare,
};
REGISTER_COMMAND(COMPARE);
