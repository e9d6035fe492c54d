/* The small files: the home's own records, the consumers', and timeline histories. */
#include "miner/repair/state.h"

#include "common/base/remedies.h"
#include "common/base/text.h"
#include "common/home/consumer.h"
#include "common/home/home.h"
#include "common/home/source.h"
#include "common/json/document.h"
#include "common/wal/history.h"
#include "miner/receive/log_store.h"

static const char MADE_AGAIN[] = "It was removed, and will be made again.";

static bool remove_if_damaged(Repair *repair, const char *subject, const char *path, const char *remedy, Error *error)
{
    if (document_check(path, error))
        return true;
    const Error damage = *error;
    return repair_meets(repair, subject, error) &&
           (!repair->mends || (file_remove(path, error) && repair_mended(repair, subject, &damage, "%s", remedy)));
}

/* Nothing can be judged without these, so the repair ends here. */
static bool check_irreplaceable(const char *home, Error *error)
{
    json_t *source = NULL;
    const bool has_source = home_check(home, NULL, error) && source_load(home, &source, error);
    json_decref(source);
    if (!has_source)
        return false;
    if (!document_check(path_format("%s/replacing.json", home).text, error))
        return error->kind == ERROR_CORRUPT && error_hint(error, RESTORE_HINT);
    return document_check(path_format("%s/relay.json", home).text, error) ||
           (error->kind == ERROR_CORRUPT && error_hint(error, RELAY_RESTORE_HINT));
}

static bool repair_own_files(Repair *repair, const char *name, Error *error)
{
    const Path folder = consumer_folder(repair->home, name);
    NameList files = {0};
    bool done = !path_exists(folder.text) || folder_list(folder.text, &files, error);
    for (size_t at = 0; done && at < files.count; at++) {
        if (text_ends_with(files.names[at], ".json") && !text_equal(files.names[at], "consumer.json"))
            done = remove_if_damaged(repair, name, path_format("%s/%s", folder.text, files.names[at]).text, MADE_AGAIN,
                                     error);
    }
    name_list_free(&files);
    return done;
}

/* A damaged record does not say its kind, but every kind except a subscriber has a section. */
static bool give_up(Repair *repair, const char *name, const Error *damage, Error *error)
{
    const Section *section = config_section(repair->config, NULL, name);
    Consumer consumer = {0};
    Error next;
    const bool done =
        consumer_give_up_if_damaged(repair->home, name, section ? section->spec->kind : "subscriber", error) &&
        consumer_load(repair->home, name, &consumer, error);
    consumer_refuse_lost(name, &consumer, &next);
    consumer_free(&consumer);
    return done && repair_mended(repair, name, damage, "It was given up as lost. %s", next.hint);
}

static bool repair_consumer(Repair *repair, const char *name, Error *error)
{
    Consumer consumer;
    const bool sound = consumer_load(repair->home, name, &consumer, error);
    consumer_free(&consumer);
    if (!sound) {
        const Error damage = *error;
        if (!repair_meets(repair, name, error) || (repair->mends && !give_up(repair, name, &damage, error)))
            return false;
    }
    return repair_own_files(repair, name, error);
}

/* Without it, an agent beside a copy could pass for the source's. Only the operator knows that there is none. */
static bool check_followed(Repair *repair, Error *error)
{
    if (document_check(path_format("%s/followed.json", repair->home).text, error))
        return true;
    if (error->kind == ERROR_CORRUPT)
        error_hint(error, "Stop any agent that runs beside a copy of the source, and delete that file.");
    if (!repair_meets(repair, "home", error))
        return false;
    if (repair->mends)
        findings_add_error(repair->findings, "home", error);
    return true;
}

bool repair_records(Repair *repair, Error *error)
{
    static const struct {
        const char *name;
        const char *remedy;
    } DISPENSABLE[] = {
        {"backup.json", "It was removed, so no backup holds logs now. Take a new one with \"placer backup DIR\"."},
        {"queue/shown.json", MADE_AGAIN},
        {"setup/plan.json", "It was removed. What \"placer setup\" did can now be undone only by hand."},
    };
    NameList names = {0};
    bool done = check_irreplaceable(repair->home, error) && check_followed(repair, error) &&
                consumer_list(repair->home, &names, error);
    for (size_t at = 0; done && at < LENGTH_OF(DISPENSABLE); at++)
        done = remove_if_damaged(repair, "home", path_format("%s/%s", repair->home, DISPENSABLE[at].name).text,
                                 DISPENSABLE[at].remedy, error);
    for (size_t at = 0; done && at < names.count; at++)
        done = repair_consumer(repair, names.names[at], error);
    name_list_free(&names);
    return done;
}

static bool repair_history(Repair *repair, const char *folder, const char *name, Error *error)
{
    History history;
    const bool sound = history_load(folder, log_name_timeline(name), &history, error);
    history_free(&history);
    if (sound)
        return true;
    const Error damage = *error;
    return repair_meets(repair, "logs", error) &&
           (!repair->mends || (file_remove(path_format("%s/%s", folder, name).text, error) &&
                               repair_mended(repair, "logs", &damage, "It was removed, and will be shipped again.")));
}

/* A damaged log needs no repair: capture sets it aside and asks for it again. */
bool repair_histories(Repair *repair, Error *error)
{
    const Path folder = log_store_folder(repair->home);
    NameList names = {0};
    bool done = folder_list(folder.text, &names, error);
    for (size_t at = 0; done && at < names.count; at++) {
        if (log_name_kind(names.names[at]) == LOG_NAME_HISTORY)
            done = repair_history(repair, folder.text, names.names[at], error);
    }
    name_list_free(&names);
    return done;
}
