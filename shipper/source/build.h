/* A dictionary build: one database's catalog files, copied in backup mode and sent as they are read.
 *
 * The catalogs are locked against rewrites, though not against DDL. Backup mode makes the log between the build's start
 * and end hold an image of every page that changed, which mends whatever was read torn or stale. */
#pragma once

#include "common/build/manifest.h"
#include "shipper/settings.h"
#include "shipper/source/server.h"

/* The server's link takes the build. *home_system_id is the cluster that the home serves afterwards. */
MUST_CHECK bool build_send(const Settings *settings, const Server *server, Manifest *manifest, uint64_t *home_system_id,
                           Error *error);
