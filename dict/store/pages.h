/* Checks an LMDB file before LMDB reads it. LMDB trusts its pages: one flipped bit can hide entries, bring back old
 * ones, or end the process. But its layout says most things twice, so that any such bit shows to a reader that
 * compares. Damage is ERROR_CORRUPT, with a message that says only what is wrong. */
#pragma once

#include "common/io/file.h"
#include "dict/store/key.h"
#include "dict/types/type.h"

/* The two meta pages, which are all that opening reads. */
MUST_CHECK bool pages_check_meta(const File *file, Error *error);

/* Returns false for an entry that is damaged. */
typedef bool EntryCheck(void *context, const Key *key, Datum value);
/* Visits the entries of the last commit in order; the caller has a transaction open, so that its pages stay. With a
 * NULL `below` it accounts for every page and entry. Otherwise it reads only the pages that can hold keys below that.
 */
MUST_CHECK bool pages_check(const File *file, const Key *below, EntryCheck *check, void *context, Error *error);
