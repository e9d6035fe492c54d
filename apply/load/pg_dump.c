#include "apply/load/pg_dump.h"

#include "common/base/text.h"
#include "common/io/child.h"
#include "common/io/folder.h"
#include "common/pg/program_login.h"

#include <errno.h>
#include <glob.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * 1024,
    EXIT_POLL_MS = 1,
};

static const char *const PACKAGE_PATTERNS[] = {"/usr/lib/postgresql/*/bin/pg_dump", "/usr/pgsql-*/bin/pg_dump",
                                               "/usr/local/pgsql*/bin/pg_dump"};

static void read_to_end(int descriptor, Buffer *output)
{
    for (;;) {
        struct pollfd waited = {.fd = descriptor, .events = POLLIN};
        poll(&waited, 1, -1);
        const ssize_t got = read(descriptor, buffer_reserve(output, READ_SIZE), READ_SIZE);
        if (got > 0)
            output->size += (size_t)got;
        else if (got == 0 || (errno != EAGAIN && errno != EINTR))
            return;
    }
}

/* output gets what it wrote to both stdout and stderr. */
static bool run_program(const char *const *arguments, Buffer *output, Error *error)
{
    Child child = {0};
    if (!child_start(&child, arguments, error))
        return false;
    read_to_end(child.output, output);
    int status = 0;
    while (!child_has_ended(&child, &status))
        poll(NULL, 0, EXIT_POLL_MS);
    child_stop(&child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return true;
    const char *said = buffer_text(output);
    const char *cause = strstr(said, "error: ");
    said = cause ? cause + strlen("error: ") : said;
    return error_set(error, ERROR_FAILED, NULL, "\"%s\" failed: %.*s", arguments[0], (int)strcspn(said, "\n"), said);
}

/* 0 if it cannot be run. */
static int major_version_of(const char *program)
{
    if (access(program, X_OK) != 0)
        return 0;
    Buffer output = {0};
    Error ignored;
    const bool ran = run_program((const char *const[]){program, "--version", NULL}, &output, &ignored);
    const char *number = ran ? strstr(buffer_text(&output), ") ") : NULL;
    const int major = number ? (int)strtol(number + 2, NULL, 10) : 0;
    buffer_free(&output);
    return major;
}

typedef struct {
    int needed;
    int found;
    Path *program;
} Search;

/* The oldest that will do writes the SQL that most targets accept. */
static void consider(Search *search, const char *program)
{
    if (search->found == search->needed)
        return;
    const int major = major_version_of(program);
    if (major >= search->needed && (!search->found || major < search->found)) {
        search->found = major;
        *search->program = path_format("%s", program);
    }
}

static void search_everywhere(Search *search)
{
    const char *path = getenv("PATH");
    for (const char *folder = path ? path : ""; *folder; folder += *folder == ':') {
        const size_t size = strcspn(folder, ":");
        if (*folder == '/')
            consider(search, path_format("%.*s/pg_dump", (int)size, folder).text);
        folder += size;
    }
    for (size_t index = 0; index < LENGTH_OF(PACKAGE_PATTERNS); index++) {
        glob_t matches = {0};
        glob(PACKAGE_PATTERNS[index], 0, NULL, &matches);
        for (size_t at = 0; at < matches.gl_pathc; at++)
            consider(search, matches.gl_pathv[at]);
        globfree(&matches);
    }
}

bool pg_dump_find(const char *given, int server_version, Path *program, Error *error)
{
    Search search = {.needed = server_version / 10000, .program = program};
    if (given)
        consider(&search, given);
    else
        search_everywhere(&search);
    if (search.found)
        return true;
    error_set(error, ERROR_CONFIG, NULL, "cannot find a pg_dump of PostgreSQL %d or later %s%s", search.needed,
              given ? "at " : "in PATH or the usual folders", given ? given : "");
    return error_hint(error, "Install postgresql-client-%d, or give the program's path with --pg-dump.", search.needed);
}

static void list_arguments(const char *program, const char *conninfo, const SourceSnapshot *snapshot,
                           const json_t *left_out, const char *file, NameList *arguments)
{
    const char *const words[] = {program,
                                 "--schema-only",
                                 "--format=custom",
                                 "--no-sync",
                                 "--no-password",
                                 "--no-publications",
                                 "--no-subscriptions",
                                 "--no-security-labels",
                                 "--lock-wait-timeout=10s",
                                 "--encoding",
                                 PQparameterStatus(snapshot->connection, "client_encoding"),
                                 "--snapshot",
                                 snapshot->name,
                                 "--file",
                                 file,
                                 "--dbname",
                                 conninfo};
    for (size_t index = 0; index < LENGTH_OF(words); index++)
        name_list_add(arguments, words[index]);
    for (size_t index = 0; index < json_array_size(left_out); index++) {
        name_list_add(arguments, "--exclude-table");
        name_list_add(arguments, json_string_value(json_array_get(left_out, index)));
    }
}

static bool run_dump(const char *program, const char *conninfo, const SourceSnapshot *snapshot, const json_t *left_out,
                     const char *file, Error *error)
{
    ProgramLogin login;
    if (!program_login_begin(&login, snapshot->connection, conninfo, error))
        return false;
    NameList arguments = {0};
    list_arguments(program, buffer_text(&login.conninfo), snapshot, left_out, file, &arguments);
    const char **words = memory_zeroed(arguments.count + 1, sizeof *words);
    memcpy((void *)words, (const void *)arguments.names, arguments.count * sizeof *words);
    Buffer output = {0};
    const bool ran = run_program(words, &output, error);
    buffer_free(&output);
    free((void *)words);
    name_list_free(&arguments);
    program_login_end(&login);
    return ran;
}

bool pg_dump_schema(const char *program, const char *conninfo, const SourceSnapshot *snapshot, const json_t *left_out,
                    const char *scratch, Archive *archive, Error *error)
{
    *archive = (Archive){0};
    Buffer bytes = {0};
    const bool ok = run_dump(program, conninfo, snapshot, left_out, scratch, error) &&
                    file_load(scratch, INT32_MAX, &bytes, error) &&
                    archive_parse(bytes.data, bytes.size, archive, error);
    unlink(scratch);
    buffer_free(&bytes);
    if (!ok && !error->hint[0])
        error_hint(error, "If DDL was running on the source meanwhile, run the command again.");
    return ok || error_prefix(error, "could not read the source's schema");
}
