#include "common/build/grants.h"

#include "common/pg/sql.h"

#define FILE_FUNCTIONS "pg_read_binary_file(text,bigint,bigint,boolean), pg_ls_dir(text)"

const char *grants_build_functions(int server_version)
{
    if (server_version < 150000)
        return "pg_start_backup(text,boolean,boolean), pg_stop_backup(boolean,boolean), " FILE_FUNCTIONS;
    return "pg_backup_start(text,boolean), pg_backup_stop(boolean), " FILE_FUNCTIONS;
}

const char *grants_switch_functions(void)
{
    return "pg_switch_wal()";
}

void grants_add_build(Buffer *sql, const char *role, int server_version)
{
    sql_format(sql, "GRANT EXECUTE ON FUNCTION %s TO %I;\n", grants_build_functions(server_version), role);
}

void grants_add_switch(Buffer *sql, const char *role)
{
    sql_format(sql, "GRANT EXECUTE ON FUNCTION %s TO %I;\n", grants_switch_functions(), role);
}

void grants_add_statistics(Buffer *sql, const char *role)
{
    sql_format(sql, "GRANT pg_read_all_stats TO %I;\n", role);
}

void grants_add_replication(Buffer *sql, const char *role)
{
    sql_format(sql, "ALTER ROLE %I REPLICATION;\n", role);
}

void grants_add_sql(Buffer *sql, const char *role, int server_version)
{
    grants_add_build(sql, role, server_version);
    grants_add_switch(sql, role);
    grants_add_statistics(sql, role);
    grants_add_replication(sql, role);
}
