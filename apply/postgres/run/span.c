#include "apply/postgres/run/span.h"

#include "apply/postgres/write/change.h"
#include "common/base/map.h"

#include <stdlib.h>

enum {
    MAX_KEY_SIZE = UINT8_MAX, /* rows with a longer key are not merged */
    NOTE_ALIGNMENT = 4,
    FIRST_SLOT_BITS = 10,
    MOST_SLOT_BYTES_PER_KEY = 22, /* just after the slots have doubled */
    LINK_GROUP = 32,              /* so many slots are fetched from memory at once */

    /* Measured on rows of a few hundred bytes. Proving that a row is absent costs about as much as an insert. */
    INSERT_WORK = 2,
    UPDATE_WORK = 5,
    MIN_SAVED_WORK = 10000 * UPDATE_WORK,
};

typedef enum {
    ROLE_OTHER, /* it is written as it is, and concerns no key */
    ROLE_FENCE, /* it is written as it is, and so is its key's change before it */
    ROLE_INSERT,
    ROLE_UPDATE,
    ROLE_PARTIAL_UPDATE, /* it lacks a value, so it cannot stand for the changes before it */
    ROLE_DELETE,
} Role;

/* Its key's values follow, each ended by a NUL. */
typedef struct {
    uint32_t table;
    uint16_t batch;
    uint8_t role : 3;
    uint8_t is_insert : 1; /* or is of a row whose insert was left out */
    uint8_t is_overtaken : 1;
    uint8_t key_size;
    uint8_t key[];
} Note;

static size_t note_size(const Note *note)
{
    return (sizeof *note + note->key_size + NOTE_ALIGNMENT - 1) / NOTE_ALIGNMENT * NOTE_ALIGNMENT;
}

static Note *note_at(const Span *span, size_t offset)
{
    return (Note *)(span->notes.data + offset);
}

static bool have_one_key(const Note *left, const Note *right)
{
    return left->table == right->table && left->key_size == right->key_size &&
           memcmp(left->key, right->key, left->key_size) == 0;
}

static Role role_of(const Entry *entry)
{
    if (entry->kind == ENTRY_INSERT)
        return ROLE_INSERT;
    /* Whole old rows are checked against the target's, and an update logs its old key when it may have moved. */
    if (entry->kind == ENTRY_DELETE)
        return entry->old_kind == OLD_KEY ? ROLE_DELETE : ROLE_FENCE;
    if (entry->kind != ENTRY_UPDATE || entry->old_kind != OLD_NONE)
        return ROLE_FENCE;
    for (size_t at = 0; at < entry->table->column_count; at++) {
        if (!value_is_known(&entry->new_row[at]))
            return ROLE_PARTIAL_UPDATE;
    }
    return ROLE_UPDATE;
}

/* Writes it past the end of the buffer. NULL if the key is not known. */
static Note *make_note(Buffer *out, const Entry *entry, bool by_key)
{
    Note *note = (Note *)buffer_reserve(out, sizeof *note + MAX_KEY_SIZE + NOTE_ALIGNMENT);
    const Table *table = entry->table;
    *note = (Note){.table = table ? table->oid : 0, .is_insert = !entry->old_row && entry->kind != ENTRY_UPDATE};
    if (!by_key || !table)
        return note;
    const Value *row = entry->old_row ? entry->old_row : entry->new_row;
    size_t size = 0;
    for (size_t at = 0; at < table->column_count; at++) {
        if (!table->columns[at].replica_key)
            continue;
        if (!row || !value_has_data(&row[at]))
            return NULL;
        if (size + row[at].size >= MAX_KEY_SIZE)
            return note;
        *(uint8_t *)mempcpy(note->key + size, row[at].data, row[at].size) = '\0';
        size += row[at].size + 1;
    }
    note->role = role_of(entry);
    note->key_size = (uint8_t)size;
    return note;
}

bool span_add(Span *span, const Entry *entry, bool by_key)
{
    Note *note = make_note(&span->notes, entry, by_key);
    if (!note)
        return false;
    note->batch = span->batch;
    span->notes.size += note_size(note);
    span->unlinked_count++;
    return true;
}

/* A slot is a hash in its high half and a note's place in its low half, and is 0 if it is empty. The hash's highest
 * bits say where it belongs, so that doubling moves the slots in order. */
static size_t first_slot(const Span *span, uint32_t hash)
{
    return hash >> (32 - span->slot_bits);
}

static size_t next_slot(const Span *span, size_t at)
{
    return (at + 1) & (((size_t)1 << span->slot_bits) - 1);
}

static void double_slots(Span *span)
{
    uint64_t *old = span->slots;
    const size_t old_count = old ? (size_t)1 << span->slot_bits : 0;
    span->slot_bits = old ? span->slot_bits + 1 : FIRST_SLOT_BITS;
    span->slots = memory_zeroed((size_t)1 << span->slot_bits, sizeof *old);
    for (size_t from = 0; from < old_count; from++) {
        if (old[from] == 0)
            continue;
        size_t to = first_slot(span, (uint32_t)(old[from] >> 32));
        while (span->slots[to] != 0)
            to = next_slot(span, to);
        span->slots[to] = old[from];
    }
    free(old);
}

