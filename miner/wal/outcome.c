#include "miner/wal/outcome.h"

enum {
    OPCODE_MASK = 0x70,
    OPCODE_COMMIT = 0x00,
    OPCODE_PREPARE = 0x10,
    OPCODE_ABORT = 0x20,
    OPCODE_COMMIT_PREPARED = 0x30,
    OPCODE_ABORT_PREPARED = 0x40,
    HAS_PARTS = 0x80,

    /* In the order in which the parts are stored. */
    PART_DATABASE = 0x001,
    PART_SUBXIDS = 0x002,
    PART_FILES = 0x004,
    PART_STATISTICS = 0x100,
    PART_INVALIDATIONS = 0x008,
    PART_PREPARED_XID = 0x010,

    LOCATOR_SIZE = 12,
    INVALIDATION_SIZE = 16,
    PREPARE_XID_AT = 8,
    PREPARE_DATABASE_AT = 12,
};

static WalBytes take_list(Cursor *cursor, uint32_t present, uint32_t item_size)
{
    return present ? wal_take(cursor, cursor_u32(cursor), item_size) : (WalBytes){0};
}

/* Ids wrap, so they are compared by their distance from the parent's. */
static bool subxids_rise(const WalOutcome *outcome)
{
    uint32_t last_distance = 0;
    for (size_t at = 0; at < wal_outcome_subxid_count(outcome); at++) {
        const uint32_t distance = wal_outcome_subxid(outcome, at) - outcome->xid;
        if (distance <= last_distance)
            return false;
        last_distance = distance;
    }
    return true;
}

static bool decode_end(const WalRecord *record, WalOutcome *outcome)
{
    Cursor main = wal_cursor(record->main);
    outcome->time = (Timestamp)(cursor_u64(&main) + POSTGRES_EPOCH);
    const uint32_t parts = record->info & HAS_PARTS ? cursor_u32(&main) : 0;
    outcome->has_database = parts & PART_DATABASE;
    if (outcome->has_database) {
        outcome->database = cursor_u32(&main);
        cursor_take(&main, sizeof(uint32_t)); /* its tablespace */
    }
    outcome->subxids = take_list(&main, parts & PART_SUBXIDS, sizeof(uint32_t));
    outcome->dropped_files = take_list(&main, parts & PART_FILES, LOCATOR_SIZE);
    take_list(&main, parts & PART_STATISTICS, record->version->dropped_statistics_size);
    take_list(&main, parts & PART_INVALIDATIONS, INVALIDATION_SIZE);
    outcome->was_prepared = parts & PART_PREPARED_XID;
    outcome->xid = outcome->was_prepared ? cursor_u32(&main) : record->xid;
    return !main.overrun && subxids_rise(outcome);
}

static bool decode_prepare(const WalRecord *record, WalOutcome *outcome)
{
    Cursor main = wal_cursor(record->main);
    const uint8_t *header = cursor_take(&main, record->version->prepare_header_size);
    if (!header)
        return false;
    const WalBytes gid = wal_take(&main, load_u16(header + record->version->prepare_gid_length_at), 1);
    outcome->xid = load_u32(header + PREPARE_XID_AT);
    outcome->has_database = true;
    outcome->database = load_u32(header + PREPARE_DATABASE_AT);
    outcome->gid = (const char *)gid.data;
    return gid.size > 0 && gid.data[gid.size - 1] == '\0';
}

bool wal_outcome_decode(const WalRecord *record, WalOutcome *outcome, Error *error)
{
    *outcome = (WalOutcome){0};
    switch (record->info & OPCODE_MASK) {
    case OPCODE_COMMIT:
    case OPCODE_COMMIT_PREPARED:
        outcome->kind = WAL_OUTCOME_COMMIT;
        break;
    case OPCODE_ABORT:
    case OPCODE_ABORT_PREPARED:
        outcome->kind = WAL_OUTCOME_ABORT;
        break;
    case OPCODE_PREPARE:
        outcome->kind = WAL_OUTCOME_PREPARE;
        return decode_prepare(record, outcome) || wal_record_malformed(record, "two-phase state", error);
    default:
        return true;
    }
    return decode_end(record, outcome) || wal_record_malformed(record, "transaction data", error);
}
