/* How to reach a receiver: the settings that [mining] and [propagate NAME] share. */
#pragma once

#include "common/cli/config.h"

/* clang-format off */
#define SSH_SETTINGS \
    {.key = "host", .type = SETTING_TEXT, .required = true}, \
    {.key = "port", .type = SETTING_NUMBER, .fallback = "22", .min = 1, .max = 65535}, \
    {.key = "user", .type = SETTING_TEXT, .fallback = "placer"}, \
    {.key = "identity_file", .type = SETTING_TEXT, .fallback = "/etc/placer/id_ed25519"}, \
    {.key = "known_hosts", .type = SETTING_TEXT, .fallback = "/etc/placer/known_hosts"}, \
    {.key = "timeout", .type = SETTING_DURATION, .fallback = "20s", .min = 1000, .max = 3600000}, \
    {.key = "compression_level", .type = SETTING_NUMBER, .fallback = "1", .min = 1, .max = 9}
/* clang-format on */

/* The texts are borrowed from the section. */
typedef struct {
    const char *host;
    int port;
    const char *user;
    const char *identity_file;
    const char *known_hosts;
    int64_t timeout_ms;
    int compression_level; /* zstd's */
} SshAddress;

SshAddress ssh_address_of(const Section *section);
