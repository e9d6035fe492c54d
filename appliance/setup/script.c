#include "appliance/setup/script.h"

#include "common/base/embed.h"
#include "common/io/file.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

EMBED_TEXT(MINING_STEPS, "appliance/setup/steps.sh");
EMBED_TEXT(PRODUCTION_STEPS, "appliance/setup/production.sh");

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

void shell_add_word(Buffer *out, const char *word)
{
    if (*word && !word[strspn(word, LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./@:")]) {
        buffer_add_text(out, word);
        return;
    }
    buffer_add_char(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_add_text(out, "'\\'");
        buffer_add_char(out, *word);
    }
    buffer_add_char(out, '\'');
}

static void add_variables(Buffer *out, const json_t *variables)
{
    const char *name;
    const json_t *value;
    json_object_foreach((json_t *)variables, name, value) {
        /* Root may run a plan that the home's user stored, which must not reach PATH or the like. */
        if (!json_is_string(value) || !*name || name[strspn(name, LOWER_CASE "_")])
            continue;
        buffer_format(out, "%s=", name);
        shell_add_word(out, json_string_value(value));
        buffer_add_char(out, '\n');
    }
}

/* Without the line that is there for the linter. */
static const char *body_of(const char *steps)
{
    return strchr(steps, '\n');
}

void script_render(Buffer *out, const json_t *plan, const json_t *now)
{
    Buffer production = {0};
    add_variables(&production, json_object_get(plan, "production"));
    buffer_add_text(&production, body_of(PRODUCTION_STEPS));
    /* No line of the text may equal the word that ends it. */
    Buffer end = {0};
    buffer_add_text(&end, "END_OF_PRODUCTION");
    while (strstr(buffer_text(&production), buffer_text(&end)))
        buffer_add_char(&end, '_');

    buffer_add_text(out, "#!/bin/sh\n");
    add_variables(out, json_object_get(plan, "mining"));
    add_variables(out, now);
    buffer_add_text(out, body_of(MINING_STEPS));
    buffer_format(out, "\nproduction_steps() {\n    cat <<'%s'\n%s%s\n}\n\n%s\n", buffer_text(&end),
                  buffer_text(&production), buffer_text(&end), tree_text(now, "action"));
    buffer_free(&production);
    buffer_free(&end);
}

bool script_execute(const Buffer *script, Error *error)
{
    /* A nameless file leaves stdin to ssh and sudo, which may ask for a password. */
    const int descriptor = memfd_create("placer-setup", 0);
    if (descriptor < 0)
        return error_system(error, "could not store the set-up script");
    if (!descriptor_write(descriptor, "the set-up script", script->data, script->size, error))
        return false;
    signal(SIGPIPE, SIG_DFL);
    execl("/bin/sh", "sh", path_format("/dev/fd/%d", descriptor).text, (char *)NULL);
    return error_system(error, "could not run /bin/sh");
}
