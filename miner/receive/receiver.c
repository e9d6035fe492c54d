#include "miner/receive/receiver.h"

#include "common/base/signals.h"
#include "common/base/version.h"
#include "common/home/report.h"
#include "miner/receive/admission.h"
#include "miner/receive/build_upload.h"
#include "miner/receive/holdings.h"
#include "miner/receive/leadership.h"
#include "miner/receive/live_log.h"
#include "miner/receive/log_upload.h"
#include "miner/receive/relay.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MIN_TIMEOUT_MS = 1000,
    MAX_TIMEOUT_MS = 3600 * 1000,
};

typedef struct {
    const char *home;
    MinFree *min_free_of;
    uint64_t min_free;
    Link *link;
    bool greeted;
    Workspace workspace;
    Leadership leadership;
    Succession succession;
    AgentNews news;
    Timestamp last_contact;
    LiveLog live;
    LogUpload log;
    BuildUpload build;
    Relay *relay;
} Receiver;

/* Fills in the result. A failure is a refusal, after which the connection goes on. */
typedef bool Request(Receiver *receiver, const json_t *request, json_t *result, Error *error);

static void publish_report(const Receiver *receiver, bool connected)
{
    if (!leadership_is_held(&receiver->leadership))
        return;
    json_t *report = news_to_report(&receiver->news);
    tree_set_bool(report, "connected", connected);
    tree_set_text(report, "node", receiver->leadership.name);
    tree_set_time(report, "last_contact", receiver->last_contact);
    report_publish(receiver->home, "receive", report);
}

static bool greet(Receiver *receiver, const json_t *request, json_t *result, Error *error)
{
    Leadership *leadership = &receiver->leadership;
    const int64_t timeout_ms = tree_int(request, "timeout_ms");
    if (receiver->greeted || timeout_ms < MIN_TIMEOUT_MS || timeout_ms > MAX_TIMEOUT_MS)
        return error_set(error, ERROR_CORRUPT, NULL, "the greeting is malformed or repeated");
    snprintf(leadership->sender, sizeof leadership->sender, "%s", tree_text_or_empty(request, "sender"));
    snprintf(leadership->name, sizeof leadership->name, "%s", tree_text_or_empty(request, "name"));
    link_set_timeout(receiver->link, timeout_ms);
    receiver->greeted = true;
    tree_set_text(result, "release", PLACER_VERSION);
    return true;
}

static bool take_news(Receiver *receiver, const json_t *tree, Error *error)
{
    const bool led = leadership_is_held(&receiver->leadership);
    if (!led && relay_is_fed(receiver->home))
        return error_set(error, ERROR_CONFIG, "Ship to the home that has the dictionary build.",
                         "cannot ship logs to a home whose queue is fed by propagation");
    receiver->news = news_from_tree(tree);
    if (receiver->succession.agent_since == 0)
        receiver->succession.agent_since = clock_ms();
    if (!succession_hear(&receiver->succession, &receiver->news, true, error) ||
        !leadership_claim(&receiver->leadership, &receiver->news, succession_rank(&receiver->succession), error))
        return false;
    receiver->last_contact = clock_now();
    publish_report(receiver, true);
    return led || !leadership_is_held(&receiver->leadership) || receiver->relay ||
           live_log_recover(&receiver->live, error);
}

static bool take_server(Receiver *receiver, const json_t *request, Error *error)
{
    const json_t *tree = json_object_get(request, "server");
    const AgentNews news = news_from_tree(tree);
    return !tree || succession_hear(&receiver->succession, &news, tree_bool(request, "ships"), error);
}

static bool answer_ask(Receiver *receiver, const Frame *frame, Error *error)
{
    json_t *request = frame_tree(frame, error);
    const json_t *news = json_object_get(request, "agent");
    Inventory inventory = {0};
    receiver->min_free = receiver->live.min_free = receiver->min_free_of(receiver->home);
    bool done = request && (news ? take_news(receiver, news, error) : take_server(receiver, request, error)) &&
                live_log_sync(&receiver->live, error) &&
                holdings_take(receiver->home, receiver->min_free, &inventory, error);
    succession_inform(&receiver->succession, &inventory);
    inventory.key_is_forced = getenv("SSH_ORIGINAL_COMMAND") != NULL; /* sshd sets it for a forced command */
    inventory.leading = leadership_is_held(&receiver->leadership);
    done = done && link_send_tree(receiver->link, FRAME_INVENTORY, inventory_to_tree(&inventory), error);
    inventory_free(&inventory);
    json_decref(request);
    return done;
}

