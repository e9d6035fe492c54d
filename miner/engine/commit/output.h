/* Writes one transaction at a time to the encoder. The BEGIN waits for the first entry, so a transaction with nothing
 * to say is not written at all. */
#pragma once

#include "common/base/map.h"
#include "common/rules/filter.h"
#include "dict/dictionary.h"
#include "miner/engine/commit/books.h"
#include "miner/engine/miner.h"

/* What is remembered about one table. */
typedef struct {
    FileId file;              /* that the dictionary last said holds it, */
    const Relation *relation; /* as this, */
    uint64_t version;         /* at this dictionary_relations_version() */
    const Table *table;       /* the relation's, here to be fetched ahead */
    const RowPlan *plan;
    uint64_t serial;      /* the answers below are for this definition, */
    uint64_t tag_number;  /* and this tag */
    uint16_t asked_kinds; /* a bit for each EntryKind */
    uint16_t wanted_kinds;
    MinerTableCount count;
} TableUse;

typedef struct {
    const MinerOptions *options;
    const uint64_t *relations_version;
    Filter *filter; /* NULL if the options have no rules */
    Transaction transaction;
    bool is_wanted;
    bool has_begun;
    Buffer tag;
    uint64_t tag_number;        /* changes with the tag */
    Arena uses;                 /* side by side, which spares page walks when there are thousands */
    Map tables;                 /* by database and OID */
    Map by_file;                /* some of the same, by database and file number */
    const TableUse *prefetched; /* only compared */
    json_t *ddl_texts;          /* changes from the DDL trigger, for the next DDL entry */
    uint64_t transactions;
    uint64_t changes;
} MinerOutput;

MinerOutput output_new(const MinerOptions *options);
void output_free(MinerOutput *output);

/* With NULL, everything up to output_commit() is dropped. */
void output_begin(MinerOutput *output, const Transaction *transaction);
MUST_CHECK bool output_commit(MinerOutput *output, Error *error);

NEVER_NULL TableUse *output_table(MinerOutput *output, const Table *table);
/* For a RELATION_TABLE that is a user's: its rows then need no look-up in the dictionary. */
NEVER_NULL TableUse *output_know_file(MinerOutput *output, FileId file, const Relation *relation);

/* NULL unless it was made known, and the dictionary still says the same. */
static inline TableUse *output_known_file(const MinerOutput *output, FileId file)
{
    TableUse *use = map_get(&output->by_file, map_key_of_pair(file.database, file.number));
    return use && file_id_equal(use->file, file) && use->version == *output->relations_version ? use : NULL;
}

/* The commit will need these, which among thousands of tables are rarely in the processor's cache. */
static inline void output_prefetch(MinerOutput *output, const TableUse *use)
{
    if (use == output->prefetched)
        return;
    output->prefetched = use;
    __builtin_prefetch(use->relation);
    __builtin_prefetch(use->table);
    __builtin_prefetch(use->plan);
    __builtin_prefetch((const uint8_t *)use->plan + 64);
    encoder_prefetch_table(output->options->encoder, use->count.database_oid, use->count.oid);
}

bool output_wants(MinerOutput *output, TableUse *use, const Table *table, EntryKind kind);

/* Takes the reference to detail. */
MUST_CHECK bool output_detail(MinerOutput *output, EntryKind kind, Scn scn, json_t *detail, Error *error);
MUST_CHECK bool output_message(MinerOutput *output, Scn scn, WalBytes prefix, WalBytes content, bool transactional,
                               Error *error);
/* A TRUNCATE or EMPTY of those of the tables that are wanted, which may be none. It reorders the array. */
MUST_CHECK bool output_tables(MinerOutput *output, Entry entry, const Table **tables, size_t count, Error *error);

typedef struct {
    EntryKind kind;
    Scn scn;
    OldKind old_kind;
    WalBytes old_tuple;
    WalBytes new_tuple;
    const ToastSource *toast;
} RawRow;

MUST_CHECK bool output_row(MinerOutput *output, TableUse *use, const Relation *relation, const RawRow *row,
                           Error *error);

void output_add_ddl_texts(MinerOutput *output, json_t *changes);
/* Takes the dictionary's pending DDL, and writes it with those texts. Borrowed Relations are then invalid. */
MUST_CHECK bool output_ddl(MinerOutput *output, Scn scn, Error *error);

static inline bool output_owes_ddl(const MinerOutput *output)
{
    return output->ddl_texts || dictionary_ddl_pending(output->options->dictionary);
}
