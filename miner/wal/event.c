#include "miner/wal/event.h"

enum {
    XLOG_SHUTDOWN_CHECKPOINT = 0x00,
    XLOG_ONLINE_CHECKPOINT = 0x10,
    XLOG_BACKUP_END = 0x50,
    XLOG_PARAMETER_CHANGE = 0x60,
    XLOG_END_OF_RECOVERY = 0x90,
    STORAGE_CREATE = 0x10,
    STANDBY_RUNNING = 0x10,

    CHECKPOINT_TIMELINE_AT = 8,
    CHECKPOINT_NEXT_XID_AT = 24,
    CHECKPOINT_TIME_AT = 64,
    SETTINGS_LEVEL_AT = 20,
    LEVEL_LOGICAL = 2,
    RUNNING_NEXT_XID_AT = 12,
    TUPLE_DATA_OFFSET_AT = 22,
};

static void decode_checkpoint(Cursor *main, bool shutdown, WalEvent *event)
{
    const uint8_t *fields = cursor_take(main, CHECKPOINT_TIME_AT + sizeof(uint64_t));
    if (!fields)
        return;
    event->kind = WAL_EVENT_CHECKPOINT;
    event->checkpoint.timeline = load_u32(fields + CHECKPOINT_TIMELINE_AT);
    event->checkpoint.next_xid = load_u64(fields + CHECKPOINT_NEXT_XID_AT);
    event->checkpoint.time = (Timestamp)(load_u64(fields + CHECKPOINT_TIME_AT) * 1000000);
    event->checkpoint.shutdown = shutdown;
}

static void decode_server_event(uint8_t opcode, Cursor *main, WalEvent *event)
{
    switch (opcode) {
    case XLOG_SHUTDOWN_CHECKPOINT:
    case XLOG_ONLINE_CHECKPOINT:
        decode_checkpoint(main, opcode == XLOG_SHUTDOWN_CHECKPOINT, event);
        break;
    case XLOG_BACKUP_END:
        event->kind = WAL_EVENT_BACKUP_END;
        event->backup_start = cursor_u64(main);
        break;
    case XLOG_PARAMETER_CHANGE:
        event->kind = WAL_EVENT_SETTINGS;
        cursor_take(main, SETTINGS_LEVEL_AT);
        event->level_is_logical = cursor_u32(main) >= LEVEL_LOGICAL;
        break;
    case XLOG_END_OF_RECOVERY:
        event->kind = WAL_EVENT_PROMOTION;
        cursor_take(main, sizeof(uint64_t)); /* its time */
        event->promoted_timeline = cursor_u32(main);
        break;
    default:
        break;
    }
}

static void decode_running(Cursor *main, WalEvent *event)
{
    event->kind = WAL_EVENT_RUNNING;
    cursor_take(main, RUNNING_NEXT_XID_AT);
    event->running.next_xid = cursor_u32(main);
    event->running.oldest_xid = cursor_u32(main);
}

static void decode_file_map(Cursor *main, WalEvent *event)
{
    event->kind = WAL_EVENT_FILE_MAP;
    event->map.database = cursor_u32(main);
    cursor_take(main, sizeof(uint32_t)); /* its tablespace */
    event->map.contents = wal_take(main, cursor_u32(main), 1);
}

/* The record holds the sequence's one tuple: last_value, log_cnt, is_called. */
static void decode_sequence(Cursor *main, WalEvent *event)
{
    event->kind = WAL_EVENT_SEQUENCE;
    event->sequence.locator = wal_take_locator(main);
    cursor_take(main, TUPLE_DATA_OFFSET_AT);
    const size_t data_at = cursor_u8(main);
    cursor_take(main, data_at - (TUPLE_DATA_OFFSET_AT + 1));
    event->sequence.last_value = (int64_t)cursor_u64(main);
    cursor_take(main, sizeof(uint64_t));
    event->sequence.is_called = cursor_u8(main);
}

static void decode_message(Cursor *main, WalEvent *event)
{
    event->kind = WAL_EVENT_MESSAGE;
    event->message.database = cursor_u32(main);
    event->message.transactional = cursor_u8(main);
    cursor_take(main, 3); /* padding */
    const uint64_t prefix_size = cursor_u64(main);
    const uint64_t content_size = cursor_u64(main);
    const WalBytes prefix = wal_take(main, (uint32_t)prefix_size, 1);
    event->message.prefix = prefix;
    event->message.content = wal_take(main, (uint32_t)content_size, 1);
    if ((prefix_size | content_size) > UINT32_MAX || prefix.size == 0 || prefix.data[prefix.size - 1] != '\0')
        main->overrun = true;
}

bool wal_event_decode(const WalRecord *record, WalEvent *event, Error *error)
{
    const uint8_t opcode = record->info & WAL_OPCODE_MASK;
    Cursor main = wal_cursor(record->main);
    event->kind = WAL_EVENT_NONE;
    if (record->manager == RMGR_XLOG) {
        decode_server_event(opcode, &main, event);
    } else if (record->manager == RMGR_STANDBY && opcode == STANDBY_RUNNING) {
        decode_running(&main, event);
    } else if (record->manager == RMGR_STORAGE && opcode == STORAGE_CREATE) {
        event->created = wal_take_locator(&main);
        event->kind = cursor_u32(&main) == WAL_MAIN_FORK ? WAL_EVENT_FILE_CREATED : WAL_EVENT_NONE;
    } else if (record->manager == RMGR_FILE_MAP && opcode == 0) {
        decode_file_map(&main, event);
    } else if (record->manager == RMGR_SEQUENCE && opcode == 0) {
        decode_sequence(&main, event);
    } else if (record->manager == RMGR_MESSAGE && opcode == 0) {
        decode_message(&main, event);
    }
    return !main.overrun || wal_record_malformed(record, "data", error);
}
