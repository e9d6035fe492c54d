/* A dictionary build on its way in. Its files are named by kind and number: the sender never gives a path. */
#pragma once

#include "common/json/tree.h"
#include "common/wire/frame.h"
#include "miner/receive/workspace.h"

/* A zeroed BuildUpload is idle. */
typedef struct {
    File announcement; /* open from the build's beginning to its end */
    Path folder;
    File file;
    uint64_t size; /* of that file so far */
    uint64_t min_free;
} BuildUpload;

MUST_CHECK bool build_upload_begin(BuildUpload *upload, const char *home, Workspace *workspace, uint64_t min_free,
                                   const json_t *request, Error *error);
MUST_CHECK bool build_upload_add(BuildUpload *upload, const char *home, const Frame *frame, Error *error);
/* True once the build is stored and recorded. */
MUST_CHECK bool build_upload_end(BuildUpload *upload, const char *home, const json_t *manifest_tree, Error *error);
void build_upload_drop(BuildUpload *upload);
