/* Capture's members of `status --json`, from the home alone. A position that is not known yet is null.
 *
 *   "system_id", "timeline", "first_scn", "start_scn", "required_checkpoint_scn", "received_scn", "captured_scn"
 *   "required_log"        the name of the oldest log that a restart reads
 *   "captured_time"       of the last commit mined
 *   "unmined_bytes"       received, and not mined yet
 *   "paused"
 *   "databases"           {NAME: {"oid", "build_scn", "start_scn", "start_is_final", "skipped"}}
 *   "missing_logs"        [{"first", "last", "segments", "state"}]
 *   "open_transactions"   their number, and the five "longest_transactions" as `placer transactions` gives them
 *   "backup"              {"folder", "time", "scn", "held_bytes"}, or null
 *   "warnings"            [{"message", "hint"}] */
#pragma once

#include "common/json/tree.h"

MUST_CHECK bool capture_describe(const char *home, json_t *status, Error *error);
