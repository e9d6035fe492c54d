#include "shipper/agent/problems.h"

#include "common/base/log.h"

#include <string.h>

static bool has_problem(const Problems *problems, const Error *problem)
{
    for (size_t i = 0; i < problems->count; i++) {
        if (strcmp(problems->list[i].message, problem->message) == 0)
            return true;
    }
    return false;
}

void problems_add(Problems *problems, const Error *problem)
{
    if (problems->count < LENGTH_OF(problems->list) && !has_problem(problems, problem))
        problems->list[problems->count++] = *problem;
}

void problems_log_changes(const Problems *problems, const Problems *earlier)
{
    for (size_t i = 0; i < problems->count; i++) {
        if (!has_problem(earlier, &problems->list[i]))
            log_error(&problems->list[i]);
    }
    if (problems->count == 0 && earlier->count > 0)
        log_info("nothing stands in the way any more");
}

bool problem_missing_log(const char *name, const Error *cause, Error *problem)
{
    return error_set(problem, ERROR_FAILED,
                     "Put it in the archive, and shipping goes on. If it is gone for good, start again: "
                     "`placer capture drop DATABASE` on the mining host, `placer-ship build` here, and then "
                     "`placer instantiate NAME --reload` for each apply.",
                     "log \"%s\" is missing, and capture cannot pass it%s%s", name, cause ? ": " : "",
                     cause ? cause->message : "");
}