/* Makes the note its key's latest, and returns the one that was, or NULL. */
static Note *replace_latest(Span *span, size_t offset, uint32_t hash)
{
    Note *earlier = NULL;
    size_t at = first_slot(span, hash);
    for (; span->slots[at] != 0; at = next_slot(span, at)) {
        Note *candidate = note_at(span, (uint32_t)span->slots[at]);
        if (span->slots[at] >> 32 == hash && have_one_key(candidate, note_at(span, offset))) {
            earlier = candidate;
            break;
        }
    }
    span->slots[at] = (uint64_t)hash << 32 | offset;
    span->key_count += !earlier;
    return earlier;
}

static uint64_t work_of(const Note *note)
{
    return note->is_insert ? INSERT_WORK : UPDATE_WORK;
}

static bool overtakes(const Note *later, const Note *earlier)
{
    return (later->role == ROLE_UPDATE || later->role == ROLE_DELETE) &&
           (earlier->role == ROLE_INSERT || earlier->role == ROLE_UPDATE || earlier->role == ROLE_PARTIAL_UPDATE);
}

static void link_note(Span *span, size_t offset, uint32_t hash)
{
    Note *note = note_at(span, offset);
    Note *earlier = note->role == ROLE_OTHER ? NULL : replace_latest(span, offset, hash);
    if (!earlier || earlier->batch != note->batch)
        span->batched_work += work_of(note);
    if (earlier && overtakes(note, earlier)) {
        earlier->is_overtaken = true;
        note->is_insert = earlier->is_insert;
    } else if (!earlier || earlier->batch != note->batch) {
        span->work += work_of(note);
        span->unmerged_updates += !note->is_insert;
    }
}

static void link_group(Span *span)
{
    if (!span->slots || span->key_count + LINK_GROUP > (size_t)3 << (span->slot_bits - 2))
        double_slots(span);
    uint32_t hashes[LINK_GROUP];
    size_t count = 0;
    for (size_t offset = span->linked_size; count < LINK_GROUP && offset < span->whole_size; count++) {
        const Note *note = note_at(span, offset);
        hashes[count] = (uint32_t)hash_bytes(note->key, note->key_size, note->table) | 1;
        __builtin_prefetch(&span->slots[first_slot(span, hashes[count])]);
        offset += note_size(note);
    }
    for (size_t at = 0; at < count; at++) {
        link_note(span, span->linked_size, hashes[at]);
        span->linked_size += note_size(note_at(span, span->linked_size));
    }
    span->unlinked_count -= count;
}

/* Only whole transactions are compared, so that dropping the open one takes nothing back. */
void span_end_transaction(Span *span)
{
    span->whole_size = span->notes.size;
    while (span->unlinked_count >= LINK_GROUP)
        link_group(span);
}

void span_end_batch(Span *span)
{
    span->batch++;
}

size_t span_memory(const Span *span)
{
    return span->notes.size + (span->key_count + span->unlinked_count) * MOST_SLOT_BYTES_PER_KEY;
}

void span_close(Span *span)
{
    while (span->linked_size < span->whole_size)
        link_group(span);
    span->notes.size = span->whole_size;
    free(span->slots);
    span->slots = NULL;
}

/* Each further connection counts as three quarters of one, since they wait for each other and share an index. */
static bool beats_batches(const Span *span, size_t connections)
{
    return span->work * (3 * connections + 1) <= span->batched_work * 4;
}

bool span_is_hopeful(const Span *span, size_t connections, uint64_t allowed_updates)
{
    return span->unmerged_updates <= allowed_updates || beats_batches(span, connections);
}

bool span_pays(const Span *span, size_t connections)
{
    return span->work + MIN_SAVED_WORK <= span->batched_work && beats_batches(span, connections);
}

Fate span_follow(Span *span, const Entry *entry, bool by_key)
{
    const Note *seen = make_note(&span->scratch, entry, by_key);
    if (!seen || span_is_followed(span))
        return FATE_UNFORESEEN;
    const Note *note = note_at(span, span->followed_size);
    span->followed_size += note_size(note);
    if (note->role != seen->role || !have_one_key(note, seen))
        return FATE_UNFORESEEN;
    if (note->is_overtaken)
        return FATE_OVERTAKEN;
    return note->is_insert && (note->role == ROLE_UPDATE || note->role == ROLE_DELETE) ? FATE_FIRST : FATE_WRITTEN;
}

bool span_is_followed(const Span *span)
{
    return span->followed_size == span->notes.size;
}

void span_free(Span *span)
{
    buffer_free(&span->notes);
    buffer_free(&span->scratch);
    free(span->slots);
    *span = (Span){0};
}
