#include "apply/compare/cutover.h"
#include "appliance/context.h"
#include "apply/compare/compare.h"
#include "common/base/text.h"
#include "common/json/print.h"
#include "common/rules/upstream.h"

#include <stdio.h>

static void print_lacks(const json_t *lacks)
{
    Buffer out = {0};
    for (size_t i = 0; i < json_array_size(lacks); i++) {
        const json_t *lack = json_array_get(lacks, i);
        buffer_add_text(&out, "lacks ");
        text_add_printable(&out, tree_text_or_empty(lack, "object"));
        buffer_add_text(&out, ": ");
        text_add_printable(&out, tree_text_or_empty(lack, "reason"));
        buffer_add_text(&out, tree_text(lack, "remedy") ? "\n  " : "");
        text_add_printable(&out, tree_text_or_empty(lack, "remedy"));
        buffer_add_char(&out, '\n');
    }
    fputs(buffer_text(&out), stdout);
    buffer_free(&out);
}

static void print_held(const json_t *report)
{
    Buffer out = {0};
    size_t at;
    const json_t *item;
    json_array_foreach(json_object_get(report, "held"), at, item) {
        buffer_add_text(&out, tree_bool(report, "ended") ? "restored " : "would restore ");
        text_add_printable(&out, json_string_value(item));
        buffer_add_char(&out, '\n');
    }
    json_array_foreach(json_object_get(report, "differs"), at, item) {
        buffer_add_text(&out, "differs in ");
        text_add_printable(&out, tree_text_or_empty(item, "object"));
        buffer_add_text(&out, ": ");
        text_add_printable(&out, tree_text_or_empty(item, "reason"));
        buffer_add_char(&out, '\n');
    }
    fputs(buffer_text(&out), stdout);
    buffer_free(&out);
}

static void print_outcome(const json_t *report, const char *name)
{
    print_held(report);
    if (tree_bool(report, "ready"))
        printf("the target has everything up to %s\n", tree_text_or_empty(report, "scn"));
    if (tree_bool(report, "ended"))
        printf("apply \"%s\" has ended, and the target's sequences are set\n", name);
    const char *reverse = tree_text(report, "reverse_scn");
    if (tree_bool(report, "ended") && reverse)
        printf("a reverse feed starts at %s of the target: placer instantiate NAME --no-copy --at %s\n", reverse,
               reverse);
}

static bool cut_over(const ApplySettings *settings, const Arguments *arguments, json_t *report, Error *error)
{
    const bool json = arguments_flag(arguments, "json");
    const bool only_check = arguments_flag(arguments, "check") || arguments_flag(arguments, "dry-run");
    int64_t wait_ms = COMPARE_DEFAULT_WAIT_MS;
    /* The question comes first, so that nothing is written between the check and the end. */
    if (!arguments_duration(arguments, "wait", &wait_ms, error) ||
        (!only_check && !arguments_confirm(arguments, error, "End apply \"%s\" for good?", settings->name)) ||
        !cutover_check(settings, wait_ms, report, error))
        return false;
    const bool ready = json_array_size(json_object_get(report, "lacks")) == 0;
    const bool ends = !only_check && (ready || arguments_flag(arguments, "force"));
    if (!json)
        print_lacks(json_object_get(report, "lacks"));
    if (ends && !cutover_finish(settings, arguments_flag(arguments, "force"), report, error))
        return false;
    tree_set_bool(report, "ready", ready);
    tree_set_bool(report, "ended", ends);
    if (json)
        json_print(report);
    else
        print_outcome(report, settings->name);
    return ready || ends ||
           error_set(error, ERROR_FAILED, "Mend what is listed. --force cuts over without it.",
                     "the target of \"%s\" does not have everything", settings->name);
}

static int cutover(const Home *home, const Arguments *arguments, Error *error)
{
    const Section *section = home_section(home, "apply", arguments_operand(arguments, 0), error);
    if (!section)
        return command_fail(error);
    ApplySettings settings;
    json_t *report = json_object();
    const bool done = apply_settings_load(home->path.text, section, &settings, error) &&
                      upstream_attach(settings.home, home->config, settings.name, settings.rules, error) &&
                      cut_over(&settings, arguments, report, error);
    json_decref(report);
    apply_settings_free(&settings);
    return command_result(done, error);
}

static int run_cutover(const Arguments *arguments, Error *error)
{
    return home_run(arguments, cutover, error);
}

static const Command CUTOVER = {
    .name = "cutover",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "make sure that a target has everything, set its sequences and end the apply",
    .description =
        "Stop the application first. This waits for the apply, and exits 1 with a list if the source is still "
        "being written or the target lacks anything: queued errors, DDL, owners and grants, unlogged tables, "
        "large objects. Otherwise it restores the triggers, checks, generated columns, materialized views and jobs "
        "that were held back, says which values then differ, and prints the SCN from which to start a reverse feed.",
    .example = "placer cutover main --check",
    .options =
        (const Option[]){
            {.name = "check", .help = "only wait and list what the target lacks"},
            {.name = "force", .help = "cut over although the target lacks something, or it cannot be restored"},
            {.name = "wait", .value = "DURATION", .help = "give up on a running apply after this long (default 10min)"},
            OPTION_DRY_RUN,
            OPTION_YES,
            OPTION_JSON,
            {0},
        },
    .run = run_cutover,
};
REGISTER_COMMAND(CUTOVER);
