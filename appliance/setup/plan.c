#include "appliance/setup/plan.h"

#include "appliance/setup/archive_guess.h"
#include "appliance/setup/script.h"
#include "common/base/text.h"
#include "common/build/grants.h"
#include "common/cli/config.h"
#include "common/io/folder.h"
#include "common/json/document.h"
#include "common/pg/connection.h"
#include "common/pg/sql.h"

#include <inttypes.h>
#include <stdlib.h>

#define DEFAULT_SHIP_DIR "/etc/placer"

enum {
    PLAN_FORMAT_VERSION = 1
};

typedef struct {
    const PlanInput *input;
    const SetupSurvey *survey;
    json_t *mining;
    json_t *production;
    const char *role; /* that placer connects to the source as */
    bool new_role;
    const char *host;
    const char *port;
    const char *ship_dir;
} Planner;

static const char *option_or(const Planner *planner, const char *name, const char *fallback)
{
    const char *value = arguments_value(planner->input->arguments, name);
    return value ? value : fallback;
}

static void set_buffer(json_t *variables, const char *name, Buffer *value)
{
    tree_set_text(variables, name, buffer_text(value));
    buffer_free(value);
}

/* Sets a variable to a connection string with these changes, each of which may be NULL. */
static void set_conninfo(json_t *variables, const char *name, const char *conninfo, const char *user,
                         const char *passfile)
{
    char *with_user = user ? pg_conninfo_with(conninfo, "user", user) : string_copy(conninfo);
    char *whole = pg_conninfo_with(with_user, "passfile", passfile);
    tree_set_text(variables, name, whole);
    free(with_user);
    free(whole);
}

static bool is_this_host(const char *host)
{
    return host[0] == '/' || host[0] == '@' || text_equal(host, "localhost") || text_starts_with(host, "127.") ||
           text_equal(host, "::1");
}

static bool choose_role(Planner *planner, Error *error)
{
    const SetupSurvey *survey = planner->survey;
    const bool superuser = tree_bool(survey->facts, "superuser");
    planner->role = option_or(planner, "role", superuser ? "placer" : survey->source.user);
    planner->new_role = !text_equal(planner->role, survey->source.user);
    if (planner->new_role && !superuser)
        return error_set(error, ERROR_CONFIG, "Connect with --source as a superuser, or as that role itself.",
                         "role \"%s\" cannot make role \"%s\"", survey->source.user, planner->role);
    if (planner->new_role && tree_bool(survey->facts, "role_exists"))
        return error_set(error, ERROR_CONFIG, "Connect with --source as that role, or name a new one with --role.",
                         "the source already has a role \"%s\"", planner->role);
    return true;
}

static void plan_role(const Planner *planner)
{
    Buffer text = {0};
    Buffer statement = {0};
    tree_set_text(planner->mining, "new_role", planner->new_role ? "yes" : "");
    sql_format(&text, "%I", planner->role);
    set_buffer(planner->mining, "role_name", &text);
    sql_format(&text, "%L", planner->role);
    set_buffer(planner->mining, "role_literal", &text);
    sql_format(&statement, "CREATE ROLE %I", planner->role);
    sql_format(&text, "%L", buffer_text(&statement));
    set_buffer(planner->mining, "create_role_literal", &text);
    buffer_free(&statement);

    /* The shipper's grants, and what the first load needs to read every row. */
    grants_add_sql(&text, planner->role, planner->survey->source_version);
    sql_format(&text, "\nGRANT pg_read_all_data TO %I;\nALTER ROLE %I BYPASSRLS;", planner->role, planner->role);
    tree_set_text(planner->production, "missing_grants",
                  tree_bool(planner->survey->facts, "superuser") ? "" : buffer_text(&text));
    set_buffer(planner->mining, "grants", &text);
}

static void plan_logins(const Planner *planner)
{
    const Login *source = &planner->survey->source;
    const Login *target = &planner->survey->target;
    const char *home = planner->input->home;
    const Path source_passfile = path_format("%s/source.pgpass", home);
    const Path target_passfile = path_format("%s/target.pgpass", home);
    const Path given_passfile = planner->new_role ? path_format("%s/setup/given.pgpass", home) : source_passfile;
    tree_set_text(planner->mining, "given_passfile", given_passfile.text);
    set_conninfo(planner->mining, "given_source", source->conninfo, NULL, given_passfile.text);
    set_conninfo(planner->mining, "source", source->conninfo, planner->role,
                 planner->new_role || source->password ? source_passfile.text : NULL);
    set_conninfo(planner->mining, "target", target->conninfo, NULL, target->password ? target_passfile.text : NULL);
    tree_set_text(planner->mining, "drop_loaded", planner->survey->drop_loaded ? planner->survey->drop_loaded : "");
}

