/* The read-only HTTP routes. It has no thread: the caller polls its descriptor. */
#pragma once

#include "appliance/monitor/sampler.h"

typedef struct MHD_Daemon Server;

MUST_CHECK bool server_open(const char *listen, Sampler *sampler, Server **server, Error *error);
void server_close(Server *server); /* accepts NULL */
int server_descriptor(Server *server);
/* Answers what can be answered now. Returns how many milliseconds may pass before the next call. */
int64_t server_serve(Server *server);
