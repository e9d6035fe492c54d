#include "dict/types/outputs.h"

enum {
    FAMILY_IPV4 = 2,
    FAMILY_IPV6 = 3,
    IPV4_SIZE = 4,
    IPV6_SIZE = 16,
    IPV6_WORDS = 8,
};

typedef struct {
    size_t start;
    size_t length;
} Run;

static void add_ipv4(const uint8_t *address, Buffer *out)
{
    for (size_t i = 0; i < IPV4_SIZE; i++) {
        if (i > 0)
            buffer_add_char(out, '.');
        buffer_add_unsigned(out, address[i]);
    }
}

static unsigned word_at(const uint8_t *address, size_t index)
{
    return __builtin_bswap16(load_u16(address + 2 * index));
}

/* The first of the longest runs of two or more zero words; one that starts past the end if there is none. */
static Run longest_zeros(const uint8_t *address)
{
    Run best = {IPV6_WORDS, 0};
    size_t length = 0;
    for (size_t i = 0; i < IPV6_WORDS; i++) {
        length = word_at(address, i) == 0 ? length + 1 : 0;
        if (length >= 2 && length > best.length)
            best = (Run){i + 1 - length, length};
    }
    return best;
}

static void add_words(const uint8_t *address, size_t from, size_t to, Buffer *out)
{
    for (size_t i = from; i < to; i++) {
        const unsigned word = word_at(address, i);
        if (i > from)
            buffer_add_char(out, ':');
        for (int shift = 12; shift >= 0; shift -= 4) {
            if (word >> shift || shift == 0)
                buffer_add_char(out, HEX_LOWER[word >> shift & 15]);
        }
    }
}

static void add_ipv6(const uint8_t *address, Buffer *out)
{
    const Run zeros = longest_zeros(address);
    if (zeros.start == 0 && (zeros.length == 6 || (zeros.length == 5 && word_at(address, 5) == 0xFFFF))) {
        buffer_add_text(out, zeros.length == 6 ? "::" : "::ffff:");
        add_ipv4(address + IPV6_SIZE - IPV4_SIZE, out);
        return;
    }
    add_words(address, 0, zeros.start, out);
    if (zeros.length > 0)
        buffer_add_text(out, "::");
    add_words(address, zeros.start + zeros.length, IPV6_WORDS, out);
}

static bool add_address(Cursor in, bool always_masked, Buffer *out)
{
    const unsigned family = cursor_u8(&in), bits = cursor_u8(&in);
    if (family == FAMILY_IPV4 && in.left == IPV4_SIZE)
        add_ipv4(in.next, out);
    else if (family == FAMILY_IPV6 && in.left == IPV6_SIZE)
        add_ipv6(in.next, out);
    else
        return false;
    if (always_masked || bits < 8 * in.left) {
        buffer_add_char(out, '/');
        buffer_add_unsigned(out, bits);
    }
    return bits <= 8 * in.left;
}

bool output_inet(const Input *input, Buffer *out)
{
    return add_address(input_cursor(input), false, out);
}

bool output_cidr(const Input *input, Buffer *out)
{
    return add_address(input_cursor(input), true, out);
}

bool output_macaddr(const Input *input, Buffer *out)
{
    for (size_t i = 0; i < input->size; i++) {
        if (i > 0)
            buffer_add_char(out, ':');
        buffer_add_hex(out, input->bytes + i, 1, HEX_LOWER);
    }
    return true;
}
