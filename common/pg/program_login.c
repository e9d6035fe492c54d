#include "common/pg/program_login.h"

#include "common/io/file.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SERVICE "placer"

enum {
    MAX_SERVICE_LINE = 1000 /* libpq reads 1024 bytes */
};

static bool add_service_line(Buffer *out, const PQconninfoOption *option, Error *error)
{
    const size_t size = strlen(option->val);
    if (strchr(option->val, '\n') || isspace((unsigned char)option->val[size - 1]) ||
        strlen(option->keyword) + size > MAX_SERVICE_LINE)
        return error_set(error, ERROR_CONFIG, "Choose one of a single line, under 900 bytes, with no space at its end.",
                         "cannot pass %s on in a service file", option->keyword);
    buffer_format(out, "%s%s=%s\n", out->size ? "" : "[" SERVICE "]\n", option->keyword, option->val);
    return true;
}

static bool is_given(const char *conninfo, const char *keyword)
{
    char *given = pg_conninfo_value(conninfo, keyword);
    const bool found = given != NULL;
    free(given);
    return found;
}

/* The program's libpq may be older than ours, so it is not told what ours has merely assumed. What a service has set
 * cannot be told from that. */
static bool is_passed_on(const PQconninfoOption *option, const char *conninfo, bool has_service)
{
    const char *keyword = option->keyword;
    if (text_equal(keyword, "service") || text_equal(keyword, "servicefile"))
        return false;
    return is_given(conninfo, keyword) || text_equal(keyword, "connect_timeout") ||
           text_starts_with(keyword, "keepalives") || text_equal(keyword, "tcp_user_timeout") ||
           (has_service && *option->val && !text_equal(option->val, option->compiled));
}

static bool sort_options(PGconn *connection, const char *conninfo, Buffer *open, Buffer *secret, Error *error)
{
    const bool has_service = is_given(conninfo, "service") || getenv("PGSERVICE");
    PQconninfoOption *options = PQconninfo(connection);
    bool sorted = true;
    for (const PQconninfoOption *option = options; sorted && option && option->keyword; option++) {
        if (!option->val || text_equal(option->keyword, "password"))
            continue;
        if (pg_keyword_is_secret(option->keyword))
            sorted = !*option->val || add_service_line(secret, option, error);
        else if (is_passed_on(option, conninfo, has_service))
            pg_conninfo_add(open, option->keyword, option->val);
    }
    PQconninfoFree(options);
    /* An empty service still keeps the one in PGSERVICE from overriding the password. */
    if (has_service && secret->size == 0)
        buffer_add_text(secret, "[" SERVICE "]\n");
    return sorted;
}

static void set_variable(const char *name, const char *value)
{
    if (value)
        setenv(name, value, true);
    else
        unsetenv(name);
}

static char *copy_variable(const char *name)
{
    const char *value = getenv(name);
    return value ? string_copy(value) : NULL;
}

/* The program inherits the descriptor. */
static bool offer_service(ProgramLogin *login, const Buffer *contents, Error *error)
{
    login->service_file = memfd_create("pg_service.conf", 0);
    if (login->service_file < 0 ||
        write(login->service_file, contents->data, contents->size) != (ssize_t)contents->size)
        return error_system(error, "could not make a service file in memory");
    set_variable("PGSERVICEFILE", path_format("/proc/self/fd/%d", login->service_file).text);
    pg_conninfo_add(&login->conninfo, "service", SERVICE);
    return true;
}

bool program_login_begin(ProgramLogin *login, PGconn *connection, const char *conninfo, Error *error)
{
    *login = (ProgramLogin){.service_file = -1,
                            .earlier_password = copy_variable("PGPASSWORD"),
                            .earlier_service_file = copy_variable("PGSERVICEFILE")};
    Buffer service = {0};
    const bool begun = sort_options(connection, conninfo, &login->conninfo, &service, error) &&
                       (service.size == 0 || offer_service(login, &service, error));
    buffer_free(&service);
    if (!begun)
        program_login_end(login);
    else if (*PQpass(connection))
        set_variable("PGPASSWORD", PQpass(connection));
    return begun;
}

void program_login_end(ProgramLogin *login)
{
    set_variable("PGPASSWORD", login->earlier_password);
    set_variable("PGSERVICEFILE", login->earlier_service_file);
    if (login->service_file >= 0)
        close(login->service_file);
    free(login->earlier_password);
    free(login->earlier_service_file);
    buffer_free(&login->conninfo);
}
