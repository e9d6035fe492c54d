#include "appliance/context.h"
#include "apply/postgres/books/books.h"
#include "apply/postgres/books/rules.h"
#include "apply/postgres/books/summary.h"
#include "apply/subscriber/subscriber.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/rules/settings.h"

#include <stdio.h>

/* Lists what there is to accept. *agreed is whether to go ahead. */
static bool ask(const Binding *binding, const RuleSet *earlier, const Arguments *arguments, bool *agreed, Error *error)
{
    NameList lines = {0};
    const bool is_dry_run = arguments_flag(arguments, "dry-run");
    bool settled;
    const bool listed =
        binding_check_databases(binding, &settled, error) && binding_list_unaccepted(binding, earlier, &lines, error);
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

static bool accept_on_target(PGconn *target, const ApplySettings *settings, const Arguments *arguments, Error *error)
{
    const Binding binding = apply_binding(settings);
    Progress progress;
    TargetRules earlier = {0};
    File hold = {0};
    bool agreed = false;
    bool done = books_expect_entry(target, settings, &progress, error) &&
                target_rules_read(target, settings, &earlier, error) &&
                ask(&binding, earlier.current, arguments, &agreed, error);
    if (done && agreed)
        done = books_hold(target, settings, &hold, error) && target_rules_write(target, settings, false, error) &&
               binding_accept(&binding, error) && summary_refresh(target, settings, error);
    file_close(&hold);
    target_rules_free(&earlier);
    return done;
}

static bool accept_for_apply(const char *home, const Section *section, const Arguments *arguments, Error *error)
{
    ApplySettings settings;
    PGconn *target = NULL;
    const bool done = apply_settings_load(home, section, &settings, error) &&
                      target_connect(&settings, &target, error) &&
                      accept_on_target(target, &settings, arguments, error);
    PQfinish(target);
    apply_settings_free(&settings);
    return done;
}

static bool accept_in_record(const Binding *binding, const Arguments *arguments, Error *error)
{
    RuleSet *earlier = NULL;
    bool agreed = false;
    const bool done = binding_recall(binding, error) && binding_earlier_rules(binding, &earlier, error) &&
                      ask(binding, earlier, arguments, &agreed, error) && (!agreed || binding_accept(binding, error));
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

static int accept_named(const Home *home, const Arguments *arguments, Error *error)
{
    const char *name = arguments_operand(arguments, 0), *path = home->path.text;
    const Section *section = config_section(home->config, APPLY_SECTION.kind, name);
    if (section)
        return command_result(accept_for_apply(path, section, arguments, error), error);
    Consumer consumer = {0};
    RuleSet *rules = NULL;
    const bool done = (!config_name_is_valid(name) || consumer_load(path, name, &consumer, error)) &&
                      read_rules(home, name, &consumer, &rules, error) &&
                      accept_in_record(&(Binding){path, name, rules}, arguments, error);
    rule_set_free(rules);
    consumer_free(&consumer);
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
    .description = "A consumer stops when its rules are edited, or a table comes under them with rows. This takes the "
                   "far end as it is, and with it any table that has gone stale. \"placer instantiate\" loads the rows "
                   "instead.",
    .example = "placer accept audit --dry-run",
    .options = (const Option[]){OPTION_DRY_RUN, OPTION_YES, {0}},
    .run = run,
};
REGISTER_COMMAND(ACCEPT);
