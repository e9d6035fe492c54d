#pragma once

#include "common/io/file.h"

typedef struct {
    char **names;
    size_t count;
    size_t capacity;
} NameList;

void name_list_add(NameList *list, const char *name);
void name_list_add_format(NameList *list, const char *format, ...) PRINTF_LIKE(2, 3);
bool name_list_has(const NameList *list, const char *name);
void name_list_free(NameList *list);

/* Creates it durably, with missing parents. One that exists is no error. */
MUST_CHECK bool folder_create(const char *path, Error *error);
/* The names in it, sorted bytewise. A missing folder leaves ENOENT in error->system_code. */
MUST_CHECK bool folder_list(const char *path, NameList *list, Error *error);
/* Makes creations, renames and removals in it durable. */
MUST_CHECK bool folder_sync(const char *path, Error *error);
/* Removes it with all that it holds. One that is already gone is no error. */
MUST_CHECK bool folder_remove(const char *path, Error *error);
MUST_CHECK bool folder_free_space(const char *path, uint64_t *bytes, Error *error);
/* The bytes of all files below it; what cannot be read counts as nothing. */
uint64_t folder_size(const char *path);
