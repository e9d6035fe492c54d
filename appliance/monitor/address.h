#pragma once

#include "common/base/error.h"

#include <netinet/in.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} ListenAddress;

/* "127.0.0.1:9540", "[::1]:9540", "localhost:9540", or a port alone for loopback. */
bool address_parse(const char *text, ListenAddress *address);
/* A socket that listens there, which the caller closes. */
MUST_CHECK bool address_listen(const char *text, int *descriptor, Error *error);
