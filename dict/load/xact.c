#include "dict/load/xact.h"

#include "common/io/folder.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FIRST_NORMAL_XID = 3,
    XIDS_PER_BYTE = 4,
    XIDS_PER_PAGE = PAGE_BYTES * XIDS_PER_BYTE,
    PAGES_PER_SEGMENT = 32,
    XIDS_PER_SEGMENT = XIDS_PER_PAGE * PAGES_PER_SEGMENT,
    XIDS_PER_NOTE = 64,
};

/* The first three are pg_xact's own. */
typedef enum {
    XID_UNDECIDED,
    XID_COMMITTED,
    XID_ABORTED,
    XID_FORGOTTEN,
} XidStatus;

void xact_open(Xact *xact, Database *database, const char *build_folder)
{
    *xact = (Xact){.database = database, .folder = build_xact_folder(build_folder)};
    NameList names = {0};
    Error error;
    if (!folder_list(xact->folder.text, &names, &error))
        store_fail(database->store, &error);
    else if (names.count == 0)
        store_damaged(database->store, "\"%s\" is empty", xact->folder.text);
    else
        xact->some_segment = (uint32_t)strtoul(names.names[0], NULL, 16);
    name_list_free(&names);
}

static Key note_key(const Database *database, uint32_t xid)
{
    Key key = key_in(database->load, SPACE_COMMITTED);
    key_add(&key, xid / XIDS_PER_NOTE, sizeof xid);
    return key;
}

static uint64_t noted_bits(Database *database, uint32_t xid)
{
    const Key key = note_key(database, xid);
    const Datum stored = store_get(database->store, &key);
    return stored.size == sizeof(uint64_t) ? load_u64(stored.bytes) : 0;
}

void xact_note_commit(Database *database, uint32_t xid)
{
    const Key key = note_key(database, xid);
    const uint64_t bits = noted_bits(database, xid) | UINT64_C(1) << xid % XIDS_PER_NOTE;
    store_put(database->store, &key, &bits, sizeof bits);
}

void xact_forget_commits(Database *database)
{
    store_delete_all(database->store, key_in(database->load, SPACE_COMMITTED));
}

static void load_page(Xact *xact, uint32_t number)
{
    const uint32_t segment = number / PAGES_PER_SEGMENT;
    const uint64_t offset = (uint64_t)(number % PAGES_PER_SEGMENT) * PAGE_BYTES;
    File file = {0};
    Error error;
    xact->page_number = number;
    xact->page_loaded = true;
    xact->page_size = 0;
    xact->page_is_gone = false;
    if (!file_open(&file, path_format("%s/%04X", xact->folder.text, segment).text, O_RDONLY, &error) ||
        !file_read_at(&file, xact->page, PAGE_BYTES, offset, &xact->page_size, &error)) {
        if (error.system_code == ENOENT)
            xact->page_is_gone = (int32_t)((segment - xact->some_segment) * XIDS_PER_SEGMENT) < 0;
        else
            store_fail(xact->database->store, &error);
    }
    file_close(&file);
}

static XidStatus status_of(Xact *xact, uint32_t xid)
{
    if (xid < FIRST_NORMAL_XID)
        return xid == 0 ? XID_ABORTED : XID_COMMITTED;
    if (noted_bits(xact->database, xid) >> xid % XIDS_PER_NOTE & 1)
        return XID_COMMITTED;
    if (!xact->page_loaded || xact->page_number != xid / XIDS_PER_PAGE)
        load_page(xact, xid / XIDS_PER_PAGE);
    const size_t byte = xid % XIDS_PER_PAGE / XIDS_PER_BYTE;
    if (byte >= xact->page_size)
        return xact->page_is_gone ? XID_FORGOTTEN : XID_UNDECIDED;
    const unsigned bits = xact->page[byte] >> xid % XIDS_PER_BYTE * 2 & 3;
    /* The fourth state is a subtransaction's, whose parent has not committed yet. */
    return bits <= XID_ABORTED ? bits : XID_UNDECIDED;
}

static XidStatus inserter_status(Xact *xact, const Slot *slot)
{
    if (slot->infomask & INFOMASK_XMIN_COMMITTED)
        return XID_COMMITTED;
    return slot->infomask & INFOMASK_XMIN_INVALID ? XID_ABORTED : status_of(xact, slot->xmin);
}

static XidStatus deleter_status(Xact *xact, const Slot *slot)
{
    const unsigned lock = slot->infomask & (INFOMASK_XMAX_IS_MULTI | INFOMASK_EXCLUSIVE_LOCK | INFOMASK_KEY_SHARE_LOCK);
    if (slot->xmax == 0 || slot->infomask & (INFOMASK_XMAX_INVALID | INFOMASK_LOCK_ONLY) ||
        lock == INFOMASK_EXCLUSIVE_LOCK)
        return XID_ABORTED;
    if (slot->infomask & INFOMASK_XMAX_IS_MULTI)
        return XID_FORGOTTEN;
    return slot->infomask & INFOMASK_XMAX_COMMITTED ? XID_COMMITTED : status_of(xact, slot->xmax);
}

Verdict xact_judge(Xact *xact, const Slot *slot)
{
    const XidStatus inserter = inserter_status(xact, slot);
    const XidStatus deleter = deleter_status(xact, slot);
    if (inserter == XID_ABORTED || deleter == XID_COMMITTED)
        return (Verdict){.dead = true};
    return (Verdict){
        .unknown = inserter == XID_FORGOTTEN || deleter == XID_FORGOTTEN,
        .inserter = inserter == XID_UNDECIDED ? slot->xmin : 0,
        .deleter = deleter == XID_UNDECIDED ? slot->xmax : 0,
    };
}
