#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/io/modified.h"
#include "common/wal/archive.h"
#include "shipper/agent/agent.h"
#include "shipper/archive/upload.h"
#include "shipper/source/identity.h"

#include <errno.h>
#include <unistd.h>

enum {
    SETTLE_LOOK_MS = 250,
    /* A log that capture keeps setting aside is sent this often at once, and then after a pause each time. */
    PROMPT_SENDS = 3,
    RESEND_PAUSE_MS = 10000,
    REFUSAL_LIFE_MS = 60000,
    COMPARED_SEGMENTS = 16,
};

static SegmentName name_of(const Agent *agent, SegmentId id)
{
    return segment_name(id.timeline, id.start, agent->inventory.segment_size);
}

static bool examine(Agent *agent, SegmentId id, Path *path, LedgerEntry **entry)
{
    const char *folder = agent->settings->archive_dir;
    if (!folder || !archive_find(folder, name_of(agent, id).text, path))
        return false;
    *entry = ledger_entry(&agent->ledger, id);
    return ledger_examine(*entry, path->text);
}

/* The next segment travels while the receiver syncs this one. Whatever is wrong with it comes up in its own turn. */
static bool send_ahead(Agent *agent, SegmentId after, Error *error)
{
    const Inventory *inventory = &agent->inventory;
    const SegmentId id = inventory_next_missing(inventory, &inventory->newest, after.start + inventory->segment_size);
    Path path;
    LedgerEntry *entry = NULL;
    if (stop_requested() || id.start >= pass_end(agent) || inventory_held(inventory, id) > 0 ||
        !examine(agent, id, &path, &entry) || entry->judged)
        return true;
    Error refusal;
    if (!upload_contents(agent->link, path.text, name_of(agent, id).text, 0, &refusal, error))
        return false;
    if (refusal.kind == 0)
        agent->ahead = (SentAhead){id, entry->changed};
    return true;
}

static bool is_ahead(const Agent *agent, const LedgerEntry *entry)
{
    const SentAhead *ahead = &agent->ahead;
    return entry && ahead->id.timeline == entry->id.timeline && ahead->id.start == entry->id.start &&
           ahead->changed == entry->changed;
}

/* entry is NULL for a file that is not the archive folder's. */
static bool upload(Agent *agent, SegmentId id, const char *path, const LedgerEntry *entry, UploadTrust trust,
                   Error *refusal, Error *error)
{
    const SegmentName name = name_of(agent, id);
    const uint32_t streamed = inventory_held(&agent->inventory, id);
    Link *link = agent->link;
    agent->has_sent = true;
    log_progress("shipping %s", name.text);
    const bool went_ahead = is_ahead(agent, entry);
    agent->ahead = (SentAhead){0};
    *refusal = (Error){0};
    if (!went_ahead && !upload_contents(link, path, name.text, streamed, refusal, error))
        return false;
    if (refusal->kind == 0 &&
        !(upload_end(link, trust, error) && send_ahead(agent, id, error) && upload_await_verdict(link, refusal, error)))
        return false;
    /* The fault may lie in the streamed part, or may have passed since the file went ahead. */
    if (refusal->kind == 0 || upload_needs_confirming(refusal) || (streamed == 0 && !went_ahead))
        return true;
    agent->ahead = (SentAhead){0};
    return upload_segment(link, path, name.text, trust, refusal, error);
}

static bool is_unfinished_on_source(const Agent *agent, SegmentId id)
{
    const ServerState *server = &agent->server;
    return server->primary && server->timeline == id.timeline && server->end < id.start + agent->inventory.segment_size;
}

/* This log, or the folder's last on its timeline. */
static SegmentId last_listed(const Agent *agent, SegmentId id)
{
    for (size_t i = 0; i < agent->listing.count; i++) {
        if (agent->listing.segments[i].timeline == id.timeline)
            id.start = scn_max(id.start, agent->listing.segments[i].start);
    }
    return id;
}

/* Whatever else the archive has on this timeline by now may be that other server's too. */
static void doubt_archive(Agent *agent, SegmentId id, const Error *reason)
{
    Scn last = last_listed(agent, id).start;
    /* A restore_command cannot be listed, so there the doubt goes on from one log to the next. */
    last += (agent->settings->archive_dir ? 1U : 2U) * (Scn)agent->inventory.segment_size;
    if (last > agent->memo.doubted_through)
        log_warning("the archive's copy is passed over: %s", reason->message);
    agent->memo.doubted_through = scn_max(last, agent->memo.doubted_through);
}

