#include "apply/ddl/applier.h"

#include "apply/ddl/notes.h"
#include "apply/ddl/sequence_values.h"
#include "common/pg/rows.h"

#include <stdlib.h>

struct DdlApplier {
    DdlSettings settings;
    json_t *sequences; /* the last value of each, by the source's oid */
};

DdlApplier *ddl_applier_new(const DdlSettings *settings)
{
    DdlApplier *applier = memory_zeroed(1, sizeof *applier);
    *applier = (DdlApplier){.settings = *settings, .sequences = json_object()};
    return applier;
}

void ddl_applier_free(DdlApplier *applier)
{
    if (applier)
        json_decref(applier->sequences);
    free(applier);
}

bool ddl_apply(DdlApplier *applier, PGconn *target, const Entry *entry, Error *error)
{
    (void)target;
    if (entry->kind == ENTRY_SEQUENCE)
        json_object_set(applier->sequences, pg_number((uint64_t)tree_int(entry->detail, "oid")).text, entry->detail);
    return entry->kind == ENTRY_SEQUENCE ||
           applier->settings.is_loaded(applier->settings.context, entry->transaction, 0) ||
           error_set(error, ERROR_UNSUPPORTED, NULL, "cannot carry the DDL at %s", scn_text(entry->scn).text);
}

bool ddl_has_work(const DdlApplier *applier)
{
    return json_object_size(applier->sequences) > 0;
}

bool ddl_finish(DdlApplier *applier, PGconn *target, Error *error)
{
    Carrier carrier = {.connection = target, .settings = &applier->settings, .error = error};
    sequences_advance(&carrier, applier->sequences);
    ddl_forget(applier);
    return carrier_free(&carrier);
}

void ddl_forget(DdlApplier *applier)
{
    json_object_clear(applier->sequences);
}

bool ddl_retry_postponed(DdlApplier *applier, PGconn *target, Error *error)
{
    Carrier carrier = {.connection = target, .settings = &applier->settings, .error = error};
    notes_retry_postponed(&carrier);
    return carrier_free(&carrier);
}
