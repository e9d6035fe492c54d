/* A Scalar holds the address in `order`, from its top bit; the mask's length in `size`; the family in `magnitude`. */
#include "common/rules/condition/address.h"

#include "common/base/text.h"

#include <arpa/inet.h>

typedef unsigned __int128 Bits;

enum {
    IPV4_BITS = 32,
    IPV6_BITS = 128,
};

bool address_read(const char *text, size_t size, Scalar *scalar)
{
    char copy[INET6_ADDRSTRLEN + sizeof "/128"] = {0};
    uint8_t bytes[sizeof(Bits)] = {0};
    if (size >= sizeof copy)
        return false;
    memcpy(copy, text, size);
    const bool is_ipv6 = strchr(copy, ':') != NULL;
    const uint64_t width = is_ipv6 ? IPV6_BITS : IPV4_BITS;
    uint64_t mask_length = width;
    char *slash = strchr(copy, '/');
    if (slash)
        *slash = '\0';
    if ((slash && !text_parse_u64(slash + 1, &mask_length)) || mask_length > width ||
        inet_pton(is_ipv6 ? AF_INET6 : AF_INET, copy, bytes) != 1)
        return false;

    Bits bits = 0;
    for (size_t i = 0; i < sizeof bytes; i++)
        bits = bits << 8 | bytes[i];
    *scalar = (Scalar){.order = (Wide)bits, .size = mask_length, .magnitude = is_ipv6};
    return true;
}

static int compare_bits(Bits left, Bits right)
{
    return (left > right) - (left < right);
}

/* By family, then by the network bits that both have, then by mask length, then by all bits. */
int address_compare(const Scalar *left, const Scalar *right)
{
    const size_t shared = left->size < right->size ? left->size : right->size;
    const Bits mask = shared == 0 ? 0 : ~(Bits)0 << (IPV6_BITS - shared);
    int order = (int)(left->magnitude - right->magnitude);
    if (!order)
        order = compare_bits((Bits)left->order & mask, (Bits)right->order & mask);
    if (!order)
        order = compare_bits(left->size, right->size);
    return order ? order : compare_bits((Bits)left->order, (Bits)right->order);
}
