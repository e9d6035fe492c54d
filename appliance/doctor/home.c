#include "appliance/doctor/home.h"

#include "appliance/status/problems.h"
#include "common/base/text.h"

#include <linux/magic.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    MAX_KEYS_FILE_SIZE = 16 * 1024 * 1024
};

static void examine_folder(const char *home, Findings *findings)
{
    struct stat status;
    struct statfs system;
    if (stat(home, &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)))
        findings_add(findings, FINDING_FAILURE, "home", path_format("chmod 700 '%s'", home).text,
                     "other users can look into \"%s\", which holds the source's data", home);
    else
        findings_add(findings, FINDING_OK, "home", NULL, "\"%s\" is private, and its settings are valid", home);
    if (statfs(home, &system) == 0 && system.f_type == NFS_SUPER_MAGIC)
        findings_add(findings, FINDING_FAILURE, "home",
                     "Move it to a local disk with \"placer backup\" and \"restore\".",
                     "it is on NFS, where the dictionary's locks and memory map are not safe");
}

/* sshd may keep its keys elsewhere, so a missing line is a fault only while nothing has ever arrived. */
static void examine_keys(const char *home, bool heard, Findings *findings)
{
    const struct passwd *user = getpwuid(geteuid());
    const Path path = path_format("%s/.ssh/authorized_keys", user ? user->pw_dir : "");
    const Path wanted =
        path_format("In %s, write: restrict,command=\"placer receive -D %s\" ssh-ed25519 KEY", path.text, home);
    Buffer keys = {0};
    Error missing;
    size_t found = 0;
    size_t open = 0;
    if (file_load(path.text, MAX_KEYS_FILE_SIZE, &keys, &missing)) {
        char *text = buffer_release(&keys);
        char *rest = text;
        for (const char *line; (line = strsep(&rest, "\n"));) {
            const bool ours = line[0] != '#' && strstr(line, " receive") && strstr(line, "command=");
            found += ours;
            open += ours && !strstr(line, "restrict");
        }
        free(text);
    }
    buffer_free(&keys);
    if (open > 0)
        findings_add(findings, FINDING_WARNING, "key", wanted.text, "a shipping key may also forward ports");
    else if (found > 0)
        findings_add(findings, FINDING_OK, "key", NULL, "the shipping key can only ship");
    else if (!heard)
        findings_add(findings, FINDING_WARNING, "key", wanted.text, "no key is set to run \"placer receive\"");
}

static void examine_arrivals(const json_t *status, bool heard, Findings *findings)
{
    if (tree_text(status, "system_id"))
        findings_add(findings, FINDING_OK, "source", NULL, "this home serves cluster %s",
                     tree_text(status, "system_id"));
    else
        findings_add(findings, FINDING_FAILURE, "source",
                     "On the production host, run \"placer-ship doctor\" and then \"placer-ship build\".",
                     heard ? "no dictionary build has arrived" : "no shipper has reached this home yet");
}

static void examine_disk(const json_t *status, Findings *findings)
{
    const json_t *disk = json_object_get(status, "disk");
    const int64_t free_bytes = tree_int(disk, "free_bytes");
    const int64_t least = tree_int(disk, "min_free_bytes");
    if (free_bytes >= least)
        findings_add(findings, free_bytes / 2 < least ? FINDING_WARNING : FINDING_OK, "disk",
                     free_bytes / 2 < least ? "Add space, or see \"placer retention show\"." : NULL,
                     "%s is free, and receiving waits below %s", size_text((uint64_t)free_bytes).text,
                     size_text((uint64_t)least).text);
}

static void add_problems(const json_t *status, Findings *findings)
{
    size_t at;
    const json_t *problem;
    json_array_foreach(json_object_get(status, "problems"), at, problem) {
        /* doctor is also run before the first start. */
        const bool fails =
            problem_severity(problem) == HEALTH_CRITICAL && !text_equal(tree_text(problem, "kind"), "not_running");
        /* Each consumer's own examination finds these afresh. */
        if ((problem_severity(problem) == HEALTH_OK && text_equal(tree_text(problem, "kind"), "warning")) ||
            (text_equal(tree_text(problem, "kind"), "unmatched") &&
             text_starts_with(tree_text_or_empty(problem, "subject"), "apply ")))
            continue;
        findings_add(findings, fails ? FINDING_FAILURE : FINDING_WARNING, tree_text(problem, "subject"),
                     tree_text(problem, "hint"), "%s", tree_text(problem, "message"));
    }
}

void doctor_examine_home(const Home *home, Findings *findings)
{
    const LagLimits limits = status_lag_limits(home->config);
    json_t *status = status_collect(home->path.text, home->config, &limits);
    const bool heard = tree_text(json_object_get(status, "receive"), "updated") || tree_text(status, "system_id");
    examine_folder(home->path.text, findings);
    examine_disk(status, findings);
    examine_keys(home->path.text, heard, findings);
    examine_arrivals(status, heard, findings);
    add_problems(status, findings);
    json_decref(status);
}
