/* What a build adds when the home serves another cluster, which this one may be an upgrade of: the evidence by which
 * `placer capture replace-source` tells that no change lies between the two. That is the catalogs' frozen xid, and this
 * cluster's log from its first segment to the build's end. */
#pragma once

#include "common/build/manifest.h"
#include "shipper/settings.h"
#include "shipper/source/server.h"

/* Call it before the build's end is sent. A log that cannot be found only leaves the evidence short. */
MUST_CHECK bool prelude_send(const Settings *settings, const Server *server, Manifest *manifest, Error *error);
