/* Judges the tables of an inventory against a target whose transaction is open, and may mend them. */
#pragma once

#include "apply/load/inventory.h"
#include "apply/postgres/settings.h"
#include "common/base/map.h"

typedef struct {
    const ApplySettings *settings;
    const Inventory *inventory;
    PGconn *target;
    Map overtaken;    /* the keys that are not judged, from lag_read_overtaken() */
    size_t key_limit; /* of those listed for each table */
    bool keep_extra;  /* rows that only the target has are no difference */
    bool mend;
    bool may_delete_shared; /* extra rows go even if other applies write to the target */
} Judge;

/* Adds to the report "equal", and "tables" as docs/compare.md describes them. */
MUST_CHECK bool judge_tables(const Judge *judge, json_t *report, Error *error);
