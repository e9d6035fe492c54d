#include "common/wire/peer.h"

#include "common/base/version.h"
#include "common/ssh/session.h"

/* A forced command takes its place. */
static const char REMOTE_COMMAND[] = "placer receive";

bool peer_connect(const SshAddress *address, const char *sender, const char *name, Link **link, Error *error)
{
    Transport *transport = NULL;
    *link = NULL;
    if (!ssh_open(address, REMOTE_COMMAND, &transport, error))
        return false;
    *link = link_new(transport, address->timeout_ms, address->compression_level);
    json_t *hello = json_object();
    tree_set_text(hello, "sender", sender);
    tree_set_text(hello, "name", name);
    tree_set_text(hello, "release", PLACER_VERSION);
    tree_set_int(hello, "timeout_ms", address->timeout_ms);
    if (peer_request(*link, FRAME_HELLO, hello, NULL, error))
        return true;
    link_close(*link);
    *link = NULL;
    return error_prefix(error, "could not start `placer receive` on \"%s\"", address->host);
}

bool peer_read_result(const Frame *frame, json_t **result, Error *error)
{
    if (frame->kind != FRAME_RESULT)
        return frame_refuse(frame, error);
    json_t *tree = frame_tree(frame, error);
    const json_t *refusal = json_object_get(tree, "refusal");
    const bool done = tree && (!refusal || error_from_tree(refusal, error));
    if (done && result)
        *result = tree;
    else
        json_decref(tree);
    return done;
}

bool peer_request(Link *link, FrameKind kind, json_t *request, json_t **result, Error *error)
{
    Frame frame;
    return link_send_tree(link, kind, request, error) && link_receive(link, &frame, error) &&
           peer_read_result(&frame, result, error);
}

bool peer_read_inventory(const Frame *frame, Inventory *inventory, Error *error)
{
    if (frame->kind != FRAME_INVENTORY)
        return frame_refuse(frame, error);
    json_t *tree = frame_tree(frame, error);
    const bool done = tree && (inventory_from_tree(tree, inventory) || frame_refuse(frame, error));
    json_decref(tree);
    if (!done)
        inventory_free(inventory);
    return done;
}

static bool ask_with(Link *link, json_t *request, Inventory *inventory, Error *error)
{
    Frame frame;
    return link_send_tree(link, FRAME_ASK, request, error) && link_receive(link, &frame, error) &&
           peer_read_inventory(&frame, inventory, error);
}

bool peer_ask(Link *link, Inventory *inventory, Error *error)
{
    return ask_with(link, json_object(), inventory, error);
}

bool peer_tell(Link *link, const AgentNews *news, bool ships, Inventory *inventory, Error *error)
{
    json_t *request = json_object();
    tree_set(request, "server", news_to_tree(news));
    tree_set_bool(request, "ships", ships);
    return ask_with(link, request, inventory, error);
}
