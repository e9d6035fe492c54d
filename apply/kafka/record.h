/* What a [kafka] section keeps in the "extra" of its consumer record:
 *
 *   {"stored_scn": "0/3000100",     Kafka was seen to hold this position, so an earlier one means that it lost data
 *    "restarting": true,            an `instantiate --reload` of every table has not finished
 *    "loads": [{"xids": "5:9:7", "bound": "0/4000000", "tables": [0, 16390]}]}     oldest first; see snapshots.h */
#pragma once

#include "apply/kafka/position.h"
#include "apply/load/snapshot.h"
#include "apply/postgres/books/snapshots.h"

/* Lets the queue drop what has been sent, and forgets the loads that lie behind. */
MUST_CHECK bool record_release(const KafkaSettings *settings, const Position *released, Scn stored, Error *error);

/* Holds the queue and keeps the worker away. With restart, everything sent so far is forgotten. */
MUST_CHECK bool record_begin_load(const KafkaSettings *settings, bool restart, Error *error);
/* tables is a list of oids whose changes the snapshot replaces; 0 stands for all. */
MUST_CHECK bool record_add_load(const KafkaSettings *settings, const SourceSnapshot *snapshot, json_t *tables,
                                Error *error);
MUST_CHECK bool record_end_load(const KafkaSettings *settings, Error *error);

/* The caller frees it. */
NEVER_NULL Snapshots *record_snapshots(const Consumer *consumer);
/* Checks the position from Kafka against the record, and moves it past what the record shows needs no sending. */
MUST_CHECK bool record_reconcile(const KafkaSettings *settings, const Consumer *consumer, bool expired,
                                 KafkaPosition *position, Error *error);
