#include "common/wire/peer.h"
#include "shipper/agent/memo.h"
#include "shipper/doctor/checks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void check_state_dir(const Settings *settings, Findings *findings)
{
    Path folder = path_absolute(settings->state_dir);
    while (!path_exists(folder.text) && strcmp(folder.text, "/") != 0)
        folder = path_parent(folder.text);
    if (access(folder.text, W_OK | X_OK) != 0)
        findings_add(findings, FINDING_FAILURE, "agent", "Set state_dir to a folder that the agent's user may write.",
                     "this user cannot write to \"%s\"", folder.text);
    else if (memo_is_locked(settings->state_dir))
        findings_add(findings, FINDING_OK, "agent", NULL, "it is running");
    else
        findings_add(findings, FINDING_WARNING, "agent", "Start it: systemctl enable --now placer-ship",
                     "`placer-ship run` is not running");
}

static void check_private(const char *path, mode_t forbidden, const char *what, Findings *findings)
{
    struct stat facts;
    if (stat(path, &facts) != 0 || !(facts.st_mode & forbidden))
        return;
    char *remedy = string_format("Run: chmod %s %s", forbidden & S_IRGRP ? "600" : "o-rwx", path);
    findings_add(findings, FINDING_WARNING, "agent", remedy, "other users can read %s \"%s\"", what, path);
    free(remedy);
}

void check_agent(const Settings *settings, Findings *findings)
{
    Error error = {0};
    if (!settings_require_logs(settings, &error))
        findings_add_error(findings, "agent", &error);
    check_state_dir(settings, findings);
    check_private(settings->mining.identity_file, S_IRWXG | S_IRWXO, "the key", findings);
    if (pg_conninfo_secret(settings->conninfo).text[0])
        check_private(settings->config->path, S_IROTH, "the password in", findings);
}

static void check_home(const Inventory *inventory, const ServerState *server, Findings *findings)
{
    if (!inventory->key_is_forced)
        findings_add(findings, FINDING_WARNING, "mining host",
                     "Start its line in authorized_keys with restrict,command=\"/usr/bin/placer receive -D HOME\".",
                     "the key is not bound to a forced command, so it can do more than ship");
    if (inventory->obstacle.kind != 0)
        findings_add_error(findings, "mining host", &inventory->obstacle);
    if (inventory->system_id == 0)
        findings_add(findings, FINDING_WARNING, "mining host", "Run: placer-ship build", "it has no dictionary build");
    else if (server->timeline != 0 && server->system_id != inventory->system_id)
        findings_add(findings, FINDING_FAILURE, "mining host",
                     "Give each cluster its own home. After a major upgrade, run `placer-ship build` and then "
                     "`placer capture replace-source`.",
                     "its home serves cluster %" PRIu64 ", and the source is another cluster, %" PRIu64,
                     inventory->system_id, server->system_id);
}

void check_mining_host(const Settings *settings, const ServerState *server, Findings *findings)
{
    Link *link = NULL;
    Inventory inventory = {0};
    Error error = {0};
    if (settings_connect(settings, &link, &error) && peer_ask(link, &inventory, &error)) {
        findings_add(findings, FINDING_OK, "mining host", NULL, "\"%s\" is the known host, and its receiver answers",
                     settings->mining.host);
        check_home(&inventory, server, findings);
    } else {
        findings_add_error(findings, "mining host", &error);
    }
    inventory_free(&inventory);
    link_close(link);
    const Memo memo = memo_load(settings->state_dir);
    if (memo.problem.kind != 0 && strcmp(memo.state, "connecting") != 0 && memo_is_locked(settings->state_dir))
        findings_add_error(findings, "agent", &memo.problem);
}
