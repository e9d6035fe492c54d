/* --format binary: the queue's own blocks. */
#include "apply/format/format.h"
#include "common/queue/encoder.h"

static bool add_block(void *context, const uint8_t *block, size_t size, bool ends_at_commit, Error *error)
{
    (void)ends_at_commit; /* a block may hold whole transactions before an open one, which its reader then drops */
    Output *output = context;
    buffer_add(&output->text, block, size);
    output->complete = output->text.size;
    return output_make_room(output, error);
}

static void *binary_open(Output *output)
{
    return encoder_new(add_block, output);
}

static bool binary_add(void *state, const Entry *entry, Error *error)
{
    return encoder_add(state, entry, error);
}

static bool binary_flush(void *state, Error *error)
{
    return encoder_flush(state, error);
}

static void binary_close(void *state)
{
    encoder_free(state);
}

const Format FORMAT_BINARY = {
    .name = "binary", .open = binary_open, .add = binary_add, .flush = binary_flush, .close = binary_close};
