#include "common/ssh/session.h"

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/io/file.h"
#include "common/ssh/algorithms.h"
#include "common/ssh/known_hosts.h"
#include "common/ssh/socket.h"

#include <errno.h>
#include <stdlib.h>

enum {
    WAIT_SLICE_MS = 250,
    REMOTE_WORDS_LIMIT = 600,
    KEY_FILE_LIMIT = 64 * 1024,
};

static const char KEY_EXCHANGES[] = "curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp256,"
                                    "ecdh-sha2-nistp384,ecdh-sha2-nistp521,diffie-hellman-group-exchange-sha256,"
                                    "diffie-hellman-group16-sha512,diffie-hellman-group14-sha256";
static const char CIPHERS[] = "aes128-gcm@openssh.com,aes256-gcm@openssh.com,aes128-ctr,aes256-ctr,aes192-ctr";
static const char MACS[] = "hmac-sha2-256-etm@openssh.com,hmac-sha2-256,hmac-sha2-512-etm@openssh.com,hmac-sha2-512";

typedef struct {
    Transport transport;
    SshSocket socket;
    LIBSSH2_SESSION *session;
    LIBSSH2_CHANNEL *channel;
    Buffer remote_words;
    int64_t deadline; /* for setting up */
} Ssh;

static const char *last_failure(const Ssh *ssh)
{
    char *message = NULL;
    libssh2_session_last_error(ssh->session, &message, NULL, 0);
    return ssh->socket.failure != 0 ? strerror(ssh->socket.failure) : message;
}

/* While setting up: whether a call that gave this result is to be made again. */
static bool again(Ssh *ssh, int result)
{
    if (result != LIBSSH2_ERROR_EAGAIN || stop_requested() || clock_ms() > ssh->deadline)
        return false;
    ssh_socket_flush(&ssh->socket);
    ssh_socket_acknowledge(&ssh->socket);
    struct pollfd interest = ssh_socket_interest(&ssh->socket);
    poll(&interest, 1, WAIT_SLICE_MS);
    return true;
}

static bool fail_set_up(const Ssh *ssh, const SshAddress *address, int result, Error *error)
{
    return error_set(error, ERROR_TRANSIENT, "Check that sshd is what listens there, and read its log.",
                     "could not set up SSH with \"%s\" port %d: %s", address->host, address->port,
                     result == LIBSSH2_ERROR_EAGAIN ? "it timed out"
                     : ssh->socket.ended            ? "the connection was cut"
                                                    : last_failure(ssh));
}

/* libssh2 reports a link that broke during the key exchange just as it does algorithms that differ. */
static bool algorithms_differ(const Ssh *ssh, int result)
{
    return result == LIBSSH2_ERROR_KEX_FAILURE && !ssh_socket_is_cut(&ssh->socket) &&
           libssh2_session_banner_get(ssh->session) && !libssh2_session_methods(ssh->session, LIBSSH2_METHOD_MAC_SC);
}

static bool shake_hands(Ssh *ssh, const KnownHost *known, const SshAddress *address, Error *error)
{
    algorithms_prefer(ssh->session, LIBSSH2_METHOD_KEX, KEY_EXCHANGES);
    algorithms_prefer(ssh->session, LIBSSH2_METHOD_CRYPT_CS, CIPHERS);
    algorithms_prefer(ssh->session, LIBSSH2_METHOD_CRYPT_SC, CIPHERS);
    algorithms_prefer(ssh->session, LIBSSH2_METHOD_MAC_CS, MACS);
    algorithms_prefer(ssh->session, LIBSSH2_METHOD_MAC_SC, MACS);
    ssh->deadline = clock_ms() + address->timeout_ms;
    int result = 0;
    do
        result = libssh2_session_handshake(ssh->session, ssh->socket.descriptor);
    while (again(ssh, result));
    if (algorithms_differ(ssh, result))
        return known_host_explain_mismatch(known, address, error);
    return result == 0 ? known_host_verify(known, ssh->session, address, error)
                       : fail_set_up(ssh, address, result, error);
}

