#include "apply/format/coverage.h"

#include "common/home/source.h"
#include "common/queue/search.h"

#include <inttypes.h>

static bool find_last_build(const char *home, const RuleSet *rules, Scn *built, Error *error)
{
    json_t *source;
    if (!source_load(home, &source, error))
        return false;
    const char *name;
    const json_t *database;
    json_object_foreach(json_object_get(source, "databases"), name, database) {
        if (rule_set_includes_database(rules, name))
            *built = scn_max(*built, tree_scn(database, "build_scn"));
    }
    json_decref(source);
    return true;
}

bool coverage_check_from(const char *home, const RuleSet *rules, QueueBound from, Error *error)
{
    Scn built = 0;
    Scn after = from.scn;
    if (!from.scn && !from.time)
        return true;
    if (!find_last_build(home, rules, &built, error) || (from.time && !queue_find_time(home, from.time, &after, error)))
        return false;
    return after >= built ||
           error_set(error, ERROR_FAILED,
                     "Use \"placer mine\", with --backup for changes from before the build. To take only what is "
                     "there, give --from oldest.",
                     "the queue may lack the start of the range, as capture began at %s", scn_text(built).text);
}

bool coverage_check_to(const QueueEnd *end, QueueBound to, Error *error)
{
    if (to.time ? end->last_time > to.time : to.scn == 0 || end->through > to.scn)
        return true;
    error_set(error, ERROR_FAILED, NULL, "the queue ends at %s, before --to", scn_text(end->through).text);
    return error_hint(error,
                      "Try again once a later commit has been captured. To take only what is there, leave --to out.");
}

bool coverage_refuse_xid(uint64_t xid, Error *error)
{
    return error_set(error, ERROR_FAILED,
                     "Find the xid with --format summary. Give --from oldest to look further back.",
                     "cannot find transaction %" PRIu64 " among the subscriber's changes in that range", xid);
}
