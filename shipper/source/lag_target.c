#include "shipper/source/lag_target.h"

bool lag_target_is_due(LagTarget *target, const ServerState *state, uint32_t segment_size, int64_t target_ms,
                       int64_t pause_ms)
{
    const int64_t now = clock_ms();
    const Scn segment = segment_start(state->end, segment_size);
    if (segment != target->segment)
        target->holding_since = 0;
    /* At the first look it cannot be told what the log holds. */
    if (state->snapshot_hash != target->snapshot_hash && target->holding_since == 0)
        target->holding_since = target->seen_at != 0 ? target->seen_at : now;
    target->segment = segment;
    target->snapshot_hash = state->snapshot_hash;
    target->seen_at = now;
    return target->holding_since != 0 && now + pause_ms - target->holding_since >= target_ms;
}

void lag_target_reset(LagTarget *target)
{
    target->holding_since = 0;
}