static bool hint_keygen(const SshAddress *address, const char *lead, Error *error)
{
    error->kind = ERROR_CONFIG;
    return error_hint(error,
                      "%s `ssh-keygen -t ed25519 -N '' -f %s` makes a key that works. Its .pub goes in the "
                      "authorized_keys of \"%s\" on that host, after restrict,command=\"placer receive -D HOME\".",
                      lead, address->identity_file, address->user);
}

static bool check_key_file(const SshAddress *address, Error *error)
{
    Buffer key = {0};
    bool done = file_load(address->identity_file, KEY_FILE_LIMIT, &key, error);
    if (done && !strstr(buffer_text(&key), "PRIVATE KEY"))
        done = error_set(error, ERROR_CONFIG, NULL, "\"%s\" is not a private key", address->identity_file);
    if (key.data)
        explicit_bzero(key.data, key.size);
    buffer_free(&key);
    return done || hint_keygen(address, "identity_file must be a private key that this user can read.", error);
}

/* "Unverified" is also what libssh2 says when no answer came. A server that did refuse will still list its methods. */
static bool key_was_refused(Ssh *ssh, const SshAddress *address, int result)
{
    if (result != LIBSSH2_ERROR_PUBLICKEY_UNVERIFIED || ssh_socket_is_cut(&ssh->socket))
        return result == LIBSSH2_ERROR_AUTHENTICATION_FAILED;
    while (!libssh2_userauth_list(ssh->session, address->user, (unsigned)strlen(address->user))) {
        if (!again(ssh, libssh2_session_last_errno(ssh->session)))
            return false;
    }
    return true;
}

static bool log_in(Ssh *ssh, const SshAddress *address, Error *error)
{
    int result = 0;
    do
        result = libssh2_userauth_publickey_fromfile(ssh->session, address->user, NULL, address->identity_file, "");
    while (again(ssh, result));
    if (result == 0)
        return true;
    if (result == LIBSSH2_ERROR_FILE) {
        error_set(error, ERROR_CONFIG, NULL, "cannot use key \"%s\": %s", address->identity_file, last_failure(ssh));
        return hint_keygen(address, "The key must have no passphrase.", error);
    }
    if (!key_was_refused(ssh, address, result))
        return fail_set_up(ssh, address, result, error);
    error_set(error, ERROR_CONFIG, NULL, "\"%s\" did not accept key \"%s\" for user \"%s\"", address->host,
              address->identity_file, address->user);
    return hint_keygen(address,
                       libssh2_version(0x010b00) ? "Check `user` and authorized_keys."
                                                 : "Check `user` and authorized_keys. An RSA key will not do, as this "
                                                   "libssh2 signs with SHA-1 only:",
                       error);
}

static bool start_command(Ssh *ssh, const SshAddress *address, const char *command, Error *error)
{
    int result = 0;
    do {
        ssh->channel = libssh2_channel_open_session(ssh->session);
        result = ssh->channel ? 0 : libssh2_session_last_errno(ssh->session);
    } while (again(ssh, result));
    if (ssh->channel) {
        do
            result = libssh2_channel_exec(ssh->channel, command);
        while (again(ssh, result));
    }
    return (ssh->channel && result == 0) || fail_set_up(ssh, address, result, error);
}

static void collect_remote_words(Ssh *ssh)
{
    char words[1024];
    for (ssize_t got = 0; (got = libssh2_channel_read_stderr(ssh->channel, words, sizeof words)) > 0;) {
        for (ssize_t i = 0; i < got && ssh->remote_words.size < REMOTE_WORDS_LIMIT; i++)
            buffer_add_char(&ssh->remote_words, (unsigned char)words[i] < ' ' ? ' ' : words[i]);
    }
}

