/* Whether the backup tool deletes logs without asking. */
#include "common/base/text.h"
#include "shipper/doctor/checks.h"
#include "shipper/retention/pgbackrest.h"

#include <stdlib.h>
#include <wordexp.h>

static const char *const CHOOSING_SETTINGS[] = {"--stanza", "--config", "--config-path", "--config-include-path"};

/* The words of the shell's first simple command that mentions pgBackRest. None if they take a shell to tell. */
static void split_command(const char *command, NameList *words)
{
    static const char OPERATORS[] = ";&|<>()\n";
    const char *start = strstr(command, "pgbackrest");
    while (start > command && !strchr(OPERATORS, start[-1]))
        start--;
    char *simple = string_copy_sized(start, strcspn(start, OPERATORS));
    wordexp_t split;
    if (wordexp(simple, &split, WRDE_NOCMD) == 0) {
        for (size_t at = 0; at < split.we_wordc; at++)
            name_list_add(words, split.we_wordv[at]);
        wordfree(&split);
    }
    free(simple);
}

static bool is_the_program(const char *word)
{
    return !strchr(word, '=') && text_equal(basename(word), "pgbackrest");
}

/* The command is never run: only what chooses the settings is taken, and the program's path if ship.conf gave it. */
static bool find_tool(const NameList *words, bool is_ours, NameList *tool)
{
    size_t at = 0;
    for (; at < words->count && !is_the_program(words->names[at]); at++) {
        if (text_equal(basename(words->names[at]), "ssh"))
            return false;
        if (text_starts_with(words->names[at], "PGBACKREST_") && strchr(words->names[at], '=')) {
            if (tool->count == 0)
                name_list_add(tool, "env");
            name_list_add(tool, words->names[at]);
        }
    }
    if (at == words->count)
        return false;
    name_list_add(tool, is_ours ? words->names[at] : "pgbackrest");
    while (++at < words->count) {
        const char *word = words->names[at];
        if (text_equal(word, "--no-config"))
            name_list_add(tool, word);
        for (size_t i = 0; i < LENGTH_OF(CHOOSING_SETTINGS); i++) {
            if (text_equal(word, CHOOSING_SETTINGS[i]) && at + 1 < words->count)
                name_list_add_format(tool, "%s=%s", word, words->names[at + 1]);
            else if (text_starts_with(word, CHOOSING_SETTINGS[i]) && word[strlen(CHOOSING_SETTINGS[i])] == '=')
                name_list_add(tool, word);
        }
    }
    return true;
}

static void check_pgbackrest(const NameList *tool, Findings *findings)
{
    Error error = {0};
    bool expires = false;
    bool has_host = false;
    if (!pgbackrest_expires_by_itself(tool, &expires, &error) ||
        !pgbackrest_has_repository_host(tool, &has_host, &error))
        findings_add(findings, FINDING_WARNING, "retention", PGBACKREST_REMEDY,
                     "cannot tell whether pgBackRest expires by itself: %s", error.message);
    else if (has_host)
        findings_add(findings, FINDING_WARNING, "retention", "On the repository host: " PGBACKREST_REMEDY,
                     "cannot tell whether pgBackRest expires by itself, as a repository host has its own settings");
    else if (expires)
        findings_add(findings, FINDING_FAILURE, "retention", PGBACKREST_REMEDY,
                     "pgBackRest expires by itself after each backup, so it can delete logs that capture needs");
    else
        findings_add(findings, FINDING_OK, "retention", NULL, "pgBackRest does not expire by itself");
}

static void check_command(const char *command, bool is_ours, Findings *findings)
{
    NameList words = {0};
    NameList tool = {0};
    split_command(command, &words);
    if (find_tool(&words, is_ours, &tool))
        check_pgbackrest(&tool, findings);
    else
        findings_add(findings, FINDING_WARNING, "retention", PGBACKREST_REMEDY,
                     "cannot tell whether pgBackRest expires by itself, as \"%s\" does not show its settings", command);
    name_list_free(&words);
    name_list_free(&tool);
}

static bool mentions_pgbackrest(const char *command)
{
    return command && strstr(command, "pgbackrest");
}

void check_expiry(const Settings *settings, Findings *findings)
{
    if (mentions_pgbackrest(settings->restore_command))
        check_command(settings->restore_command, true, findings);
}

void check_archiver_expiry(const Settings *settings, const char *archive_command, Findings *findings)
{
    if (!settings->archive_dir && !mentions_pgbackrest(settings->restore_command) &&
        mentions_pgbackrest(archive_command))
        check_command(archive_command, false, findings);
}
