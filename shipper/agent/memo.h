/* The agent's state folder: its lock, and state.json. That file is a cache and a report; the receiver knows what it
 * has. */
#pragma once

#include "common/io/file.h"
#include "common/json/tree.h"

typedef struct {
    uint64_t system_id;
    int64_t compared_through; /* archived files with a ctime up to this agreed with the receiver's */
    uint32_t stray_timeline;  /* the newest in the archive that the mining host would not follow */
    Scn stray_noticed_at;     /* where the home's logs ended then; 0 if the source was seen to go on */
    Scn doubted_through;      /* another server has archived on the source's timeline, as far as this */
    uint64_t filled_folder;   /* the archive folder's id when it last had a log */
    char state[16];           /* "connecting", "streaming", "shipping" or "standing by" */
    Error problem;
} Memo;

/* Creates the folder. A second agent is refused, and so is the state of a later release. */
MUST_CHECK bool memo_lock(const char *state_dir, File *lock, Error *error);
bool memo_is_locked(const char *state_dir);
/* Zeroed if there is none that can be read. */
Memo memo_load(const char *state_dir);
/* Saves it if it differs from *saved, which it updates. A failure is ignored: a full disk must not stop shipping. */
void memo_save(const char *state_dir, const Memo *memo, Memo *saved);