/* True if a running source has yet to finish a log that the archive has. */
static bool doubt_if_early(Agent *agent, SegmentId id)
{
    if (is_unfinished_on_source(agent, id))
        survey_source(agent, true);
    if (!survey_is_told(agent) || !is_unfinished_on_source(agent, id))
        return false;
    Error early;
    identity_refuse_early_log(name_of(agent, id).text, &early);
    doubt_archive(agent, id, &early);
    return true;
}

static bool send_servers_own(Agent *agent, SegmentId id, Error *refusal, Error *error)
{
    Path path;
    Error fault = {0};
    if (!fetch_from_server(agent, name_of(agent, id).text, &path, &fault))
        return true;
    const bool linked = upload(agent, id, path.text, NULL, UPLOAD_CONFIRMED, refusal, error);
    unlink(path.text);
    return linked;
}

static bool confirm_and_upload(Agent *agent, SegmentId id, const char *path, const LedgerEntry *entry, Error *refusal,
                               Error *error)
{
    const Author author =
        identity_find_author(agent->settings->conninfo, agent->link, path, name_of(agent, id).text, refusal);
    if (author == AUTHOR_SOURCE)
        return upload(agent, id, path, entry, UPLOAD_CONFIRMED, refusal, error);
    if (author == AUTHOR_UNKNOWN)
        return true;
    doubt_archive(agent, id, refusal);
    return send_servers_own(agent, id, refusal, error);
}

/* An agent can wait for its source. `run --once` also ships what a server has left for good, as before pg_upgrade. */
static UploadTrust trust_in_archive(const Agent *agent)
{
    if (!agent->settings->conninfo)
        return UPLOAD_CONFIRMED;
    return agent->once && agent->server.timeline == 0 ? UPLOAD_STOPPED : UPLOAD_UNCONFIRMED;
}

static bool send_file(Agent *agent, SegmentId id, const char *path, const LedgerEntry *entry, Attempt *attempt,
                      Error *error)
{
    Error *refusal = &attempt->reason;
    attempt->outcome = SEGMENT_WAITING;
    if (doubt_if_early(agent, id) || !survey_is_told(agent))
        return true;
    if (!hold_allows(&agent->hold, agent->link, id.start + agent->inventory.segment_size))
        return true;
    const UploadTrust trust = trust_in_archive(agent);
    LedgerEntry *known = ledger_entry(&agent->ledger, id);
    known->needs_confirming |= trust != UPLOAD_CONFIRMED && id.start < agent->memo.doubted_through;
    if (!known->needs_confirming && !upload(agent, id, path, entry, trust, refusal, error))
        return false;
    known->needs_confirming |= upload_needs_confirming(refusal);
    /* The source may have written over a copy's first log, and not yet over its later ones. */
    if (known->needs_confirming)
        doubt_if_early(agent, last_listed(agent, id));
    if (known->needs_confirming && !confirm_and_upload(agent, id, path, entry, refusal, error))
        return false;
    attempt->outcome = refusal->kind == 0 ? SEGMENT_SENT : SEGMENT_REFUSED;
    agent->segments_sent += refusal->kind == 0;
    return true;
}

/* The log that a server archives as it stops may be its only sign of life since the last look. */
static void note_last_log(Agent *agent, SegmentId id, const char *path)
{
    const Timestamp archived = path_modified(path);
    const Scn end = id.start + agent->inventory.segment_size;
    if (agent->server.timeline == 0 && archived != 0 && end > agent->seen_scn)
        survey_note_life(agent, end, clock_ms() - (clock_now() - archived) / 1000);
}

/* A fault in a file that has only just changed may be no more than a copy under way. */
static Attempt judge_fault(Agent *agent, const LedgerEntry *entry)
{
    if (ledger_is_settled(entry))
        return (Attempt){SEGMENT_REFUSED, *entry->fault};
    pass_again(agent, SETTLE_LOOK_MS);
    return (Attempt){.outcome = SEGMENT_WAITING};
}

