#include "common/base/conveyor.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    RING_SIZE = 16,
    MAX_WAITING_BYTES = 4 * 1024 * 1024, /* so that huge buffers go one at a time */
    MAX_KEPT_CAPACITY = 1024 * 1024,
};

/* The buffers from `returned` up to `sent` are the receiver's, and the others the sender's. */
struct Conveyor {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Buffer ring[RING_SIZE];
    uint64_t sent;
    uint64_t returned;
    size_t waiting_bytes;
    bool is_receiving;
    bool is_closed;
};

Conveyor *conveyor_new(void)
{
    Conveyor *conveyor = memory_alloc(sizeof *conveyor);
    *conveyor = (Conveyor){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    return conveyor;
}

void conveyor_free(Conveyor *conveyor)
{
    for (size_t at = 0; at < RING_SIZE; at++)
        buffer_free(&conveyor->ring[at]);
    free(conveyor);
}

static bool is_within(const Conveyor *conveyor, size_t buffers, size_t bytes)
{
    return conveyor->sent - conveyor->returned < buffers && conveyor->waiting_bytes <= bytes;
}

Buffer *conveyor_load(Conveyor *conveyor)
{
    pthread_mutex_lock(&conveyor->lock);
    while (!conveyor->is_closed && !is_within(conveyor, RING_SIZE, MAX_WAITING_BYTES))
        pthread_cond_wait(&conveyor->changed, &conveyor->lock);
    Buffer *buffer = conveyor->is_closed ? NULL : &conveyor->ring[conveyor->sent % RING_SIZE];
    pthread_mutex_unlock(&conveyor->lock);
    if (buffer)
        buffer_clear(buffer);
    return buffer;
}

void conveyor_send(Conveyor *conveyor)
{
    pthread_mutex_lock(&conveyor->lock);
    conveyor->waiting_bytes += conveyor->ring[conveyor->sent++ % RING_SIZE].size;
    pthread_mutex_unlock(&conveyor->lock);
    pthread_cond_signal(&conveyor->changed);
}

static void return_buffer(Conveyor *conveyor)
{
    Buffer *buffer = &conveyor->ring[conveyor->returned++ % RING_SIZE];
    conveyor->waiting_bytes -= buffer->size;
    if (buffer->capacity > MAX_KEPT_CAPACITY)
        buffer_free(buffer);
    /* A sender that is woken for each buffer would switch threads eight times as often. */
    if (is_within(conveyor, RING_SIZE / 2, MAX_WAITING_BYTES / 2))
        pthread_cond_signal(&conveyor->changed);
}

const Buffer *conveyor_receive(Conveyor *conveyor)
{
    pthread_mutex_lock(&conveyor->lock);
    if (conveyor->is_receiving)
        return_buffer(conveyor);
    while (conveyor->returned == conveyor->sent && !conveyor->is_closed)
        pthread_cond_wait(&conveyor->changed, &conveyor->lock);
    conveyor->is_receiving = conveyor->returned < conveyor->sent;
    const Buffer *buffer = conveyor->is_receiving ? &conveyor->ring[conveyor->returned % RING_SIZE] : NULL;
    pthread_mutex_unlock(&conveyor->lock);
    return buffer;
}

void conveyor_close(Conveyor *conveyor)
{
    pthread_mutex_lock(&conveyor->lock);
    conveyor->is_closed = true;
    pthread_mutex_unlock(&conveyor->lock);
    pthread_cond_signal(&conveyor->changed);
}
