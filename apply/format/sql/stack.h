/* Pieces of text that come out newest first. All but the last megabyte wait in a scratch file. */
#pragma once

#include "apply/format/format.h"
#include "common/io/file.h"

/* A zeroed TextStack is empty and valid, and spills to TMPDIR. */
typedef struct {
    const char *scratch_folder;
    Buffer top; /* append a piece here, then call text_stack_push() */
    size_t piece_start;
    File file;
    uint64_t file_size;
} TextStack;

MUST_CHECK bool text_stack_push(TextStack *stack, Error *error);
/* Moves every piece to the output. */
MUST_CHECK bool text_stack_drain(TextStack *stack, Output *output, Error *error);
void text_stack_free(TextStack *stack);
