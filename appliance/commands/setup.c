#include "appliance/context.h"
#include "appliance/setup/owner.h"
#include "appliance/setup/plan.h"
#include "appliance/setup/script.h"
#include "appliance/setup/template.h"
#include "common/base/text.h"
#include "common/pg/rows.h"
#include "common/rules/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define HOMES "/var/lib/placer/"
#define WAIT_ON_A_TERMINAL_MS (INT64_C(24) * 60 * 60 * 1000)

typedef struct {
    const Arguments *arguments;
    Path home;
    Path program;
    Owner owner;
    json_t *plan;
} Setup;

static void pass_password(const char *variable, const char *password)
{
    if (password)
        setenv(variable, password, true);
    else
        unsetenv(variable);
}

static bool check_name_is_free(const Setup *setup, Error *error)
{
    const char *name = tree_text(json_object_get(setup->plan, "mining"), "name");
    Config *config = NULL;
    const bool free_name =
        !path_exists(path_format("%s/placer.conf", setup->home.text).text) ||
        (home_load_config(setup->home.text, &config, error) &&
         (!config_section(config, NULL, name) || error_set(error, ERROR_CONFIG, "Choose another with --name.",
                                                           "placer.conf already has a section named \"%s\"", name)));
    config_free(config);
    return free_name;
}

static bool make_plan(Setup *setup, Error *error)
{
    const Arguments *arguments = setup->arguments;
    const char *source = arguments_value(arguments, "source");
    const char *target = arguments_value(arguments, "target");
    const char *role = arguments_value(arguments, "role");
    if (setup->plan)
        return error_set(error, ERROR_CONFIG,
                         plan_is_finished(setup->home.text)
                             ? "Add a further target to its placer.conf, or name another home with -D."
                             : "Go on with --resume, or undo it with --rollback.",
                         "the home \"%s\" already has a set-up", setup->home.text);
    if (!source || !target)
        return error_set(error, ERROR_CONFIG, "See \"placer setup --help\".", "setup needs --source and --target");
    RuleSet *rules = NULL;
    SetupSurvey survey = {0};
    const PlanInput input = {arguments, setup->home.text, setup->owner.name, setup->owner.folder.text,
                             setup->program.text};
    const bool made = rule_set_from_arguments(arguments, &rules, error) &&
                      setup_survey(source, target, role ? role : "placer", &survey, error) &&
                      plan_make(&input, &survey, &setup->plan, error) && check_name_is_free(setup, error);
    pass_password("SOURCE_PASSWORD", survey.source.password);
    pass_password("TARGET_PASSWORD", survey.target.password);
    setup_survey_free(&survey);
    rule_set_free(rules);
    return made && (arguments_flag(arguments, "script") || arguments_flag(arguments, "dry-run") ||
                    (template_create_home(setup->home.text, error) && plan_save(setup->home.text, setup->plan, error)));
}

static bool check_stored_plan(const Setup *setup, Error *error)
{
    const Arguments *arguments = setup->arguments;
    if (!setup->plan)
        return error_set(error, ERROR_CONFIG, "Name the home with -D.", "\"placer setup\" has not been run on \"%s\"",
                         setup->home.text);
    if (arguments_flag(arguments, "rollback") && plan_is_finished(setup->home.text))
        return error_set(error, ERROR_CONFIG, "Take it away with --remove, which leaves the target's tables.",
                         "this set-up is finished, so there is nothing to roll back");
    /* Dropping the role needs the superuser's password, which a finished set-up no longer has. */
    const char *source = arguments_value(arguments, "source");
    char *password = source ? pg_conninfo_value(source, "password") : NULL;
    pass_password("SOURCE_PASSWORD", password);
    free(password);
    return true;
}

static bool describe_run(const Setup *setup, const char *action, json_t *now, Error *error)
{
    const char *via = arguments_value(setup->arguments, "via");
    int64_t wait_ms = isatty(STDERR_FILENO) ? WAIT_ON_A_TERMINAL_MS : 0;
    if (!arguments_duration(setup->arguments, "wait", &wait_ms, error))
        return false;
    const char *instance = text_starts_with(setup->home.text, HOMES) ? setup->home.text + strlen(HOMES) : "";
    tree_set_text(now, "action", action);
    tree_set_text(now, "home", setup->home.text);
    tree_set_text(now, "owner", setup->owner.name);
    tree_set_text(now, "program", setup->program.text);
    tree_set_text(now, "unit", config_name_is_valid(instance) ? path_format("placer@%s", instance).text : "");
    tree_set_text(now, "via", via ? via : "");
    tree_set_text(now, "wait_seconds", pg_number((uint64_t)wait_ms / 1000).text);
    return true;
}

