#include "common/ssh/address.h"

/* The setting counts from the quickest level that is worth having, which zstd numbers below zero. */
static int zstd_level(int64_t setting)
{
    return setting == 1 ? -1 : (int)setting - 1;
}

SshAddress ssh_address_of(const Section *section)
{
    return (SshAddress){
        .host = section_text(section, "host"),
        .port = (int)section_number(section, "port"),
        .user = section_text(section, "user"),
        .identity_file = section_text(section, "identity_file"),
        .known_hosts = section_text(section, "known_hosts"),
        .timeout_ms = section_number(section, "timeout"),
        .compression_level = zstd_level(section_number(section, "compression_level")),
    };
}
