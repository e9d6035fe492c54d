#include "common/base/scn.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char HEX_DIGITS[] = "0123456789ABCDEFabcdef";

static char *put_hex(char *out, uint32_t value)
{
    const int digits = value ? (35 - __builtin_clz(value)) / 4 : 1;
    for (int at = digits - 1; at >= 0; at--, value >>= 4)
        out[at] = HEX_DIGITS[value & 15];
    return out + digits;
}

/* Without printf, since JSON output needs one for every change. */
char *scn_put(char *out, Scn scn)
{
    out = put_hex(out, (uint32_t)(scn >> 32));
    *out++ = '/';
    return put_hex(out, (uint32_t)scn);
}

ScnText scn_text(Scn scn)
{
    ScnText result;
    *scn_put(result.text, scn) = '\0';
    return result;
}

bool scn_parse(const char *text, Scn *scn)
{
    const size_t high = strspn(text, HEX_DIGITS);
    if (high < 1 || high > 8 || text[high] != '/')
        return false;
    const char *rest = text + high + 1;
    const size_t low = strspn(rest, HEX_DIGITS);
    if (low < 1 || low > 8 || rest[low] != '\0')
        return false;
    *scn = strtoull(text, NULL, 16) << 32 | strtoull(rest, NULL, 16);
    return true;
}

SegmentName segment_name(uint32_t timeline, Scn scn, uint32_t segment_size)
{
    SegmentName name;
    snprintf(name.text, sizeof name.text, "%08" PRIX32 "%08" PRIX32 "%08" PRIX32, timeline, (uint32_t)(scn >> 32),
             (uint32_t)scn / segment_size);
    return name;
}

bool segment_name_leads(const char *text)
{
    return strspn(text, "0123456789ABCDEF") == 24;
}

static uint32_t name_field(const char *text)
{
    char digits[9] = {0};
    memcpy(digits, text, 8);
    return (uint32_t)strtoul(digits, NULL, 16);
}

bool segment_name_parse(const char *text, uint32_t segment_size, uint32_t *timeline, Scn *start)
{
    if (!segment_name_leads(text) || segment_size == 0)
        return false;
    const uint64_t offset = (uint64_t)name_field(text + 16) * segment_size;
    *timeline = name_field(text);
    *start = (Scn)name_field(text + 8) << 32 | offset;
    return offset <= UINT32_MAX && *timeline != 0;
}