static bool fail_closed(Ssh *ssh, Error *error)
{
    const bool ended = libssh2_channel_eof(ssh->channel) == 1;
    char *reason = string_copy(ended ? "the receiver ended" : last_failure(ssh));
    collect_remote_words(ssh);
    while (ssh->remote_words.size > 0 && ssh->remote_words.data[ssh->remote_words.size - 1] == ' ')
        ssh->remote_words.size--;
    const bool spoke = ssh->remote_words.size > 0;
    error_set(error, ERROR_TRANSIENT,
              spoke ? "The key's line in authorized_keys must force `placer receive -D HOME`, with placer's full path."
                    : NULL,
              "the SSH connection was lost: %s%s%s", reason, spoke ? ", saying: " : "",
              buffer_text(&ssh->remote_words));
    free(reason);
    error->system_code = ECONNRESET;
    return false;
}

static bool conclude(Ssh *ssh, ssize_t result, size_t *count, Error *error)
{
    *count = result > 0 ? (size_t)result : 0;
    if (result > 0)
        return true;
    if ((result < 0 && result != LIBSSH2_ERROR_EAGAIN) || ssh->socket.failure != 0 ||
        libssh2_channel_eof(ssh->channel) == 1)
        return fail_closed(ssh, error);
    return true;
}

static bool ssh_read(Transport *transport, void *bytes, size_t size, size_t *got, Error *error)
{
    Ssh *ssh = (Ssh *)transport;
    ssh_socket_flush(&ssh->socket);
    /* Unread stderr would hide the channel's end. It goes first, since reading it can take in other data too. */
    collect_remote_words(ssh);
    return conclude(ssh, libssh2_channel_read(ssh->channel, bytes, size), got, error);
}

static bool ssh_write(Transport *transport, const void *bytes, size_t size, size_t *put, Error *error)
{
    Ssh *ssh = (Ssh *)transport;
    const bool has_room = ssh_socket_flush(&ssh->socket);
    return conclude(ssh, has_room ? libssh2_channel_write(ssh->channel, bytes, size) : 0, put, error);
}

static struct pollfd ssh_interest(const Transport *transport, bool writing)
{
    struct pollfd interest = ssh_socket_interest(&((const Ssh *)transport)->socket);
    /* A write reads nothing until the socket has room. */
    if (writing && interest.events & POLLOUT)
        interest.events = POLLOUT;
    return interest;
}

static void ssh_close(Transport *transport)
{
    Ssh *ssh = (Ssh *)transport;
    if (ssh->session) {
        if (ssh->channel)
            libssh2_session_disconnect(ssh->session, "done");
        /* With the socket shut, libssh2 frees everything without waiting for the server. */
        ssh_socket_shut(&ssh->socket);
        libssh2_session_free(ssh->session);
    }
    ssh_socket_close(&ssh->socket);
    buffer_free(&ssh->remote_words);
    free(ssh);
    libssh2_exit();
}

bool ssh_open(const SshAddress *address, const char *command, Transport **transport, Error *error)
{
    if (libssh2_init(0) != 0)
        return error_set(error, ERROR_FAILED, NULL, "cannot start libssh2");
    Ssh *ssh = memory_alloc(sizeof *ssh);
    *ssh = (Ssh){.transport = {ssh_read, ssh_write, ssh_interest, ssh_close}, .socket = {.descriptor = -1}};
    ssh->session = ssh_socket_new_session(&ssh->socket);
    KnownHost known = {0};
    const bool done = (ssh->session || error_set(error, ERROR_TRANSIENT, NULL, "could not start SSH: out of memory")) &&
                      check_key_file(address, error) && known_host_load(&known, ssh->session, address, error) &&
                      ssh_socket_connect(&ssh->socket, address, error) && shake_hands(ssh, &known, address, error) &&
                      log_in(ssh, address, error) && start_command(ssh, address, command, error);
    known_host_free(&known);
    if (!done)
        ssh_close(&ssh->transport);
    *transport = done ? &ssh->transport : NULL;
    return done;
}
