#include "appliance/context.h"
#include "appliance/status/omissions.h"
#include "apply/postgres/books/books.h"
#include "apply/postgres/books/rules.h"
#include "apply/postgres/books/summary.h"
#include "apply/subscriber/subscriber.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/rules/settings.h"

#include <stdio.h>

typedef struct {
    const Arguments *arguments;
    json_t *omissions; /* as omissions_find() gave them */
} Request;

/* Lists what there is to accept. *agreed is whether to go ahead. */
static bool ask(const Binding *binding, const RuleSet *earlier, const Request *request, bool *agreed, Error *error)
{
    const Arguments *arguments = request->arguments;
    NameList lines = {0};
    const bool is_dry_run = arguments_flag(arguments, "dry-run");
    bool settled;
    const bool listed =
        binding_check_databases(binding, &settled, error) && binding_list_unaccepted(binding, earlier, &lines, error);
    const char *key;
    const json_t *message;
    json_object_foreach(request->omissions, key, message)
        name_list_add(&lines, json_string_value(message));
    Buffer out = {0};
    for (size_t at = 0; at < lines.count; at++) {
        buffer_add_text(&out, is_dry_run ? "would accept: " : "accepting: ");
        text_add_printable(&out, lines.names[at]);
        buffer_add_char(&out, '\n');
    }
    fputs(buffer_text(&out), stdout);
    fflush(stdout);
    buffer_free(&out);
    if (listed && lines.count == 0)
        log_info("\"%s\" has nothing to accept", binding->name);
    *agreed = lines.count > 0 && !is_dry_run;
    name_list_free(&lines);
    return listed &&
           (!*agreed || arguments_confirm(arguments, error, "Let \"%s\" go on as it is, with no load?", binding->name));
}

static bool accept_all(const Binding *binding, const Request *request, Error *error)
{
    return binding_accept(binding, error) && omissions_accept(binding->home, binding->name, request->omissions, error);
}

static bool accept_on_target(PGconn *target, const ApplySettings *settings, const Request *request, Error *error)
{
    const Binding binding = apply_binding(settings);
    Progress progress;
    TargetRules earlier = {0};
    File hold = {0};
    bool agreed = false;
    bool done = books_expect_entry(target, settings, &progress, error) &&
                target_rules_read(target, settings, &earlier, error) &&
                ask(&binding, earlier.current, request, &agreed, error);
    if (done && agreed)
        done = books_hold(target, settings, &hold, error) && target_rules_write(target, settings, false, error) &&
               accept_all(&binding, request, error) && summary_refresh(target, settings, error);
    file_close(&hold);
    target_rules_free(&earlier);
    return done;
}

static bool accept_for_apply(const char *home, const Section *section, const Request *request, Error *error)
{
    ApplySettings settings;
    PGconn *target = NULL;
    const bool done = apply_settings_load(home, section, &settings, error) &&
                      target_connect(&settings, &target, error) && accept_on_target(target, &settings, request, error);
    PQfinish(target);
    apply_settings_free(&settings);
    return done;
}

static bool accept_in_record(const Binding *binding, const Request *request, Error *error)
{
    RuleSet *earlier = NULL;
    bool agreed = false;
    const bool done = binding_recall(binding, error) && binding_earlier_rules(binding, &earlier, error) &&
                      ask(binding, earlier, request, &agreed, error) &&
                      (!agreed || accept_all(binding, request, error));
    rule_set_free(earlier);
    return done;
}

static bool read_rules(const Home *home, const char *name, const Consumer *consumer, RuleSet **rules, Error *error)
{
    if (text_equal(consumer->kind, SUBSCRIBER_KIND))
        return subscriber_rules(consumer->extra, rules, error);
    const Section *section = home_section(home, NULL, name, error);
    return section && rule_set_from_section(section, rules, error);
}

static bool accept_for(const Home *home, const char *name, const Request *request, Error *error)
{
    const char *path = home->path.text;
    const Section *section = config_section(home->config, APPLY_SECTION.kind, name);
    if (section)
        return accept_for_apply(path, section, request, error);
    Consumer consumer = {0};
    RuleSet *rules = NULL;
    const bool done = (!config_name_is_valid(name) || consumer_load(path, name, &consumer, error)) &&
                      read_rules(home, name, &consumer, &rules, error) &&
                      accept_in_record(&(Binding){path, name, rules}, request, error);
    rule_set_free(rules);
    consumer_free(&consumer);
    return done;
}

static int accept_named(const Home *home, const Arguments *arguments, Error *error)
{
    const char *name = arguments_operand(arguments, 0);
    const Request request = {arguments, json_object()};
    const bool done = omissions_find(home->path.text, home->config, name, request.omissions, error) &&
                      accept_for(home, name, &request, error);
    json_decref(request.omissions);
    return command_result(done, error);
}

static int run(const Arguments *arguments, Error *error)
{
    return home_run(arguments, accept_named, error);
}

static const Command ACCEPT = {
    .name = "accept",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "let a consumer go on without the rows that it lacks",
    .description =
        "A consumer stops when its rules are edited, or a table comes under them with rows. This takes the "
        "far end as it is, and with it the stale tables, skipped changes and databases that are not captured "
        "of which \"placer status\" warns. \"placer instantiate\" loads the rows instead.",
    .example = "placer accept audit --dry-run",
    .options = (const Option[]){OPTION_DRY_RUN, OPTION_YES, {0}},
    .run = run,
};
REGISTER_COMMAND(ACCEPT);
