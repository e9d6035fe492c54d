/* --format debezium: a line for each event, which is its value with "topic" and "key" put first. */
#include "apply/debezium/events.h"
#include "apply/format/format.h"

static bool print_event(void *context, const Event *event, Error *error)
{
    Output *output = context;
    Buffer *out = &output->text;
    if (!output_make_room(output, error))
        return false;
    buffer_add_text(out, "{\"topic\":\"");
    buffer_add_text(out, event->topic);
    buffer_add_text(out, "\",\"key\":");
    if (event->key)
        buffer_add(out, event->key->data, event->key->size);
    else
        buffer_add_text(out, "null");
    buffer_add_char(out, ',');
    buffer_add(out, event->value->data + 1, event->value->size - 1);
    buffer_add_char(out, '\n');
    return true;
}

static void *debezium_open(Output *output)
{
    return events_new(&(EventSettings){.schemas = true}, print_event, output);
}

static bool debezium_add(void *state, const Entry *entry, Error *error)
{
    return events_add(state, entry, error);
}

static void debezium_close(void *state)
{
    events_free(state);
}

const Format FORMAT_DEBEZIUM = {
    .name = "debezium", .open = debezium_open, .add = debezium_add, .close = debezium_close};
