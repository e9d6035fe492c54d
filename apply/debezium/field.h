/* A column as a field of a Kafka Connect struct: its schema, and how its values are written. */
#pragma once

#include "apply/debezium/convert.h"
#include "common/queue/entry.h"

/* Debezium's decimal.handling.mode. */
typedef enum {
    DECIMALS_PRECISE,
    DECIMALS_STRING,
    DECIMALS_DOUBLE,
} DecimalMode;

typedef struct Mapping Mapping;

typedef struct {
    const Column *column;
    size_t index; /* in a row */
    bool required;
    bool is_array;
    const Mapping *mapping; /* of an array's elements */
    int size;               /* a decimal's precision, or the length of a bit string */
    int scale;
} Field;

Field field_of_column(const Table *table, size_t index, DecimalMode decimals);
/* Makes it a string of PostgreSQL's text, which can hold any value. */
void field_use_text(Field *field);

void field_add_schema(const Field *field, Buffer *out);
/* False if the field's type cannot hold the value. What has been appended is then to be dropped. */
bool field_add_value(const Field *field, const Value *value, Conversion *conversion);
