#include "appliance/monitor/server.h"

#include "appliance/monitor/address.h"
#include "appliance/monitor/metrics.h"
#include "appliance/status/display.h"
#include "appliance/status/problems.h"
#include "common/base/embed.h"
#include "common/json/print.h"

#include <microhttpd.h>

EMBED_TEXT(PAGE_HTML, "appliance/monitor/page/page.html");
EMBED_TEXT(PAGE_STYLE, "appliance/monitor/page/page.css");
EMBED_TEXT(PAGE_SCRIPT, "appliance/monitor/page/page.js");
EMBED_TEXT(CHART_SCRIPT, "appliance/monitor/page/chart.js");

enum {
    MAX_CONNECTIONS = 64,
    IDLE_SECONDS = 15,
};

/* Returns the HTTP status. */
typedef unsigned Responder(Sampler *sampler, Buffer *body);

typedef struct {
    const char *path;
    const char *type;
    const char *text; /* either this or respond */
    Responder *respond;
} Route;

static unsigned respond_metrics(Sampler *sampler, Buffer *body)
{
    metrics_render(body, sampler_status(sampler));
    return MHD_HTTP_OK;
}

static unsigned respond_health(Sampler *sampler, Buffer *body)
{
    const json_t *status = sampler_status(sampler);
    buffer_format(body, "%s\n", health_name(status_health(status)));
    display_problems(body, status);
    return status_health(status) == HEALTH_CRITICAL ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK;
}

static unsigned respond_status(Sampler *sampler, Buffer *body)
{
    json_add_tree(body, sampler_status(sampler), true);
    return MHD_HTTP_OK;
}

static unsigned respond_history(Sampler *sampler, Buffer *body)
{
    json_add_tree(body, sampler->history, false);
    return MHD_HTTP_OK;
}

#define PLAIN_TEXT "text/plain; charset=utf-8"

static const Route ROUTES[] = {
    {"/", "text/html; charset=utf-8", PAGE_HTML, NULL},
    {"/page.css", "text/css; charset=utf-8", PAGE_STYLE, NULL},
    {"/page.js", "text/javascript; charset=utf-8", PAGE_SCRIPT, NULL},
    {"/chart.js", "text/javascript; charset=utf-8", CHART_SCRIPT, NULL},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", NULL, respond_metrics},
    {"/healthz", PLAIN_TEXT, NULL, respond_health},
    {"/status.json", "application/json", NULL, respond_status},
    {"/history.json", "application/json", NULL, respond_history},
};

static unsigned route(Sampler *sampler, const char *method, const char *path, const char **type, Buffer *body)
{
    *type = PLAIN_TEXT;
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        buffer_add_text(body, "this server is read-only\n");
        return MHD_HTTP_METHOD_NOT_ALLOWED;
    }
    for (const Route *known = ROUTES; known < ROUTES + LENGTH_OF(ROUTES); known++) {
        if (strcmp(known->path, path) != 0)
            continue;
        *type = known->type;
        if (known->respond)
            return known->respond(sampler, body);
        buffer_add_text(body, known->text);
        return MHD_HTTP_OK;
    }
    buffer_add_text(body, "the pages here are /, /metrics, /healthz, /status.json and /history.json\n");
    return MHD_HTTP_NOT_FOUND;
}

static enum MHD_Result answer(void *sampler, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *upload,
                              size_t *upload_size, // NOLINT(readability-non-const-parameter): the library's type
                              void **request)
{
    (void)version, (void)upload, (void)upload_size, (void)request;
    Buffer body = {0};
    const char *type;
    const unsigned code = route(sampler, method, path, &type, &body);
    struct MHD_Response *response = MHD_create_response_from_buffer(body.size, body.data, MHD_RESPMEM_MUST_COPY);
    buffer_free(&body);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "Allow", "GET, HEAD");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy", "default-src 'self'; img-src data:");
    const enum MHD_Result queued = MHD_queue_response(connection, code, response);
    MHD_destroy_response(response);
    return queued;
}

bool server_open(const char *listen, Sampler *sampler, Server **server, Error *error)
{
    int descriptor;
    if (!address_listen(listen, &descriptor, error))
        return false;
    *server = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, sampler, MHD_OPTION_LISTEN_SOCKET, descriptor,
                               MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
                               (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    return *server || error_system(error, "could not start the HTTP server on %s", listen);
}

void server_close(Server *server)
{
    if (server)
        MHD_stop_daemon(server);
}

int server_descriptor(Server *server)
{
    return MHD_get_daemon_info(server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

int64_t server_serve(Server *server)
{
    MHD_UNSIGNED_LONG_LONG wait_ms;
    MHD_run(server);
    return MHD_get_timeout(server, &wait_ms) == MHD_YES ? (int64_t)wait_ms : INT64_MAX;
}
