/* The log has 32-bit transaction ids, which wrap. All that can be open at once lie within 2^31 of each other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline bool xid_precedes(uint32_t left, uint32_t right)
{
    return (int32_t)(left - right) < 0;
}

/* Gives an id its epoch, by its distance from one that has it. */
static inline uint64_t xid_widen(uint32_t xid, uint64_t near)
{
    return near + (uint64_t)(int64_t)(int32_t)(xid - (uint32_t)near);
}
