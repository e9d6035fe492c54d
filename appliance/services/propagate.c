#include "appliance/service.h"
#include "apply/propagate/sender.h"
#include "common/home/source.h"
#include "common/wire/peer.h"

#include <inttypes.h>

static bool run_propagate(const ServiceContext *context, Error *error)
{
    return propagate_send(context->home, context->section, error);
}

static bool check_far_home(const json_t *source, const Inventory *inventory, Error *error)
{
    if (inventory->obstacle.kind != 0) {
        *error = inventory->obstacle;
        return false;
    }
    if (inventory->wanted_from != 0)
        return error_set(error, ERROR_CONFIG, "Propagate to a home of its own: `placer init`.",
                         "the receiving home mines logs itself");
    return inventory->system_id == 0 || source_knows_cluster(source, inventory->system_id) ||
           error_set(error, ERROR_CONFIG, "Give each source cluster its own home.",
                     "the receiving home serves another cluster, %" PRIu64, inventory->system_id);
}

static void examine_propagate(const ServiceContext *context, Findings *findings)
{
    const WorkerName subject = worker_name(context->section, ' ');
    Link *link = NULL;
    json_t *source = NULL;
    Inventory inventory = {0};
    Error error = {0};
    if (source_load(context->home, &source, &error) &&
        propagate_connect(context->home, context->section, &link, &error) && peer_ask(link, &inventory, &error) &&
        check_far_home(source, &inventory, &error))
        findings_add(findings, FINDING_OK, subject.text, NULL, "the receiving home on \"%s\" answers",
                     section_text(context->section, "host"));
    else
        findings_add_error(findings, subject.text, &error);
    inventory_free(&inventory);
    json_decref(source);
    link_close(link);
}

static const Service PROPAGATE = {
    .spec = &PROPAGATE_SECTION,
    .role = SERVICE_CONSUMER,
    .run = run_propagate,
    .examine = examine_propagate,
};
REGISTER_SERVICE(PROPAGATE);