static bool store_history(Receiver *receiver, const json_t *request, json_t *result, Error *error)
{
    (void)result;
    const json_t *text = json_object_get(request, "text");
    const int64_t timeline = tree_int(request, "timeline");
    const uint64_t system_id = tree_u64(request, "system_id");
    if (!json_is_string(text) || json_string_length(text) > HISTORY_MAX_SIZE || timeline < 2 || timeline > UINT32_MAX)
        return error_set(error, ERROR_CORRUPT, NULL, "the request holds no possible timeline history");
    return (system_id == 0 ||
            admission_check_cluster(receiver->home, history_name((uint32_t)timeline).text, system_id, error)) &&
           succession_offer(&receiver->succession, (uint32_t)timeline, json_string_value(text),
                            json_string_length(text), news_time_ago(tree_int(request, "age_ms")), error);
}

static bool begin_log(Receiver *receiver, const Frame *frame, Error *error)
{
    json_t *request = frame_tree(frame, error);
    if (!request)
        return false;
    log_upload_begin(&receiver->log, receiver->home, &receiver->workspace, receiver->min_free, &receiver->succession,
                     request);
    json_decref(request);
    return true;
}

static bool add_to_log(Receiver *receiver, const Frame *frame, Error *error)
{
    if (!receiver->log.begun)
        return frame_refuse(frame, error);
    log_upload_add(&receiver->log, frame->payload, frame->size);
    return true;
}

static bool end_log(Receiver *receiver, const json_t *request, json_t *result, Error *error)
{
    if (!receiver->log.begun)
        return error_set(error, ERROR_CORRUPT, NULL, "cannot end a log that was not begun");
    if (tree_bool(request, "unless_restart") && log_upload_has_new_restart(&receiver->log, receiver->home) &&
        !(tree_bool(request, "allow_clean_stop") && log_upload_follows_clean_stop(&receiver->log, receiver->home))) {
        tree_set_bool(result, "restart", true);
        log_upload_drop(&receiver->log);
        return true;
    }
    return log_upload_end(&receiver->log, receiver->home, error);
}

static bool digest_log(Receiver *receiver, const json_t *request, json_t *result, Error *error)
{
    Cluster cluster;
    SegmentId id;
    uint32_t size = 0;
    uint32_t crc = 0;
    if (!log_store_cluster(receiver->home, &cluster, error) ||
        !log_request_id(request, cluster.segment_size, &id, error))
        return false;
    const Path path = log_store_path(receiver->home, id, cluster.segment_size, LOG_WHOLE);
    if (path_exists(path.text) && !admission_digest(path.text, &size, &crc, error))
        return false;
    tree_set_int(result, "size", size);
    tree_set_int(result, "crc", crc);
    return true;
}

static bool add_to_stream(Receiver *receiver, const Frame *frame, Error *error)
{
    Cursor data = cursor_over(frame->payload, frame->size);
    const uint32_t timeline = cursor_u32(&data);
    const Scn scn = cursor_u64(&data);
    if (data.overrun || !leadership_is_held(&receiver->leadership) || receiver->relay)
        return frame_refuse(frame, error);
    return succession_check_log(&receiver->succession, timeline, error) &&
           live_log_write(&receiver->live, timeline, scn, data.next, data.left, error);
}

static bool begin_build(Receiver *receiver, const json_t *request, json_t *result, Error *error)
{
    (void)result;
    return succession_check_build(&receiver->succession, error) &&
           build_upload_begin(&receiver->build, receiver->home, &receiver->workspace, receiver->min_free, request,
                              error);
}

static bool end_build(Receiver *receiver, const json_t *request, json_t *result, Error *error)
{
    Cluster cluster;
    if (!build_upload_end(&receiver->build, receiver->home, request, error) ||
        !log_store_cluster(receiver->home, &cluster, error))
        return false;
    tree_set_u64(result, "system_id", cluster.system_id);
    return true;
}

static bool begin_queue(Receiver *receiver, const json_t *request, json_t *result, Error *error)
{
    Leadership *leadership = &receiver->leadership;
    if (receiver->relay || leadership_is_held(leadership))
        return error_set(error, ERROR_CORRUPT, NULL, "propagation has to begin first, and once");
    if (!leadership_claim(leadership, &receiver->news, 0, error))
        return false;
    if (!leadership_is_held(leadership))
        return error_set(error, ERROR_TRANSIENT, "A home has one sender. Stop the other, or use a new home.",
                         "another sender is feeding the receiving home");
    if (relay_open(receiver->home, receiver->min_free, request, result, &receiver->relay, error))
        return true;
    leadership_release(leadership);
    return false;
}

