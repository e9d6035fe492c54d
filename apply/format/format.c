#include "apply/format/format.h"

#include "common/io/file.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum {
    WRITE_SIZE = 128 * 1024, /* few system calls, and still in the processor's cache */
    KEPT_CAPACITY = 64 * WRITE_SIZE,
    PIPE_SIZE = 1024 * 1024,
};

static const Format *const FORMATS[] = {&FORMAT_JSON, &FORMAT_SUMMARY,  &FORMAT_REDO,
                                        &FORMAT_UNDO, &FORMAT_DEBEZIUM, &FORMAT_BINARY};

struct Printer {
    const Format *format;
    void *state;
    Output output;
};

/* The text is dropped even if the write fails, so that nothing can be written twice. */
static bool write_first(Output *output, size_t size, Error *error)
{
    Buffer *text = &output->text;
    if (size == 0)
        return true;
    const bool written = descriptor_write(output->descriptor, "the output", text->data, size, error);
    text->size -= size;
    memmove(text->data, text->data + size, text->size);
    output->complete = 0;
    if (text->size == 0 && text->capacity > KEPT_CAPACITY)
        buffer_free(text);
    return written;
}

bool output_make_room(Output *output, Error *error)
{
    return output->text.size < WRITE_SIZE || write_first(output, output->text.size, error);
}

static bool refuse_format(const char *name, Error *error)
{
    Buffer names = {0};
    for (size_t i = 0; i < LENGTH_OF(FORMATS); i++)
        buffer_format(&names, "%s%s", i > 0 ? ", " : "", FORMATS[i]->name);
    error_set(error, ERROR_CONFIG, NULL, "there is no format \"%s\"", name);
    error_hint(error, "The formats are %s.", buffer_text(&names));
    buffer_free(&names);
    return false;
}

bool printer_open(const char *format, int descriptor, const char *scratch_folder, Printer **printer, Error *error)
{
    size_t index = 0;
    while (format && index < LENGTH_OF(FORMATS) && strcasecmp(format, FORMATS[index]->name) != 0)
        index++;
    *printer = NULL;
    if (index == LENGTH_OF(FORMATS))
        return refuse_format(format, error);
    if (FORMATS[index] == &FORMAT_BINARY && isatty(descriptor))
        return error_set(error, ERROR_CONFIG, "Send it to a file or a pipe.", "cannot print binary on a terminal");

    /* A pipe that takes whole writes lets its reader work beside us. Anything else just refuses. */
    (void)fcntl(descriptor, F_SETPIPE_SZ, PIPE_SIZE);
    Printer *opened = memory_alloc(sizeof *opened);
    *opened =
        (Printer){.format = FORMATS[index], .output = {.descriptor = descriptor, .scratch_folder = scratch_folder}};
    opened->state = opened->format->open(&opened->output);
    *printer = opened;
    return true;
}

bool printer_add(Printer *printer, const Entry *entry, Error *error)
{
    if (!printer->format->add(printer->state, entry, error))
        return false;
    if (entry->kind != ENTRY_COMMIT)
        return true;
    printer->output.complete = printer->output.text.size;
    return output_make_room(&printer->output, error);
}

bool printer_flush(Printer *printer, Error *error)
{
    return (!printer->format->flush || printer->format->flush(printer->state, error)) &&
           write_first(&printer->output, printer->output.complete, error);
}

bool printer_finish(Printer *printer, Error *error)
{
    if (printer->format->finish && !printer->format->finish(printer->state, error))
        return false;
    printer->output.complete = printer->output.text.size;
    return printer_flush(printer, error);
}

void printer_close(Printer *printer)
{
    if (!printer)
        return;
    printer->format->close(printer->state);
    buffer_free(&printer->output.text);
    free(printer);
}

bool printer_undoes(const Printer *printer)
{
    return printer->format == &FORMAT_UNDO;
}

bool printer_writes_script(const Printer *printer)
{
    return printer->format == &FORMAT_REDO || printer->format == &FORMAT_UNDO;
}
