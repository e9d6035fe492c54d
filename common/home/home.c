#include "common/home/home.h"

#include "common/base/remedies.h"
#include "common/io/folder.h"
#include "common/json/document.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const FOLDERS[] = {"logs",  "builds",    "dictionary", "spill",
                                      "queue", "consumers", "reports",    "locks"};

static Path identity_path(const char *home)
{
    return path_format("%s/home.json", home);
}

static Path lock_path(const char *home, const char *name)
{
    return path_format("%s/locks/%s", home, name);
}

static bool write_identity(const char *home, Error *error)
{
    uint64_t random[2];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return error_system(error, "could not get random bytes");
    HomeId id;
    snprintf(id.text, sizeof id.text, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    json_t *identity = json_object();
    tree_set_text(identity, "id", id.text);
    const bool saved = document_save(identity_path(home).text, HOME_FORMAT_VERSION, identity, true, error);
    json_decref(identity);
    return saved;
}

/* Files that another user made there, root above all, would lock the owner out. */
static bool check_owner(const char *home, Error *error)
{
    struct stat status;
    if (stat(home, &status) != 0)
        return errno == ENOENT || error_system(error, "could not open the home \"%s\"", home);
    if (status.st_uid == geteuid())
        return true;
    const struct passwd *owner = getpwuid(status.st_uid);
    error_set(error, ERROR_CONFIG, NULL, "the home \"%s\" belongs to another user", home);
    return error_hint(error, "Run placer as that user: sudo -u %s placer ...", owner ? owner->pw_name : "OWNER");
}

bool home_provide_folders(const char *home, Error *error)
{
    for (size_t at = 0; at < LENGTH_OF(FOLDERS); at++) {
        const Path folder = path_format("%s/%s", home, FOLDERS[at]);
        if (!path_exists(folder.text) && !folder_create(folder.text, error))
            return false;
    }
    return true;
}

bool home_create(const char *home, Error *error)
{
    if (!check_owner(home, error) || !folder_create(home, error))
        return false;
    if (chmod(home, S_IRWXU) != 0)
        return error_system(error, "could not make \"%s\" private", home);
    return home_provide_folders(home, error) && (path_exists(identity_path(home).text) || write_identity(home, error));
}

bool home_has_part(const char *name)
{
    for (size_t at = 0; at < LENGTH_OF(FOLDERS); at++) {
        if (strcmp(name, FOLDERS[at]) == 0)
            return true;
    }
    return strcmp(name, "placer.conf") == 0 || strncmp(name, "home.json", strlen("home.json")) == 0;
}

/* A restore that was cut short has no home.json either, and is simply run again. */
static bool has_been_used(const char *home)
{
    return path_exists(path_format("%s/source.json", home).text) &&
           !path_exists(path_format("%s/restore.draft", home).text);
}

bool home_check(const char *home, HomeId *id, Error *error)
{
    json_t *identity;
    if (!check_owner(home, error))
        return false;
    if (!document_load(identity_path(home).text, HOME_FORMAT_VERSION, &identity, error))
        return error->kind == ERROR_CORRUPT && error_hint(error, RESTORE_HINT);
    if (!identity && has_been_used(home))
        return error_set(error, ERROR_CORRUPT, RESTORE_HINT, "\"%s\" is missing", identity_path(home).text);
    if (!identity)
        return error_set(error, ERROR_CONFIG, "Create it with \"placer init\", or name another with -D or PLACER_HOME.",
                         "\"%s\" is not a placer home", home);
    if (id)
        snprintf(id->text, sizeof id->text, "%s", tree_text_or_empty(identity, "id"));
    json_decref(identity);
    return true;
}

bool home_lock(const char *home, const char *name, int64_t wait_ms, File *lock, Error *error)
{
    return file_lock(lock, lock_path(home, name).text, wait_ms, error);
}

bool home_is_locked(const char *home, const char *name)
{
    return file_is_locked(lock_path(home, name).text);
}
