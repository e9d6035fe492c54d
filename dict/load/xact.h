/* What became of transactions by the end of a build: the copy of pg_xact, and the commits logged while it was made. */
#pragma once

#include "dict/catalog/shadow.h"

typedef struct {
    Database *database;
    Path folder;
    uint32_t some_segment; /* tells a file that is gone from one that was not there yet */
    uint32_t page_number;
    size_t page_size;
    bool page_loaded;
    bool page_is_gone;
    uint8_t page[PAGE_BYTES];
} Xact;

/* Failures go to the database's store. */
void xact_open(Xact *xact, Database *database, const char *build_folder);
void xact_note_commit(Database *database, uint32_t xid);
void xact_forget_commits(Database *database);

/* A row's state. A transaction that has not ended yet is named, and one that has is 0. */
typedef struct {
    bool dead;
    bool unknown; /* only pg_multixact, or a part of pg_xact that is gone, could tell */
    uint32_t inserter;
    uint32_t deleter;
} Verdict;

Verdict xact_judge(Xact *xact, const Slot *slot);
