#include "common/wire/transport.h"

#include "common/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PIPE_SIZE = 1 << 20
};

typedef struct {
    Transport transport;
    int input;
    int output;
} Descriptors;

static bool conclude(ssize_t result, size_t *count, Error *error)
{
    *count = result > 0 ? (size_t)result : 0;
    if (result > 0 || (result < 0 && (errno == EAGAIN || errno == EINTR)))
        return true;
    error_set(error, ERROR_TRANSIENT, NULL, "the other end closed the connection");
    error->system_code = ECONNRESET;
    return false;
}

static bool descriptors_read(Transport *transport, void *bytes, size_t size, size_t *got, Error *error)
{
    return conclude(read(((Descriptors *)transport)->input, bytes, size), got, error);
}

static bool descriptors_write(Transport *transport, const void *bytes, size_t size, size_t *put, Error *error)
{
    return conclude(write(((Descriptors *)transport)->output, bytes, size), put, error);
}

static struct pollfd descriptors_interest(const Transport *transport, bool writing)
{
    const Descriptors *descriptors = (const Descriptors *)transport;
    return writing ? (struct pollfd){.fd = descriptors->output, .events = POLLOUT}
                   : (struct pollfd){.fd = descriptors->input, .events = POLLIN};
}

static void descriptors_close(Transport *transport)
{
    free(transport);
}

Transport *transport_over_descriptors(int input, int output)
{
    fcntl(input, F_SETFL, fcntl(input, F_GETFL) | O_NONBLOCK);
    fcntl(output, F_SETFL, fcntl(output, F_GETFL) | O_NONBLOCK);
    /* A larger pipe lets sshd go on while the reader syncs. It does no harm if this fails. */
    fcntl(input, F_SETPIPE_SZ, PIPE_SIZE);
    Descriptors *descriptors = memory_alloc(sizeof *descriptors);
    *descriptors = (Descriptors){
        {descriptors_read, descriptors_write, descriptors_interest, descriptors_close},
        input,
        output,
    };
    return &descriptors->transport;
}
