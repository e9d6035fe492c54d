/* A catalog row, read by column name. A column that is null, or that this version lacks, reads as zero or empty.
 * Names must be string literals: they are remembered by address. */
#pragma once

#include "dict/catalog/database.h"

typedef struct {
    Database *database;
    Catalog catalog;
    Datum tuple; /* borrowed, in a record's form */
    Datum columns[CATALOG_MAX_COLUMNS];
} Row;

/* A malformed tuple fails the store. */
bool row_read(Database *database, Catalog catalog, Datum tuple, Row *row);

Datum row_datum(const Row *row, const char *column);
/* Any integer column. */
int64_t row_int(const Row *row, const char *column);
uint32_t row_oid(const Row *row, const char *column);
float row_float(const Row *row, const char *column);
char row_char(const Row *row, const char *column);
bool row_bool(const Row *row, const char *column);
/* A column of type name, in the database's own encoding. */
NEVER_NULL const char *row_name(const Row *row, const char *column);
/* A variable-length column without its header, in the row or in scratch. Zeroed if it is null or out of line. */
Datum row_payload(const Row *row, const char *column, Buffer *scratch);
/* The first column, which identifies the row or the object that it describes. */
uint32_t row_id(const Row *row);
/* These two take a list of columns that ends with NULL. */
bool row_differs(const Row *left, const Row *right, const char *const *columns);
uint32_t row_fingerprint(const Row *row, const char *const *columns);

#define COLUMNS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    NUMBER_LIST_MAX = 1600,
};

typedef struct {
    uint32_t items[NUMBER_LIST_MAX];
    size_t count;
} NumberList;

/* An array or vector of int2 or oid. */
void row_numbers(const Row *row, const char *column, NumberList *list);
/* Appends each element of a text array, with a NUL after it, and returns their number. */
size_t row_texts(const Row *row, const char *column, Buffer *texts);
