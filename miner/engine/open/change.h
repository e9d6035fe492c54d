/* What an open transaction keeps of one record. Tuples stay raw, since only the commit decides what they mean. */
#pragma once

#include "miner/wal/record.h"

/* These numbers are stored. */
typedef enum {
    CHANGE_INSERT = 1,   /* first: the tuple */
    CHANGE_MULTI_INSERT, /* first: `count` tuples */
    CHANGE_UPDATE,       /* first: the new tuple; second: the old one, if it was logged */
    CHANGE_DELETE,       /* second: the old tuple, if it was logged */
    CHANGE_TOAST,        /* first: a chunk of a large value */
    CHANGE_SPECULATION,  /* first: a tuple that counts only once it is confirmed */
    CHANGE_CONFIRM,
    CHANGE_CANCEL,
    CHANGE_TRUNCATE, /* first: the tables' OIDs */
    CHANGE_MESSAGE,  /* first: the prefix; second: the content */
    CHANGE_CATALOG,  /* first: bytes for dictionary_apply() */
} ChangeKind;

/* Stored as it is, before the two parts. */
typedef struct {
    Scn scn;
    uint32_t xid; /* the record's own, which may be a subtransaction's */
    uint32_t tablespace;
    uint32_t file;
    uint32_t first_size;
    uint32_t second_size;
    uint16_t count;
    uint8_t kind;
    uint8_t flags; /* a heap record's own; of a truncate, TRUNCATE_CASCADE and TRUNCATE_RESTART_IDENTITY */
} ChangeHeader;

_Static_assert(sizeof(ChangeHeader) == 32, "a stored header has no padding");

typedef struct {
    ChangeHeader header;
    WalBytes first;
    WalBytes second;
} Change;

static inline size_t change_size(const ChangeHeader *header)
{
    return sizeof *header + (size_t)header->first_size + header->second_size;
}