/* A failure here leaves the queue's writer unusable, so it ends the connection. */
static bool sync_queue(Receiver *receiver, const Frame *frame, Error *error)
{
    json_t *request = frame_tree(frame, error);
    const bool synced = request && relay_sync(receiver->relay, request, error);
    receiver->news.source_scn = tree_scn(request, "through");
    receiver->last_contact = clock_now();
    json_decref(request);
    publish_report(receiver, true);
    return synced && link_send_tree(receiver->link, FRAME_RESULT, json_object(), error);
}

static bool answer(Receiver *receiver, const Frame *frame, Request *handle, Error *error)
{
    json_t *request = frame_tree(frame, error);
    if (!request)
        return false;
    json_t *result = json_object();
    Error refusal = {0};
    if (!handle(receiver, request, result, &refusal))
        tree_set(result, "refusal", error_to_tree(&refusal));
    json_decref(request);
    return link_send_tree(receiver->link, FRAME_RESULT, result, error);
}

static bool dispatch(Receiver *receiver, const Frame *frame, Error *error)
{
    if (!receiver->greeted && frame->kind != FRAME_HELLO)
        return frame_refuse(frame, error);
    switch (frame->kind) {
    case FRAME_HELLO:
        return answer(receiver, frame, greet, error);
    case FRAME_ASK:
        return answer_ask(receiver, frame, error);
    case FRAME_HISTORY:
        return answer(receiver, frame, store_history, error);
    case FRAME_LOG_BEGIN:
        return begin_log(receiver, frame, error);
    case FRAME_LOG_DATA:
        return add_to_log(receiver, frame, error);
    case FRAME_LOG_END:
        return answer(receiver, frame, end_log, error);
    case FRAME_LOG_DIGEST:
        return answer(receiver, frame, digest_log, error);
    case FRAME_LIVE_DATA:
        return add_to_stream(receiver, frame, error);
    case FRAME_BUILD_BEGIN:
        return answer(receiver, frame, begin_build, error);
    case FRAME_BUILD_DATA:
        return build_upload_add(&receiver->build, receiver->home, frame, error);
    case FRAME_BUILD_END:
        return answer(receiver, frame, end_build, error);
    case FRAME_QUEUE_BEGIN:
        return answer(receiver, frame, begin_queue, error);
    case FRAME_QUEUE_DATA:
        return receiver->relay ? relay_add(receiver->relay, frame, error) : frame_refuse(frame, error);
    case FRAME_QUEUE_SHOW:
        return receiver->relay ? relay_show(receiver->relay, frame, error) : frame_refuse(frame, error);
    case FRAME_QUEUE_SYNC:
        return receiver->relay ? sync_queue(receiver, frame, error) : frame_refuse(frame, error);
    default:
        return frame_refuse(frame, error);
    }
}

static bool await_frames(Receiver *receiver, Error *error)
{
    struct pollfd rival = {.fd = leadership_descriptor(&receiver->leadership), .events = POLLIN};
    if (!link_check_alive(receiver->link, error))
        return false;
    link_wait(receiver->link, &rival, 1, MAX_TIMEOUT_MS);
    return rival.revents == 0 || leadership_check(&receiver->leadership, error);
}

/* Returns only with an error, which may be that the sender has hung up. */
static void serve(Receiver *receiver, Error *error)
{
    for (Frame frame; !stop_requested();) {
        if (!link_poll(receiver->link, &frame, error) || !link_keep_alive(receiver->link, error) ||
            !(frame.kind != 0 ? dispatch(receiver, &frame, error) : await_frames(receiver, error)))
            return;
    }
    error_set(error, ERROR_TRANSIENT, NULL, "the receiver was told to stop");
}

bool receiver_serve(const char *home, MinFree *min_free_of, Link *link, Error *error)
{
    const uint64_t min_free = min_free_of(home);
    Receiver receiver = {
        .home = home,
        .min_free_of = min_free_of,
        .min_free = min_free,
        .link = link,
        .leadership = {.home = home},
        .live = {.home = home, .min_free = min_free},
    };
    receiver.succession =
        (Succession){.home = home, .sender = receiver.leadership.sender, .name = receiver.leadership.name};
    serve(&receiver, error);
    const bool hung_up = error->system_code == ECONNRESET;
    if (!hung_up)
        receiver.news.problem = *error;
    publish_report(&receiver, false);
    /* All is let go of first, since telling a sender that has gone takes a while. */
    relay_close(receiver.relay);
    live_log_close(&receiver.live);
    succession_end(&receiver.succession);
    leadership_release(&receiver.leadership);
    log_upload_drop(&receiver.log);
    build_upload_drop(&receiver.build);
    workspace_close(&receiver.workspace);
    if (!hung_up)
        link_send_error(link, error);
    return hung_up;
}
