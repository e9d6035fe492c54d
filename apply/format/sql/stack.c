/* A piece in memory is followed by its size, as a u64, and so is each run of pieces in the file. */
#include "apply/format/sql/stack.h"

enum {
    SPILL_SIZE = 1024 * 1024
};

bool text_stack_push(TextStack *stack, Error *error)
{
    Buffer *top = &stack->top;
    buffer_add_u64(top, top->size - stack->piece_start);
    stack->piece_start = top->size;
    if (top->size < SPILL_SIZE)
        return true;

    buffer_add_u64(top, top->size);
    if ((!stack->file.path && !file_open_scratch(&stack->file, stack->scratch_folder, error)) ||
        !file_write_at(&stack->file, top->data, top->size, stack->file_size, error))
        return false;
    stack->file_size += top->size;
    stack->piece_start = top->size = 0;
    return true;
}

static bool reload_last_run(TextStack *stack, Error *error)
{
    uint64_t size = 0;
    stack->file_size -= sizeof size;
    if (!file_read_exact(&stack->file, &size, sizeof size, stack->file_size, error))
        return false;
    stack->file_size -= size;
    if (!file_read_exact(&stack->file, buffer_reserve(&stack->top, size), size, stack->file_size, error))
        return false;
    stack->top.size = size;
    return true;
}

bool text_stack_drain(TextStack *stack, Output *output, Error *error)
{
    Buffer *top = &stack->top;
    stack->piece_start = 0;
    while (top->size > 0 || stack->file_size > 0) {
        if ((top->size == 0 && !reload_last_run(stack, error)) || !output_make_room(output, error))
            return false;
        const size_t size = load_u64(top->data + top->size - sizeof(uint64_t));
        top->size -= size + sizeof(uint64_t);
        buffer_add(&output->text, top->data + top->size, size);
    }
    return true;
}

void text_stack_free(TextStack *stack)
{
    buffer_free(&stack->top);
    file_close(&stack->file);
}