bool archived_send(Agent *agent, SegmentId id, Attempt *attempt, Error *error)
{
    Path path;
    LedgerEntry *entry = NULL;
    if (!examine(agent, id, &path, &entry))
        return true;
    if (entry->sends >= PROMPT_SENDS && clock_ms() - entry->sent_at < RESEND_PAUSE_MS) {
        attempt->outcome = SEGMENT_REFUSED;
        error_set(&attempt->reason, ERROR_CORRUPT, "Put a good copy of it, and of the logs next to it, in the archive.",
                  "log \"%s\" is damaged: the mining host keeps setting it aside", name_of(agent, id).text);
        return true;
    }
    /* A refusal may have been for another copy, which the mining host has set aside since. */
    if (!entry->fault || entry->compared || clock_ms() - entry->sent_at > REFUSAL_LIFE_MS) {
        if (!send_file(agent, id, path.text, entry, attempt, error))
            return false;
        if (attempt->outcome == SEGMENT_WAITING || error_is_retryable(&attempt->reason))
            return true;
        if (attempt->outcome == SEGMENT_SENT)
            note_last_log(agent, id, path.text);
        ledger_keep(&entry->fault, &attempt->reason);
        entry->judged = true;
        entry->compared = false;
        entry->sends += attempt->outcome == SEGMENT_SENT;
        entry->sent_at = clock_ms();
    }
    if (entry->fault)
        *attempt = judge_fault(agent, entry);
    return true;
}

static bool fetch_and_send(Agent *agent, SegmentId id, bool from_server, Attempt *attempt, Error *error)
{
    Path path;
    if (!fetch_log(agent, name_of(agent, id).text, from_server, &path, &attempt->reason)) {
        attempt->outcome = attempt->reason.system_code == ENOENT ? SEGMENT_ABSENT : SEGMENT_REFUSED;
        return true;
    }
    attempt->reason = (Error){0};
    const bool linked = send_file(agent, id, path.text, NULL, attempt, error);
    unlink(path.text);
    return linked;
}

bool archived_fetch_and_send(Agent *agent, SegmentId id, Attempt *attempt, Error *error)
{
    /* A primary that died did not archive its last logs, and its successor archives only its own. */
    const bool from_server = !agent->settings->live && id.timeline < agent->server.timeline;
    if (!agent->settings->restore_command && !from_server)
        return true;
    LedgerEntry *entry = ledger_entry(&agent->ledger, id);
    /* What the archiver has reported since the last try would make a gap of a log that has come meanwhile. */
    const bool outdated = !agent->settings->live && entry->fetched_at < agent->probed_at;
    if (entry->fetch_fault && !outdated && clock_ms() - entry->fetched_at < agent->settings->rescan_ms) {
        attempt->reason = *entry->fetch_fault;
        attempt->outcome = attempt->reason.system_code == ENOENT ? SEGMENT_ABSENT : SEGMENT_REFUSED;
        return true;
    }
    if (!fetch_and_send(agent, id, from_server, attempt, error))
        return false;
    ledger_keep(&entry->fetch_fault, &attempt->reason);
    entry->fetched_at = clock_ms();
    return true;
}

/* A file that cannot be read does the receiver's good copy no harm. */
static bool compare_one(Agent *agent, LedgerEntry *entry, const char *path, Error *error)
{
    const Inventory *inventory = &agent->inventory;
    const SegmentHeader expected = {
        .timeline = entry->id.timeline,
        .start = entry->id.start,
        .system_id = inventory->system_id,
        .segment_size = inventory->segment_size,
    };
    Error refusal = {0};
    if (!upload_compare(agent->link, path, &expected, &refusal, error))
        return false;
    ledger_keep(&entry->fault, refusal.kind == ERROR_FAILED ? &refusal : &(Error){0});
    entry->judged = entry->compared = true;
    return true;
}

bool archived_compare(Agent *agent, Error *error)
{
    const Inventory *inventory = &agent->inventory;
    const Scn size = inventory->segment_size;
    const Scn end = segment_start(inventory_end(inventory, &inventory->newest), inventory->segment_size);
    const Scn first = end > COMPARED_SEGMENTS * size ? end - COMPARED_SEGMENTS * size : 0;
    int64_t through = agent->memo.compared_through;
    bool all_agree = true;
    for (Scn start = first; start < end; start += size) {
        const SegmentId id = {history_file_timeline(&inventory->newest, start, inventory->segment_size), start};
        Path path;
        LedgerEntry *entry = NULL;
        if (inventory_held(inventory, id) < size || !examine(agent, id, &path, &entry) ||
            entry->changed <= agent->memo.compared_through)
            continue;
        if ((!entry->judged || (entry->fault && entry->fault->kind != ERROR_FAILED)) &&
            !compare_one(agent, entry, path.text, error))
            return false;
        if (entry->fault && judge_fault(agent, entry).outcome == SEGMENT_REFUSED)
            problems_add(&agent->problems, entry->fault);
        all_agree &= !entry->fault;
        through = entry->changed > through ? entry->changed : through;
    }
    if (all_agree)
        agent->memo.compared_through = through;
    const Scn wanted = segment_start(inventory->wanted_from, inventory->segment_size);
    ledger_forget_before(&agent->ledger, scn_min(first, wanted));
    return true;
}
