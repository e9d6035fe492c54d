#include "appliance/monitor/address.h"

#include "common/base/text.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

bool address_parse(const char *text, ListenAddress *address)
{
    const char *colon = strrchr(text, ':');
    uint64_t port;
    if (!text_parse_u64(colon ? colon + 1 : text, &port) || port == 0 || port > UINT16_MAX)
        return false;
    const int length = colon ? (int)(colon - text) : 0;
    const bool bracketed = length >= 2 && text[0] == '[' && colon[-1] == ']';
    char host[INET6_ADDRSTRLEN + 1];
    snprintf(host, sizeof host, "%.*s", bracketed ? length - 2 : length, bracketed ? text + 1 : text);
    if (bracketed) {
        *address = (ListenAddress){.v6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)}};
        return inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1;
    }
    *address = (ListenAddress){.v4 = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)}};
    const bool loopback = !host[0] || strcasecmp(host, "localhost") == 0;
    return inet_pton(AF_INET, loopback ? "127.0.0.1" : host, &address->v4.sin_addr) == 1;
}

bool address_listen(const char *text, int *descriptor, Error *error)
{
    ListenAddress address;
    if (!address_parse(text, &address))
        return error_set(error, ERROR_CONFIG, NULL, "cannot listen on \"%s\"", text);
    const socklen_t size = address.any.sa_family == AF_INET ? sizeof address.v4 : sizeof address.v6;
    const int on = 1;
    *descriptor = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*descriptor >= 0 && setsockopt(*descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(*descriptor, &address.any, size) == 0 && listen(*descriptor, SOMAXCONN) == 0)
        return true;
    error_system(error, "could not listen on %s", text);
    if (*descriptor >= 0)
        close(*descriptor);
    return error_hint(error, "Under [monitor], set listen to an address of this host and a port of this home's own.");
}
