/* The remaining records that matter: what the server says of itself, its files, sequences and logical messages. */
#pragma once

#include "common/base/clock.h"
#include "miner/wal/record.h"

typedef enum {
    WAL_EVENT_NONE,
    WAL_EVENT_CHECKPOINT,
    WAL_EVENT_PROMOTION,
    WAL_EVENT_BACKUP_END,
    WAL_EVENT_SETTINGS,
    WAL_EVENT_RUNNING,
    WAL_EVENT_FILE_CREATED, /* a main fork */
    WAL_EVENT_FILE_MAP,     /* a new pg_filenode.map */
    WAL_EVENT_SEQUENCE,
    WAL_EVENT_MESSAGE,
} WalEventKind;

typedef struct {
    WalEventKind kind;
    union {
        struct {
            uint32_t timeline;
            uint64_t next_xid;
            Timestamp time;
            bool shutdown;
        } checkpoint;
        uint32_t promoted_timeline;
        Scn backup_start;
        bool level_is_logical;
        struct {
            uint32_t next_xid;
            uint32_t oldest_xid; /* prepared transactions count */
        } running;
        WalLocator created;
        struct {
            uint32_t database;
            WalBytes contents;
        } map;
        struct {
            WalLocator locator;
            int64_t last_value;
            bool is_called;
        } sequence;
        struct {
            uint32_t database;
            bool transactional;
            WalBytes prefix; /* with its NUL */
            WalBytes content;
        } message;
    };
} WalEvent;

MUST_CHECK bool wal_event_decode(const WalRecord *record, WalEvent *event, Error *error);
