/* A constant must mean the same in every session of the source, whatever its TimeZone and IntervalStyle. */
#include "common/base/text.h"
#include "common/rules/condition/binder.h"
#include "common/rules/condition/datetime.h"

enum {
    MAX_NAME_SIZE = 63
};

static bool check_zone(const Binder *binder, const Operand *operand)
{
    if (datetime_names_zone(operand->kind, operand->text))
        return true;
    const bool has_clock = strchr(operand->text, ':') != NULL;
    error_set(binder->error, ERROR_CONFIG, NULL, "'%s' names no time zone, so it means what a session's TimeZone says",
              operand->text);
    if (operand->kind == SCALAR_TIMETZ)
        return error_hint(binder->error, "Name the zone's offset, as in '%s+00'.", operand->text);
    if (text_ends_with(operand->text, "BC") || text_ends_with(operand->text, "bc"))
        return error_hint(binder->error, "Name the zone, as in '0044-03-15 00:00 UTC BC'.");
    return error_hint(binder->error, "Name the zone, as in '%s%s UTC' or '%s%s Europe/Paris'.", operand->text,
                      has_clock ? "" : " 00:00", operand->text, has_clock ? "" : " 00:00");
}

/* The log does not hold lc_monetary, so only those who read the source itself have "monetary". */
static bool check_money(const Binder *binder, const Operand *operand)
{
    static const char *const WITH_CENTS[] = {"C.", "en_US", "en_GB", "en_CA", "en_AU", "en_NZ", "en_IE", "en_IN"};
    const char *locale = tree_text(binder->catalog, "monetary");
    bool reads_cents = !locale || text_equal(locale, "C") || text_equal(locale, "POSIX");
    for (size_t i = 0; !reads_cents && i < LENGTH_OF(WITH_CENTS); i++)
        reads_cents = text_starts_with(locale, WITH_CENTS[i]);
    return reads_cents || operand->constant.order == 0 || strchr(operand->text, '$') ||
           error_set(binder->error, ERROR_CONFIG,
                     "Write the amount as placer prints it, in hundredths of its smallest unit: '$12.34' for 1234.",
                     "the source reads money such as '%s' by locale \"%s\"", operand->text, locale);
}

static bool check_meaning(const Binder *binder, const Operand *operand)
{
    switch (operand->kind) {
    case SCALAR_TIMESTAMPTZ:
    case SCALAR_TIMETZ:
        return check_zone(binder, operand);
    case SCALAR_INTERVAL:
        return !interval_signs_are_ambiguous(operand->text) ||
               error_set(binder->error, ERROR_CONFIG, "Give each part its own sign, as in '-1 day +2 hours'.",
                         "the minus of '%s' reaches as far as a session's IntervalStyle says", operand->text);
    case SCALAR_MONEY:
        return check_money(binder, operand);
    case SCALAR_NAME:
        return strlen(operand->text) <= MAX_NAME_SIZE ||
               error_set(binder->error, ERROR_CONFIG, "Shorten it to 63 bytes, as the source does.",
                         "'%s' is too long for a name", operand->text);
    default:
        return true;
    }
}

bool bind_constant(const Binder *binder, Operand *operand)
{
    if (operand->kind == SCALAR_TIMESTAMPTZ)
        operand->text = datetime_resolve_zone(operand->text, binder->arena);
    if (scalar_read(operand->kind, operand->text, strlen(operand->text), &operand->constant))
        return check_meaning(binder, operand);
    return error_set(binder->error, ERROR_CONFIG,
                     operand->kind >= SCALAR_DATE
                         ? "Write dates and times in ISO form, as in '2026-01-05 14:05:00+01', "
                           "and intervals as in '1 day 2 hours'."
                         : NULL,
                     "'%s' is not a valid %s", operand->text, scalar_sql_type(operand->kind));
}
