#include "common/ssh/known_hosts.h"

#include "common/io/file.h"
#include "common/ssh/algorithms.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    FILE_LIMIT = 16 << 20,
    DEFAULT_PORT = 22,
    DIGEST_SIZE = 32,
    RAW_KEY = LIBSSH2_KNOWNHOST_TYPE_PLAIN | LIBSSH2_KNOWNHOST_KEYENC_RAW,
};

/* Best first. */
static const struct {
    int type;
    const char *algorithms;
} KEY_TYPES[] = {
    {LIBSSH2_KNOWNHOST_KEY_ED25519, "ssh-ed25519"},
    {LIBSSH2_KNOWNHOST_KEY_ECDSA_256, "ecdsa-sha2-nistp256"},
    {LIBSSH2_KNOWNHOST_KEY_ECDSA_384, "ecdsa-sha2-nistp384"},
    {LIBSSH2_KNOWNHOST_KEY_ECDSA_521, "ecdsa-sha2-nistp521"},
    {LIBSSH2_KNOWNHOST_KEY_SSHRSA, "rsa-sha2-512,rsa-sha2-256,ssh-rsa"},
};
static const unsigned ONLY_RSA = 1U << (LENGTH_OF(KEY_TYPES) - 1);

static int look_up(const KnownHost *known, const SshAddress *address, const char *key, size_t size, int type)
{
    char *host = string_copy(address->host);
    for (char *at = host; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    const int port = address->port == DEFAULT_PORT ? -1 : address->port;
    int result = libssh2_knownhost_checkp(known->entries, host, port, key, size, RAW_KEY | type, NULL);
    if (result == LIBSSH2_KNOWNHOST_CHECK_NOTFOUND)
        result = libssh2_knownhost_checkp(known->entries, address->host, port, key, size, RAW_KEY | type, NULL);
    free(host);
    return result;
}

static bool hint_keyscan(const SshAddress *address, const char *lead, Error *error)
{
    return error_hint(error,
                      "%s Run `ssh-keyscan -t ed25519 -p %d %s >> %s`, and compare the fingerprint with what "
                      "`ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub` prints on that host.",
                      lead, address->port, address->host, address->known_hosts);
}

static bool read_entries(KnownHost *known, char *text, const SshAddress *address, Error *error)
{
    char *rest = NULL;
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        if (line[strspn(line, " \t")] == '@')
            return error_set(error, ERROR_CONFIG, "Give placer a known_hosts file of its own, with plain host keys.",
                             "cannot use \"%s\": @revoked and @cert-authority lines are not supported",
                             address->known_hosts);
        /* A line that libssh2 cannot read can only fail to match. */
        libssh2_knownhost_readline(known->entries, line, strlen(line), LIBSSH2_KNOWNHOST_FILE_OPENSSH);
    }
    return true;
}

static void prefer_listed_types(KnownHost *known, LIBSSH2_SESSION *session, const SshAddress *address)
{
    for (size_t i = 0; i < LENGTH_OF(KEY_TYPES); i++) {
        if (look_up(known, address, "?", 1, KEY_TYPES[i].type) == LIBSSH2_KNOWNHOST_CHECK_MISMATCH)
            known->key_types |= 1U << i;
    }
    Buffer list = {0};
    for (size_t i = 0; i < LENGTH_OF(KEY_TYPES); i++) {
        if (known->key_types == 0 || known->key_types & 1U << i)
            buffer_format(&list, "%s%s", list.size > 0 ? "," : "", KEY_TYPES[i].algorithms);
    }
    algorithms_prefer(session, LIBSSH2_METHOD_HOSTKEY, buffer_text(&list));
    buffer_free(&list);
}

bool known_host_load(KnownHost *known, LIBSSH2_SESSION *session, const SshAddress *address, Error *error)
{
    *known = (KnownHost){.entries = libssh2_knownhost_init(session)};
    if (!known->entries)
        return error_set(error, ERROR_TRANSIENT, NULL, "could not start SSH: out of memory");
    Buffer contents = {0};
    const bool loaded = file_load(address->known_hosts, FILE_LIMIT, &contents, error);
    char *text = buffer_release(&contents);
    if (!loaded) {
        error->kind = ERROR_CONFIG;
        hint_keyscan(address, "known_hosts must be readable and list the host's key.", error);
    }
    const bool done = loaded && read_entries(known, text, address, error);
    free(text);
    if (done)
        prefer_listed_types(known, session, address);
    return done;
}

/* As ssh-keygen prints it: base64 with no padding. */
static void add_fingerprint(Buffer *out, const uint8_t *digest)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    buffer_add_text(out, "SHA256:");
    for (size_t bit = 0; digest && bit < (size_t)DIGEST_SIZE * 8; bit += 6) {
        const size_t byte = bit / 8;
        const unsigned pair = (unsigned)digest[byte] << 8 | (byte + 1 < DIGEST_SIZE ? digest[byte + 1] : 0U);
        buffer_add_char(out, DIGITS[pair >> (10 - bit % 8) & 63]);
    }
}

bool known_host_verify(const KnownHost *known, LIBSSH2_SESSION *session, const SshAddress *address, Error *error)
{
    size_t size = 0;
    const char *key = libssh2_session_hostkey(session, &size, NULL);
    if (key && look_up(known, address, key, size, 0) == LIBSSH2_KNOWNHOST_CHECK_MATCH)
        return true;
    Buffer fingerprint = {0};
    add_fingerprint(&fingerprint, (const uint8_t *)libssh2_hostkey_hash(session, LIBSSH2_HOSTKEY_HASH_SHA256));
    const bool listed = known->key_types != 0;
    error_set(error, ERROR_CONFIG, NULL, "the host key of \"%s\" port %d %s \"%s\": its fingerprint is %s",
              address->host, address->port, listed ? "does not match the one in" : "is not in", address->known_hosts,
              buffer_text(&fingerprint));
    buffer_free(&fingerprint);
    return hint_keyscan(address,
                        listed ? "Someone may be posing as that host. If its key was changed on purpose, remove the "
                                 "old line from known_hosts."
                               : "Add it to known_hosts.",
                        error);
}

bool known_host_explain_mismatch(const KnownHost *known, const SshAddress *address, Error *error)
{
    if (known->key_types == ONLY_RSA) {
        error_set(error, ERROR_CONFIG, NULL,
                  "\"%s\" lists only an RSA host key for \"%s\", which libssh2 %s cannot agree on with that server",
                  address->known_hosts, address->host, libssh2_version(0));
        return hint_keyscan(address, "Add the host's Ed25519 key.", error);
    }
    error_set(error, ERROR_CONFIG, NULL,
              "could not agree with \"%s\" port %d on a cipher and on a type of host key that \"%s\" lists",
              address->host, address->port, address->known_hosts);
    return hint_keyscan(address, "sshd must offer aes128-ctr or aes256-ctr with hmac-sha2-256, and a listed key.",
                        error);
}

void known_host_free(KnownHost *known)
{
    if (known->entries)
        libssh2_knownhost_free(known->entries);
    *known = (KnownHost){0};
}
