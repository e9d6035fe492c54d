/* What a source role that is no superuser needs. The grants of functions hold in one database, so give them in each
 * that is built. Together they amount to reading all of the cluster's data. */
#pragma once

#include "common/base/buffer.h"

/* Each of these appends statements, one a line. */
/* For `placer-ship build`. */
void grants_add_build(Buffer *sql, const char *role, int server_version);
/* For `placer-ship switch` and archive_lag_target. */
void grants_add_switch(Buffer *sql, const char *role);
/* For hold_for. */
void grants_add_statistics(Buffer *sql, const char *role);
/* For live = on. */
void grants_add_replication(Buffer *sql, const char *role);
/* All of those. */
void grants_add_sql(Buffer *sql, const char *role, int server_version);

/* The functions of the first two, with ", " between them. */
const char *grants_build_functions(int server_version);
const char *grants_switch_functions(void);