static void plan_apply(const Planner *planner)
{
    static const char *const RULES[] = {"include", "exclude"};
    const char *name = option_or(planner, "name", "main");
    Buffer section = {0};
    buffer_format(&section, "[apply %s]\ndatabase = %s\nsource = %s\ntarget = %s\n", name,
                  planner->survey->source.database, tree_text(planner->mining, "source"),
                  tree_text(planner->mining, "target"));
    for (size_t kind = 0; kind < LENGTH_OF(RULES); kind++) {
        const char *rule;
        for (size_t at = 0; (rule = arguments_value_at(planner->input->arguments, RULES[kind], at)); at++)
            buffer_format(&section, "%s = %s\n", RULES[kind], rule);
    }
    tree_set_text(planner->mining, "name", name);
    set_buffer(planner->mining, "apply_section", &section);
}

static void plan_ssh(const Planner *planner)
{
    const PlanInput *input = planner->input;
    const Path keys = path_format("%s/.ssh/authorized_keys", input->owner_folder);
    Buffer text = {0};
    tree_set_text(planner->mining, "host", planner->host);
    tree_set_text(planner->mining, "port", planner->port);
    tree_set_text(planner->mining, "authorized_keys",
                  path_absolute(option_or(planner, "authorized-keys", keys.text)).text);
    if (text_equal(planner->port, "22"))
        buffer_add_text(&text, planner->host);
    else
        buffer_format(&text, "[%s]:%s", planner->host, planner->port);
    set_buffer(planner->mining, "known_host", &text);
    shell_add_word(&text, input->program);
    buffer_add_text(&text, " receive -D ");
    shell_add_word(&text, input->home);
    set_buffer(planner->mining, "forced_command", &text);
}

static void plan_production_command(const Planner *planner)
{
    const char *production_host = planner->survey->source.host;
    Buffer shell = {0};
    if (!is_this_host(production_host)) {
        buffer_add_text(&shell, "ssh ");
        shell_add_word(&shell, production_host);
        buffer_add_char(&shell, ' ');
    }
    buffer_add_text(&shell, "sudo sh");
    Buffer command = {0};
    buffer_add_text(&command, "sudo cat ");
    shell_add_word(&command, path_format("%s/setup/production.sh", planner->input->home).text);
    buffer_format(&command, " | %s", buffer_text(&shell));
    set_buffer(planner->mining, "production_command", &command);
    set_buffer(planner->mining, "production_shell", &shell);
}

/* Debian's pg_hba.conf allows replication from loopback only, so the shipper goes that way where it can. */
static void plan_ship_login(const Planner *planner)
{
    const SetupSurvey *survey = planner->survey;
    const char *listens = tree_text_or_empty(survey->facts, "listen_addresses");
    const char *port = tree_text_or_empty(survey->facts, "port");
    const bool loopback = !is_this_host(survey->source.host) &&
                          (strstr(listens, "*") || strstr(listens, "localhost") || strstr(listens, "0.0.0.0"));
    char *bare = string_format("port=%s", port);
    char *local = pg_conninfo_with(bare, "dbname", survey->source.database);
    char *by_loopback = pg_conninfo_with(local, "host", "localhost");
    char *by_socket = pg_conninfo_with(local, "host", survey->source.host[0] == '/' ? survey->source.host : NULL);
    const Path passfile = path_format("%s/pgpass", planner->ship_dir);
    set_conninfo(planner->production, "conninfo", loopback ? by_loopback : survey->source.conninfo, planner->role,
                 planner->new_role || survey->source.password ? passfile.text : NULL);
    tree_set_text(planner->production, "local_source", by_socket);
    free(bare);
    free(local);
    free(by_loopback);
    free(by_socket);
}

