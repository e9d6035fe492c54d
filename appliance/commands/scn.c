/* SCNs for times and times for SCNs, by the commits in the queue. */
#include "appliance/context.h"
#include "apply/postgres/books/restore_points.h"
#include "apply/subscriber/range.h"
#include "common/base/log.h"
#include "common/json/print.h"
#include "common/queue/head.h"
#include "common/queue/search.h"

#include <stdio.h>

/* As it was asked for: one of the two. */
typedef struct {
    const char *text;
    Scn scn;
    Timestamp time;
} Moment;

static bool refuse_too_early(const Moment *moment, Error *error)
{
    return error_set(error, ERROR_FAILED, "`placer mine --format summary` lists older commits, from the logs.",
                     "the queue holds no commit at or before %s", moment->text);
}

/* The last commit at or before the moment. */
static bool find_commit(const char *home, const Moment *moment, Transaction *commit, Error *error)
{
    QueueHead head;
    Scn start;
    Scn through = moment->scn;
    if (!queue_head_load(home, &head, error) || !queue_find_start(home, &start, error))
        return false;
    if (moment->time && !queue_find_time(home, moment->time + 1, &through, error))
        return error->kind == ERROR_FAILED && refuse_too_early(moment, error);
    if (!queue_find_last(home, start, through, commit, error))
        return false;
    if (commit->commit_scn == 0)
        return refuse_too_early(moment, error);
    if (moment->scn > head.end.through || moment->time > head.end.last_time)
        log_info("this is the newest commit in the queue, which has reached %s", scn_text(head.end.through).text);
    return true;
}

static bool show_commit(const Home *home, const Moment *moment, bool as_json, Error *error)
{
    Transaction commit = {0};
    if (!find_commit(home->path.text, moment, &commit, error))
        return false;
    if (!as_json) {
        puts(moment->time ? scn_text(commit.commit_scn).text : timestamp_text(commit.commit_time).text);
        return true;
    }
    json_t *tree = json_object();
    tree_set_scn(tree, "scn", commit.commit_scn);
    tree_set_time(tree, "time", commit.commit_time);
    tree_set_int(tree, "timeline", commit.timeline);
    tree_set_int(tree, "xid", (uint32_t)commit.xid);
    json_print(tree);
    json_decref(tree);
    return true;
}

static bool find_restore_point(const Home *home, const char *name, const Moment *moment, RestorePoint *point,
                               Error *error)
{
    const Section *section = home_section(home, "apply", name, error);
    Transaction commit = {.commit_scn = moment->scn};
    if (!section || (moment->time && !find_commit(home->path.text, moment, &commit, error)))
        return false;
    ApplySettings settings;
    const bool found = apply_settings_load(home->path.text, section, &settings, error) &&
                       restore_point_find(&settings, commit.commit_scn, point, error);
    apply_settings_free(&settings);
    return found;
}

static bool show_restore_point(const Home *home, const char *name, const Moment *moment, bool as_json, Error *error)
{
    RestorePoint point;
    if (!find_restore_point(home, name, moment, &point, error))
        return false;
    if (!as_json) {
        printf("source: recovery_target_lsn = '%s', recovery_target_inclusive = on\n", scn_text(point.scn).text);
        if (point.target_lsn)
            printf("target: recovery_target_lsn = '%s', recovery_target_inclusive = off\n",
                   scn_text(point.target_lsn).text);
        else
            printf("target: recovery_target_time = '%s'\n", timestamp_text(point.target_time).text);
        return true;
    }
    json_t *tree = json_object();
    tree_set_scn(tree, "scn", point.scn);
    tree_set_time(tree, "time", point.commit_time);
    tree_set_scn(tree, "target_lsn", point.target_lsn);
    tree_set_time(tree, "target_time", point.target_time);
    json_print(tree);
    json_decref(tree);
    return true;
}

static int show_scn(const Home *home, const Arguments *arguments, Error *error)
{
    Moment moment = {.text = arguments_operand(arguments, 0)};
    const char *apply = arguments_value(arguments, "apply");
    const bool as_json = arguments_flag(arguments, "json");
    return command_result(range_parse_bound("the moment", moment.text, &moment.scn, &moment.time, error) &&
                              (apply ? show_restore_point(home, apply, &moment, as_json, error)
                                     : show_commit(home, &moment, as_json, error)),
                          error);
}

static int run_scn(const Arguments *arguments, Error *error)
{
    return home_run(arguments, show_scn, error);
}

static const Option OPTIONS[] = {
    {.name = "apply", .value = "NAME", .help = "give matching recovery targets for the source and this apply's target"},
    OPTION_JSON,
    {0},
};

static const Command SCN = {
    .name = "scn",
    .operands = "TIME|SCN",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "give the SCN of a time, or the time of an SCN",
    .description = "The answer is that of the last commit in the queue at or before the moment. With --apply it is the "
                   "last point up to then at which source and target held the same transactions.",
    .example = "placer scn '2026-01-05 14:05'",
    .options = OPTIONS,
    .run = run_scn,
};
REGISTER_COMMAND(SCN);