static bool prepare(Setup *setup, json_t *now, Error *error)
{
    const bool resume = arguments_flag(setup->arguments, "resume");
    const bool rollback = arguments_flag(setup->arguments, "rollback");
    const bool remove = arguments_flag(setup->arguments, "remove");
    if (resume + rollback + remove > 1)
        return error_set(error, ERROR_CONFIG, NULL, "give only one of --resume, --rollback and --remove");
    if (!realpath("/proc/self/exe", setup->program.text))
        return error_system(error, "could not find this program's own path");
    return owner_find(setup->home.text, &setup->owner, error) &&
           describe_run(setup,
                        rollback ? "roll_back"
                        : remove ? "take_away"
                                 : "set_up",
                        now, error) &&
           owner_assume(&setup->owner, error) && plan_load(setup->home.text, &setup->plan, error) &&
           (resume || rollback || remove ? check_stored_plan(setup, error) : make_plan(setup, error)) &&
           owner_leave(error);
}

static bool carry_out(const Setup *setup, const json_t *now, const Buffer *script, Error *error)
{
    const Arguments *arguments = setup->arguments;
    const bool discards = !text_equal(tree_text(now, "action"), "set_up");
    const char *tables =
        arguments_flag(arguments, "rollback") ? "the tables that it loaded" : "schema placer's records";
    if (arguments_flag(arguments, "script") || (!discards && arguments_flag(arguments, "dry-run")))
        return descriptor_write(STDOUT_FILENO, "standard output", script->data, script->size, error);
    if (arguments_flag(arguments, "dry-run")) {
        printf("would take away the home \"%s\", the shipper, its key and role, and %s on the target\n",
               setup->home.text, tables);
        return true;
    }
    return (!discards ||
            arguments_confirm(arguments, error, "Take away the home \"%s\", the shipper, its key and role, and %s?",
                              setup->home.text, tables)) &&
           script_execute(script, error);
}

static int run(const Arguments *arguments, Error *error)
{
    Setup setup = {.arguments = arguments, .home = home_path(arguments)};
    json_t *now = json_object();
    Buffer script = {0};
    bool done = prepare(&setup, now, error);
    if (done) {
        script_render(&script, setup.plan, now);
        done = carry_out(&setup, now, &script, error);
    }
    buffer_free(&script);
    json_decref(now);
    json_decref(setup.plan);
    return command_result(done, error);
}

static const Option OPTIONS[] = {
    {.name = "source", .value = "CONNINFO", .help = "the database to copy"},
    {.name = "target", .value = "CONNINFO", .help = "the database to copy it to"},
    {.name = "name", .value = "NAME", .help = "of the apply (default main)"},
    OPTION_INCLUDE,
    OPTION_EXCLUDE,
    {.name = "role", .value = "NAME", .help = "the source role to make, if --source is a superuser (default placer)"},
    {.name = "archive-dir", .value = "DIR", .help = "where the source archives (default: from its archive_command)"},
    {.name = "restore-command", .value = "COMMAND", .help = "or how to get a log from its backup tool"},
    {.name = "host", .value = "HOST", .help = "this host's name (default: the address that the source sees)"},
    {.name = "port", .value = "PORT", .help = "of this host's sshd (default 22)"},
    {.name = "authorized-keys", .value = "FILE", .help = "default: ~/.ssh/authorized_keys of the home's user"},
    {.name = "ship-dir", .value = "DIR", .help = "for the shipper's files on production (default /etc/placer)"},
    {.name = "ship-user", .value = "USER", .help = "who runs the shipper (default: the archive's owner)"},
    {.name = "via", .value = "COMMAND", .help = "run production's part through this shell: 'ssh db1 sudo sh'"},
    {.name = "wait", .value = "DURATION", .help = "for production's part (default: a day on a terminal, else 0)"},
    {.name = "script", .help = "print every step as a shell script, and do none"},
    {.name = "resume", .help = "go on after a failure"},
    {.name = "rollback", .help = "undo an unfinished set-up, with the tables that it loaded"},
    {.name = "remove", .help = "take a finished set-up away; the target's tables stay"},
    OPTION_DRY_RUN,
    OPTION_YES,
    {0},
};

static const Command SETUP = {
    .name = "setup",
    .summary = "go from two connection strings to a running copy",
    .description = "It makes the home, the shipper's key with its restricted authorized_keys line, and a source role "
                   "that is no superuser. It then prints one command for the production host, waits for the build "
                   "that this sends, loads the target and starts placer. Passwords go to passfiles.",
    .example =
        "placer setup --source 'host=db1 dbname=app user=postgres' --target 'host=report dbname=app user=postgres'",
    .options = OPTIONS,
    .run = run,
};
REGISTER_COMMAND(SETUP);
