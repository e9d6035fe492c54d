/* cmocka, with assertions for calls that take an Error. */
#pragma once

#include "common/base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* The call passes `&error`, which these two declare. */
#define assert_succeeds(call) \
    do { \
        Error error = {0}; \
        if (!(call)) \
            fail_msg("%s", error.message); \
    } while (0)

#define assert_refused(call, wanted_kind, part) \
    do { \
        Error error = {0}; \
        assert_false(call); \
        assert_contains(error.message, part); \
        assert_int_equal(error.kind, wanted_kind); \
    } while (0)

#define assert_contains(text, part) \
    do { \
        if (!strstr(text, part)) \
            fail_msg("\"%s\" lacks \"%s\"", text, part); \
    } while (0)
