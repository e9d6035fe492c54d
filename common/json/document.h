/* Small state files: one JSON object with a "format_version", replaced atomically. Each is stored with a checksum, in
 * the members "checksum" and "checked", which callers neither see nor use. */
#pragma once

#include "common/json/tree.h"

/* The caller owns *document, which is NULL if there is no such file. A version past newest is refused, and damage is
 * ERROR_CORRUPT. */
MUST_CHECK bool document_load(const char *path, int newest_version, json_t **document, Error *error);
/* Fails if it is there and damaged, whatever its version. */
MUST_CHECK bool document_check(const char *path, Error *error);
/* Sets the document's "format_version" and stores it. */
MUST_CHECK bool document_save(const char *path, int version, json_t *document, bool durable, Error *error);

/* The one refusal for any stored format that a later release wrote. Returns false. */
bool format_too_new(Error *error, const char *what, int64_t found, int64_t newest);
