#include "appliance/setup/template.h"

#include "common/base/embed.h"
#include "common/home/home.h"
#include "common/io/folder.h"

EMBED_TEXT(CONFIG_TEMPLATE, "appliance/setup/placer.conf");

/* A mistyped -D must not turn somebody's folder into a private home. */
static bool check_unused(const char *home, Error *error)
{
    if (!path_exists(home) || path_exists(path_format("%s/home.json", home).text))
        return true;
    NameList names;
    if (!folder_list(home, &names, error))
        return false;
    bool unused = true;
    for (size_t at = 0; unused && at < names.count; at++) {
        const char *name = names.names[at];
        if (name[0] != '.' && strcmp(name, "lost+found") != 0 && !home_has_part(name))
            unused = error_set(error, ERROR_CONFIG, "Name a new or empty folder with -D.",
                               "\"%s\" is not a home, and already holds \"%s\"", home, name);
    }
    name_list_free(&names);
    return unused;
}

bool template_create_home(const char *home, Error *error)
{
    const Path config = path_format("%s/placer.conf", home);
    return check_unused(home, error) && home_create(home, error) && home_check(home, NULL, error) &&
           (path_exists(config.text) ||
            file_replace(config.text, CONFIG_TEMPLATE, strlen(CONFIG_TEMPLATE), true, error));
}
