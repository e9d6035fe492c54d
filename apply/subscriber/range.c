#include "apply/subscriber/range.h"

#include "common/base/log.h"
#include "common/queue/damage.h"
#include "common/queue/search.h"

#include <strings.h>

bool range_parse_bound(const char *option, const char *text, Scn *scn, Timestamp *time, Error *error)
{
    *scn = 0;
    *time = 0;
    if (scn_parse(text, scn))
        return true;
    if (!timestamp_parse(text, time, error))
        return error_prefix(error, "%s needs an SCN, such as 0/16B3748, or a time", option);
    log_info("%s is %s", option, timestamp_text(*time).text);
    return true;
}

bool range_find_start(const char *home, const char *text, Scn *after, Error *error)
{
    Scn scn = 0;
    Timestamp time = 0;
    if (strcasecmp(text, "oldest") == 0)
        return queue_find_sound_start(home, after, error);
    if (!range_parse_bound("--from", text, &scn, &time, error))
        return false;
    *after = scn > 0 ? scn - 1 : 0;
    return !time || queue_find_time(home, time, after, error);
}
