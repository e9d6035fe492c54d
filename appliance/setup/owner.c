#include "appliance/setup/owner.h"

#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static uid_t nearest_owner(const char *home)
{
    struct stat status;
    Path path = path_format("%s", home);
    while (stat(path.text, &status) != 0) {
        if (strcmp(path.text, "/") == 0)
            return 0;
        path = path_parent(path.text);
    }
    return status.st_uid;
}

bool owner_find(const char *home, Owner *owner, Error *error)
{
    const uid_t user = geteuid() == 0 ? nearest_owner(home) : geteuid();
    const struct passwd *entry = getpwuid(user);
    if (!entry || user == 0) {
        error_set(error, ERROR_CONFIG, NULL, "the home \"%s\" needs a user of its own, which the shipper logs in as",
                  home);
        return error_hint(error, "Make the folder for one first: install -d -m 700 -o placer %s", home);
    }
    *owner = (Owner){.folder = path_format("%s", entry->pw_dir), .user = entry->pw_uid, .group = entry->pw_gid};
    snprintf(owner->name, sizeof owner->name, "%s", entry->pw_name);
    return true;
}

bool owner_assume(const Owner *owner, Error *error)
{
    return getuid() != 0 || (setegid(owner->group) == 0 && seteuid(owner->user) == 0) ||
           error_system(error, "could not act as user \"%s\"", owner->name);
}

bool owner_leave(Error *error)
{
    return (seteuid(getuid()) == 0 && setegid(getgid()) == 0) || error_system(error, "could not act as root again");
}
