#include "apply/postgres/writers/stop.h"

#include "apply/postgres/books/rules.h"

bool stop_unless_accepted(Sharing *sharing, Stop stop, Error *error)
{
    const char *name = sharing->settings->name;
    Error reason;
    error_set(&reason, ERROR_FAILED, NULL, "table \"%s\".\"%s\" %s on the source at %s, but %s",
              tree_text_or_empty(stop.table, "schema"), tree_text_or_empty(stop.table, "name"), stop.event,
              scn_text(sharing->commit_scn).text, stop.other);
    if (stop.in_loop)
        error_hint(&reason,
                   "Pause the target's writes to it, and let them reach the source. Then run \"placer accept %s\", let "
                   "apply catch up, and run \"placer compare %s --converge --yes\", which brings them back.",
                   name, name);
    else
        error_hint(&reason, "%s\"placer accept %s\" goes on, and %s.", stop.first, name, stop.accepted);
    const Binding binding = apply_binding(sharing->settings);
    sharing->has_stopped = !binding_check_stop(&binding, sharing->commit_scn, &reason, error);
    return !sharing->has_stopped;
}

bool stop_carrier(Sharing *sharing, Carrier *carrier, Stop stop)
{
    carrier->failed = carrier->failed || !stop_unless_accepted(sharing, stop, carrier->error);
    return !carrier->failed;
}

bool stop_is_accepted(const Sharing *sharing, Carrier *carrier)
{
    const Binding binding = apply_binding(sharing->settings);
    bool is_accepted = false;
    carrier->failed =
        carrier->failed || !binding_is_accepted(&binding, sharing->commit_scn, &is_accepted, carrier->error);
    return is_accepted;
}
