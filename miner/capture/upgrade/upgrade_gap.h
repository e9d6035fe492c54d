/* Whether a change could lie between the end of an old cluster's log and a build of the cluster that pg_upgrade made
 * from it. Each check fails with ERROR_FAILED if one could. */
#pragma once

#include "common/build/manifest.h"
#include "miner/capture/saved/point.h"

/* pg_upgrade copies pg_xact, and stamps the new catalogs with the old cluster's next xid. So the build shows whether
 * any transaction committed that capture did not see commit. */
MUST_CHECK bool upgrade_check_old_side(const CommitPoint *point, const char *build_folder, const Manifest *build,
                                       Error *error);
/* Such a build carries the new cluster's whole log. Nothing in it may change the database's rows or definitions. */
MUST_CHECK bool upgrade_check_new_side(const char *build_folder, const Manifest *build, Error *error);
