/* The input is a block's payload. It gets valid checksums, so that it reaches the decoder, and then every format. */
#include "apply/format/format.h"
#include "common/queue/block.h"
#include "common/queue/decoder.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void print_block(const uint8_t *block, size_t size, const char *format, int descriptor)
{
    Decoder *decoder = decoder_new();
    Printer *printer = NULL;
    const Entry *entry = NULL;
    Error error;
    if (!printer_open(format, descriptor, NULL, &printer, &error) || !decoder_feed(decoder, block, size, &error))
        abort();
    bool printed = true;
    while (printed && decoder_next(decoder, &entry, &error) && entry)
        printed = printer_add(printer, entry, &error);
    if (printed && !printer_finish(printer, &error))
        abort();
    printer_close(printer);
    decoder_free(decoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const FORMATS[] = {"json", "summary", "sql", "undo", "debezium", "binary"};
    static File sink;
    Error error;
    if (!sink.path && !file_open(&sink, "/dev/null", O_WRONLY, &error))
        abort();
    uint8_t *block = memory_alloc(BLOCK_HEADER_SIZE + size);
    memcpy(block + BLOCK_HEADER_SIZE, data, size);
    block_seal(block, BLOCK_HEADER_SIZE + size);
    for (size_t i = 0; i < LENGTH_OF(FORMATS); i++)
        print_block(block, BLOCK_HEADER_SIZE + size, FORMATS[i], sink.descriptor);
    free(block);
    return 0;
}
