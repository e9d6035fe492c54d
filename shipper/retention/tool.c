#include "shipper/retention/tool.h"

#include "common/base/signals.h"
#include "common/io/child.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    EXIT_NOT_FOUND = 127
};

/* A warning may come before it, since stderr is mixed in. NULL if there is none. */
static json_t *find_json(const char *output)
{
    json_t *found = NULL;
    for (const char *line = output; line && !found; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (*line == '{' || *line == '[')
            found = json_loads(line, JSON_DISABLE_EOF_CHECK, NULL);
    }
    return found;
}

static bool explain_failure(const char *program, int code, const char *output, Error *error)
{
    if (code == EXIT_NOT_FOUND)
        return error_set(error, ERROR_FAILED, "Run this where the backups are kept, with the tool in PATH.",
                         "could not run \"%s\"", program);
    json_t *report = find_json(output);
    const char *said = json_string_value(json_array_get(json_object_get(report, "_ERROR"), 0));
    if (!said)
        said = strstr(output, "ERROR: ") ? strstr(output, "ERROR: ") + strlen("ERROR: ") : output;
    error_set(error, ERROR_FAILED, NULL, "\"%s\" failed: %.*s", program, (int)strcspn(said, "\n"), said);
    json_decref(report);
    return false;
}

bool tool_run(const NameList *tool, const char *const *more, int64_t timeout_ms, Buffer *output, Error *error)
{
    if (stop_requested())
        return error_set(error, ERROR_FAILED, NULL, "interrupted");
    size_t count = 0;
    while (more[count])
        count++;
    const char **words = memory_zeroed(tool->count + count + 1, sizeof *words);
    for (size_t at = 0; at < tool->count + count; at++)
        words[at] = at < tool->count ? tool->names[at] : more[at - tool->count];
    int code = 0;
    buffer_clear(output);
    const bool ran = child_run(words, timeout_ms, output, &code, error);
    free(words);
    return ran && (code == 0 || explain_failure(tool->names[0], code, buffer_text(output), error));
}

bool tool_ask(const NameList *tool, const char *const *more, json_t **answer, Error *error)
{
    Buffer output = {0};
    const bool ran = tool_run(tool, more, 0, &output, error);
    *answer = ran ? find_json(buffer_text(&output)) : NULL;
    buffer_free(&output);
    return ran && (*answer || error_set(error, ERROR_FAILED, NULL, "cannot read the answer of \"%s %s\"",
                                        tool->names[0], more[0]));
}

int expiry_open(Expiry *expiry, const Settings *settings, const Arguments *arguments, Error *error)
{
    *expiry = (Expiry){.arguments = arguments};
    if (!arguments_number(arguments, "backups", &expiry->backups, error) ||
        !retention_choose(&expiry->retention, arguments, error))
        return EXIT_USAGE;
    const char *name = arguments_operand(arguments, 0);
    if (expiry->backups == 0 && arguments_value(arguments, "backups"))
        return command_result(error_set(error, ERROR_CONFIG, NULL, "--backups must be at least 1"), error);
    if (name[0] == '\0' || name[0] == '-')
        return command_result(error_set(error, ERROR_CONFIG, NULL, "\"%s\" is not a name", name), error);
    signals_install(); /* so that the tool is not killed in the middle of a deletion */
    return retention_ask(&expiry->retention, settings, error) ? EXIT_DONE : EXIT_CANNOT_TELL;
}

void expiry_close(Expiry *expiry)
{
    retention_close(&expiry->retention);
    name_list_free(&expiry->tool);
}

bool expiry_check_cluster(const Expiry *expiry, uint64_t system_id, Error *error)
{
    const uint64_t own = expiry->retention.inventory.system_id;
    return own == 0 || own == system_id ||
           error_set(error, ERROR_CONFIG, "Give --config the ship.conf that leads to that cluster's home.",
                     "the backups of \"%s\" are of system %" PRIu64 ", and the home captures system %" PRIu64,
                     arguments_operand(expiry->arguments, 0), system_id, own);
}

bool expiry_releases_before(const Expiry *expiry, const char *name, Error *reason)
{
    if (retention_releases_before(&expiry->retention, name, NULL, reason))
        return true;
    if (!reason->hint[0])
        error_hint(reason, "Run this again later. `placer retention show` on the mining host says more.");
    return false;
}

int expiry_cannot_tell(const Error *error)
{
    return error->kind == ERROR_CONFIG ? EXIT_USAGE : EXIT_CANNOT_TELL;
}
