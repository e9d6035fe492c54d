/* Turns blocks back into entries. It checks every byte, opens no file and keeps only the current definitions. */
#pragma once

#include "common/queue/entry.h"

typedef struct Decoder Decoder;

Decoder *decoder_new(void);
void decoder_free(Decoder *decoder); /* accepts NULL */

/* Checks one whole block, which stays borrowed until its last entry has been read. */
MUST_CHECK bool decoder_feed(Decoder *decoder, const uint8_t *block, size_t size, Error *error);
/* *entry is NULL once the block is used up. */
MUST_CHECK bool decoder_next(Decoder *decoder, const Entry **entry, Error *error);
/* Passes over transactions that committed at or before scn, taking in only their definitions. */
void decoder_skip_through(Decoder *decoder, Scn scn);
bool decoder_in_transaction(const Decoder *decoder);
/* Of the last transaction begun, whether returned or passed over; 0 after a reset. */
Scn decoder_last_commit(const Decoder *decoder);
/* Drops the block and any open transaction, to start again at a file's first block. */
void decoder_reset(Decoder *decoder);
