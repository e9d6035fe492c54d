/* What the queue holds: whole transactions in commit order, each a BEGIN, its changes, and a COMMIT. Something that
 * belongs to no transaction (a non-transactional message, a mark) travels in one of its own with xid 0. */
#pragma once

#include "common/queue/table.h"

typedef struct {
    Scn commit_scn; /* where the commit record starts; it rises strictly through the queue */
    Timestamp commit_time;
    uint64_t xid; /* top-level, with its epoch */
    uint64_t system_id;
    uint32_t timeline;
    uint32_t database_oid;
    const char *database; /* "" for a mark that concerns every database */
    const char *tag;      /* "" if none */
} Transaction;

typedef enum {
    VALUE_TEXT, /* PostgreSQL's text output, as valid UTF-8 */
    VALUE_NULL,
    VALUE_UNCHANGED, /* a large value that the log does not repeat */
    VALUE_ABSENT,    /* not known: outside the key in an old row */
    VALUE_BYTES,     /* text output in the database's own encoding, because it has no UTF-8 form */
    VALUE_UNDECODED, /* the stored bytes of a type with no decoder; a consumer that needs it stops */
} ValueState;

typedef struct {
    const char *data; /* not NUL-terminated */
    uint32_t size;
    ValueState state;
} Value;

typedef enum {
    OLD_NONE, /* an update that kept its key, or a table with no replica identity */
    OLD_KEY,
    OLD_FULL,
} OldKind;

/* These numbers are stored. */
typedef enum {
    ENTRY_BEGIN = 1,
    ENTRY_COMMIT = 2,
    ENTRY_TABLE = 3, /* a definition; readers take it in and never return it */
    ENTRY_INSERT = 4,
    ENTRY_UPDATE = 5,
    ENTRY_DELETE = 6,
    ENTRY_RELOAD = 7, /* a row of a rewritten table */
    ENTRY_TRUNCATE = 8,
    ENTRY_EMPTY = 9,     /* tables to empty, because a rewrite is about to reload them */
    ENTRY_DDL = 10,      /* detail: {"changes": [{"kind": "table", "before": tree or null, "after": tree or null}]} */
    ENTRY_SEQUENCE = 11, /* detail: {"oid", "schema", "name", "last_value", "is_called", "owner"} */
    ENTRY_MESSAGE = 12,
    ENTRY_MARK = 13, /* detail: {"mark": one of the MARK_ names} */
} EntryKind;

/* The transaction began before the build's fence, so its rows are not here. */
#define MARK_SKIPPED "skipped"
/* Changes to the database before this point may be missing: capture started again from a new build. */
#define MARK_BREAK "break"

enum {
    TRUNCATE_CASCADE = 1,
    TRUNCATE_RESTART_IDENTITY = 2,
};

/* Everything that an entry points to is borrowed, until the next entry is read. */
typedef struct {
    EntryKind kind;
    const Transaction *transaction; /* readers always set it; writers need it for BEGIN only */
    Scn scn;                        /* of the change's own record */

    /* INSERT, UPDATE, DELETE, RELOAD. A row has table->column_count values. */
    const Table *table;
    OldKind old_kind;
    const Value *old_row; /* NULL with OLD_NONE */
    const Value *new_row; /* NULL for DELETE */

    /* TRUNCATE, EMPTY */
    const Table *const *tables;
    size_t table_count;
    uint8_t truncate_flags;

    /* DDL, SEQUENCE, MARK */
    json_t *detail;

    /* MESSAGE */
    const char *prefix;
    Value content; /* any bytes */
    bool transactional;
} Entry;

static inline bool entry_is_row(EntryKind kind)
{
    return kind >= ENTRY_INSERT && kind <= ENTRY_RELOAD;
}

static inline bool value_has_data(const Value *value)
{
    return value->state == VALUE_TEXT || value->state >= VALUE_BYTES;
}

static inline bool value_is_known(const Value *value)
{
    return value->state != VALUE_UNCHANGED && value->state != VALUE_ABSENT;
}

static inline bool value_equal(const Value *left, const Value *right)
{
    return left->state == right->state &&
           (!value_has_data(left) || (left->size == right->size && memcmp(left->data, right->data, left->size) == 0));
}

/* "insert", "ddl" and so on. */
const char *entry_kind_name(EntryKind kind);
/* ERROR_UNSUPPORTED naming the table, column and type of a VALUE_UNDECODED. Returns false. */
bool value_refuse_undecoded(const Table *table, size_t column, Error *error);
