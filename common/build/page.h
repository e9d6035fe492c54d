/* The heap pages of a catalog. One that was copied from a running server may be torn, so nothing here is trusted. */
#pragma once

#include "common/base/error.h"

#include <stddef.h>
#include <stdint.h>

enum {
    PAGE_BYTES = 8192,
    PAGE_TUPLE_HEADER_SIZE = 23,
    /* Of a row of pg_authid, only the OID and the name are ever sent or stored. */
    ROLE_PUBLIC_SIZE = 68,
};

typedef struct {
    size_t start;
    size_t size; /* 0 for an item that has no tuple; else at least a header's */
} PageItem;

/* 0 for a new page or an index's, and -1 for a malformed one. */
int page_item_count(const uint8_t *page);
/* Offsets count from 1. False if the item is malformed. */
MUST_CHECK bool page_item(const uint8_t *page, int offset, PageItem *item);

/* Zeroes all but the public part of each row in pages of pg_authid, the leftovers of old rows too. */
void pages_hide_passwords(uint8_t *pages, size_t size);
