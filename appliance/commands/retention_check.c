#include "appliance/context.h"
#include "common/base/text.h"
#include "common/wire/inventory.h"
#include "miner/receive/log_store.h"
#include "miner/retention/positions.h"

#include <stdio.h>

typedef struct {
    RetentionPositions positions;
    const RetentionLimit *limit;
    History history;
    bool before; /* the question is about the segments before the one named */
    bool needed;
} Question;

static bool read_policy(const Arguments *arguments, RetentionPolicy *policy, Error *error)
{
    const char *name = arguments_value(arguments, "policy");
    for (*policy = 0; *policy < POLICY_COUNT; ++*policy) {
        if (text_equal(name ? name : POLICY_NAMES[POLICY_MINED], POLICY_NAMES[*policy]))
            return true;
    }
    return error_set(error, ERROR_CONFIG, "Use shipped, mined or applied.", "\"%s\" is not a policy", name);
}

static bool answer(Question *question, const char *word, Error *error)
{
    const char *slash = strrchr(word, '/'), *name = slash ? slash + 1 : word;
    const uint32_t size = question->positions.segment_size;
    SegmentId id = {0};
    if (!segment_name_leads(name) || (size != 0 && !segment_name_parse(name, size, &id.timeline, &id.start)))
        return error_set(error, ERROR_CONFIG, "A log's name has 24 hexadecimal digits: 000000010000000000000003.",
                         "\"%s\" is not the name of a log of this cluster", word);
    const char *subject = question->before ? "the logs before " : "";
    const bool held =
        question->limit->scn == 0 || (question->before ? id.start : id.start + size) > question->limit->scn;
    const bool related = history_span(&question->history, id.timeline) != NULL;
    if (held)
        printf("%s%.24s: held by %s\n", subject, name, question->limit->reason);
    else if (!related)
        printf("%s%.24s: held, since timeline %u is no part of the history that capture follows\n", subject, name,
               id.timeline);
    else
        printf("%s%.24s: not needed\n", subject, name);
    question->needed = question->needed || held || !related;
    return true;
}

static bool ask(const char *home, const Arguments *arguments, Question *question, Error *error)
{
    const char *before = arguments_value(arguments, "before");
    RetentionPolicy policy;
    if ((before != NULL) == (arguments_operand_count(arguments) > 0))
        return error_set(error, ERROR_CONFIG, "Name the logs, or give --before SEGMENT.",
                         "retention check needs one of the two: logs, or --before");
    if (!read_policy(arguments, &policy, error) || !retention_positions(home, &question->positions, error))
        return false;
    question->limit = &question->positions.limits[policy];
    question->before = before != NULL;
    bool done = question->limit->scn == 0 ||
                history_load(log_store_folder(home).text, question->positions.timeline, &question->history, error);
    for (size_t at = 0; done && at < arguments_operand_count(arguments); at++)
        done = answer(question, arguments_operand(arguments, at), error);
    return done && (!before || answer(question, before, error));
}

static int check(const Home *home, const Arguments *arguments, Error *error)
{
    Question question = {0};
    const bool answered = ask(home->path.text, arguments, &question, error);
    history_free(&question.history);
    if (!answered)
        return command_fail(error);
    return question.needed ? EXIT_FAILED : EXIT_DONE;
}

static int run(const Arguments *arguments, Error *error)
{
    return home_run(arguments, check, error);
}

static const Command CHECK = {
    .name = "retention check",
    .operands = "SEGMENT... | --before SEGMENT",
    .max_operands = SIZE_MAX,
    .summary = "say whether the source may delete these logs",
    .description = "Exits 0 if this home needs none of them, and 1 if it does, saying why.",
    .example = "placer retention check 000000010000000000000003",
    .options =
        (const Option[]){{.name = "before", .value = "SEGMENT", .help = "ask about every log before this one"},
                         {.name = "policy", .value = "POLICY", .help = "shipped, mined (the default) or applied"},
                         {0}},
    .run = run,
};
REGISTER_COMMAND(CHECK);
