/* Heap tuples, and where each column lies in one. Everything here borrows the caller's bytes, at any alignment. */
#pragma once

#include "dict/types/type.h"

enum {
    TUPLE_HEADER_SIZE = 23,       /* on a page, up to the null bitmap */
    TUPLE_RECORD_HEADER_SIZE = 5, /* in a record: infomask2, infomask and t_hoff */
};

typedef struct {
    size_t count;           /* columns stored; a table that has gained columns since has more */
    const uint8_t *present; /* the null bitmap; NULL if no column is null */
    const uint8_t *data;    /* from t_hoff on */
    size_t size;
} Tuple;

/* A tuple as it is in a record: the five-byte header, then the tuple from its byte 23. That is also each tuple of a
 * multi-insert, after its length. */
MUST_CHECK bool tuple_from_record(const uint8_t *bytes, size_t size, Tuple *tuple, Error *error);

/* Finds the first `count` columns; the tuple may have more. Null ones, and those that the tuple lacks, are zeroed. */
MUST_CHECK bool tuple_deform(const Tuple *tuple, const Attribute *attributes, size_t count, Datum *datums,
                             Error *error);
