/* Finds the changes of a backlog that a later change of the same row makes needless, however far apart the two are.
 *
 * It is shown the changes twice. The first time it keeps a note of each, with its key but not its values. The second
 * time it says what becomes of each, so that they can be written as they are read, all in one target transaction.
 * As with write/net.h, what is written still proves that an inserted key was free and that a changed row was there. */
#pragma once

#include "common/queue/entry.h"

typedef enum {
    FATE_WRITTEN,
    FATE_OVERTAKEN,  /* it is left out */
    FATE_FIRST,      /* an update or delete of a row whose insert was left out */
    FATE_UNFORESEEN, /* it is not the change that was shown the first time */
} Fate;

/* A zeroed Span is empty and valid. */
typedef struct {
    Buffer notes;
    size_t whole_size;    /* of the notes of whole transactions */
    size_t linked_size;   /* of those that have been compared with the earlier ones */
    size_t followed_size; /* the second time */
    size_t unlinked_count;
    uint64_t *slots; /* each key's hash and its latest note */
    unsigned slot_bits;
    size_t key_count;
    uint16_t batch;
    uint64_t work;         /* for the target, in no unit */
    uint64_t batched_work; /* the same, if the changes went in ordinary batches */
    uint64_t unmerged_updates;
    Buffer scratch;
} Span;

/* by_key says that the target finds the entry's row by a key, and that equal keys have equal texts. False if the log
 * does not give that key. Neither that transaction nor a later one may then be ended. */
bool span_add(Span *span, const Entry *entry, bool by_key);
void span_end_transaction(Span *span);
/* Says that an ordinary batch would end here. */
void span_end_batch(Span *span);
/* At most, once the changes added so far are compared. */
size_t span_memory(const Span *span);
/* Whether to look further. Inserts may yet be overtaken at a great saving, so only updates and deletes use up hope. */
bool span_is_hopeful(const Span *span, size_t connections, uint64_t allowed_updates);
/* Ends the first time, and drops the transaction that is open. */
void span_close(Span *span);
/* Whether one connection would write it sooner than that many would write its batches. */
bool span_pays(const Span *span, size_t connections);

Fate span_follow(Span *span, const Entry *entry, bool by_key);
bool span_is_followed(const Span *span); /* to its end */
void span_free(Span *span);