static bool add_archive(const Planner *planner, Buffer *conf, Error *error)
{
    const char *command = tree_text_or_empty(planner->survey->facts, "archive_command");
    const bool given = option_or(planner, "archive-dir", NULL) || option_or(planner, "restore-command", NULL);
    char *guessed_restore = given ? NULL : guess_restore_command(command);
    char *guessed_folder = given || guessed_restore ? NULL : guess_archive_dir(command);
    const char *folder = option_or(planner, "archive-dir", guessed_folder);
    const char *restore = option_or(planner, "restore-command", guessed_restore);
    const bool known = folder || restore;
    if (folder)
        buffer_format(conf, "archive_dir = %s\n", folder);
    if (restore)
        buffer_format(conf, "restore_command = %s\n", restore);
    tree_set_text(planner->production, "archive_dir", folder ? folder : "");
    free(guessed_folder);
    free(guessed_restore);
    return known || error_set(error, ERROR_CONFIG, "Say so with --archive-dir or --restore-command.",
                              "cannot tell from the source's archive_command where its logs go");
}

static bool plan_shipper(const Planner *planner, Error *error)
{
    const char *folder = planner->ship_dir;
    const Path state =
        text_equal(folder, DEFAULT_SHIP_DIR) ? path_format("/var/lib/placer-ship") : path_format("%s/state", folder);
    plan_ship_login(planner);
    Buffer conf = {0};
    buffer_format(&conf, "[source]\nconninfo = %s\n", tree_text(planner->production, "conninfo"));
    json_object_del(planner->production, "conninfo");
    const bool done = add_archive(planner, &conf, error);
    buffer_format(&conf,
                  "state_dir = %s\n\n[mining]\nhost = %s\nport = %s\nuser = %s\nidentity_file = %s/id_ed25519\n"
                  "known_hosts = %s/known_hosts",
                  state.text, planner->host, planner->port, planner->input->owner, folder, folder);
    set_buffer(planner->production, "ship_conf", &conf);
    tree_set_text(planner->production, "ship_dir", folder);
    tree_set_text(planner->production, "state_dir", state.text);
    tree_set_text(planner->production, "ship_user", option_or(planner, "ship-user", ""));
    return done;
}

static bool check_options(const Planner *planner, Error *error)
{
    uint64_t port;
    if (!config_name_is_valid(option_or(planner, "name", "main")))
        return error_set(error, ERROR_CONFIG, NULL, "--name takes up to 63 letters, digits, '_' and '-'");
    if (!text_parse_u64(planner->port, &port) || port == 0 || port > UINT16_MAX)
        return error_set(error, ERROR_CONFIG, NULL, "--port takes a number from 1 to 65535");
    if (planner->ship_dir[0] != '/')
        return error_set(error, ERROR_CONFIG, NULL, "--ship-dir takes a whole path, since it is on another host");
    if (strpbrk(planner->input->home, "\"\\\n") || strpbrk(planner->input->program, "\"\\\n"))
        return error_set(error, ERROR_CONFIG, "Choose another folder.",
                         "authorized_keys cannot hold a path with a double quote, a backslash or a line break");
    return true;
}

bool plan_make(const PlanInput *input, const SetupSurvey *survey, json_t **plan, Error *error)
{
    *plan = json_object();
    Planner planner = {input, survey, tree_object(*plan, "mining"), tree_object(*plan, "production"), .role = NULL};
    const char *seen_as = tree_text(survey->facts, "client_address");
    planner.host = option_or(&planner, "host", seen_as ? seen_as : "127.0.0.1");
    planner.port = option_or(&planner, "port", "22");
    planner.ship_dir = option_or(&planner, "ship-dir", DEFAULT_SHIP_DIR);
    if (!check_options(&planner, error) || !choose_role(&planner, error))
        return false;
    /* It marks this set-up's lines in files that others write too. */
    const Path mark = path_format("placer-setup-%" PRId64, clock_now());
    tree_set_text(planner.mining, "mark", mark.text);
    tree_set_text(planner.production, "mark", mark.text);
    tree_set_text(planner.mining, "new_home", path_exists(path_format("%s/home.json", input->home).text) ? "" : "yes");
    plan_role(&planner);
    plan_logins(&planner);
    plan_apply(&planner);
    plan_ssh(&planner);
    plan_production_command(&planner);
    return plan_shipper(&planner, error);
}

bool plan_load(const char *home, json_t **plan, Error *error)
{
    return document_load(path_format("%s/setup/plan.json", home).text, PLAN_FORMAT_VERSION, plan, error);
}

bool plan_save(const char *home, json_t *plan, Error *error)
{
    return folder_create(path_format("%s/setup", home).text, error) &&
           document_save(path_format("%s/setup/plan.json", home).text, PLAN_FORMAT_VERSION, plan, true, error);
}

bool plan_is_finished(const char *home)
{
    return path_exists(path_format("%s/setup/start.done", home).text);
}
