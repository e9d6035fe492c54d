/* What all the events of one table share: its topic, and the fields and schemas of its keys and rows. */
#pragma once

#include "apply/debezium/field.h"

typedef struct {
    Field *fields;
    size_t count;
    Buffer labels;    /* "name": for each field, end to end */
    uint32_t *starts; /* of each label, and the end of the last */
    Buffer schema;    /* of the key, or of the whole envelope */
} Struct;

typedef struct {
    const Table *table; /* retained */
    char *topic;
    Buffer names; /* the table's members of "source" */
    Struct key;   /* no fields if the table has no key */
    Struct row;
    bool warned; /* that a value went as text */
} Layout;

NEVER_NULL Layout *layout_new(const char *prefix, const Table *table, DecimalMode decimals);
void layout_free(void *layout); /* accepts NULL */

/* The schema of a key or an envelope with these fields, which may differ from the layout's own. */
void layout_add_key_schema(const Layout *layout, const Field *fields, Buffer *out);
void layout_add_envelope_schema(const Layout *layout, const Field *fields, Buffer *out);

extern const char MESSAGE_KEY_SCHEMA[], MESSAGE_SCHEMA[];

/* The parts joined by dots, in the characters that Kafka allows. name may be NULL. The caller frees it. */
NEVER_NULL char *topic_name(const char *prefix, const char *middle, const char *name);
