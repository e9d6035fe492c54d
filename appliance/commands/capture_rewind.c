#include "appliance/context.h"
#include "apply/format/format.h"
#include "common/base/log.h"
#include "common/home/consumer.h"
#include "common/home/report.h"
#include "common/queue/reader.h"
#include "miner/capture/control/control.h"
#include "miner/capture/control/turn.h"
#include "miner/capture/failover/rewind.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *home;
    RewindPlan plan;
    Scn after; /* the stranded commits that the queue still has come after this */
    uint64_t transactions;
    uint64_t changes;
    Path folder;
} Stranded;

/* With no printer it only counts. */
static bool read_stranded(Stranded *stranded, Printer *printer, Error *error)
{
    QueueReader *reader;
    const Entry *entry = NULL;
    bool done = queue_reader_open(stranded->home, stranded->after, &reader, error);
    stranded->transactions = stranded->changes = 0;
    while (done && (done = queue_reader_next(reader, &entry, error)) && entry) {
        stranded->transactions += entry->kind == ENTRY_COMMIT;
        stranded->changes += entry->kind != ENTRY_BEGIN && entry->kind != ENTRY_COMMIT;
        done = !printer || printer_add(printer, entry, error);
    }
    queue_reader_close(reader);
    return done;
}

static bool find_stranded(Stranded *stranded, Error *error)
{
    const Fork *fork = &stranded->plan.fork;
    QueueFile *files;
    size_t count;
    if (!queue_list(stranded->home, &files, &count, error))
        return false;
    stranded->after = fork->scn - 1;
    if (count > 0 && files[0].after > stranded->after) {
        stranded->after = files[0].after;
        log_warning("the stranded commits up to %s cannot be saved, since the queue has been purged",
                    scn_text(stranded->after).text);
    }
    free(files);
    stranded->folder =
        path_format("%s/stranded/%08" PRIX32 "-%016" PRIX64, stranded->home, fork->old_timeline, fork->scn);
    return read_stranded(stranded, NULL, error);
}

/* What a format cannot express must not keep capture stopped. The binary copy has everything. */
static bool save_as(Stranded *stranded, const char *format, const char *name, Error *error)
{
    File file;
    Printer *printer = NULL;
    Error failure = {0};
    if (!file_open(&file, path_format("%s/%s", stranded->folder.text, name).text, O_WRONLY | O_CREAT | O_TRUNC, error))
        return false;
    bool done = printer_open(format, file.descriptor, stranded->folder.text, &printer, &failure) &&
                read_stranded(stranded, printer, &failure) && printer_finish(printer, &failure);
    if (!done && (failure.kind == ERROR_FAILED || failure.kind == ERROR_UNSUPPORTED)) {
        log_warning("%s is not whole: %s", name, failure.message);
        done = !printer || printer_flush(printer, &failure);
    }
    done = done && file_sync(&file, &failure);
    printer_close(printer);
    file_close(&file);
    if (!done)
        *error = failure;
    return done;
}

static bool save_stranded(Stranded *stranded, Error *error)
{
    return stranded->transactions == 0 ||
           (folder_create(stranded->folder.text, error) && save_as(stranded, "sql", "redo.sql", error) &&
            save_as(stranded, "undo", "undo.sql", error) && save_as(stranded, "json", "changes.json", error) &&
            save_as(stranded, "binary", "changes.queue", error) && folder_sync(stranded->folder.text, error));
}

/* A consumer's record can be a moment behind its report. */
static bool has_passed_fork(const Stranded *stranded, const char *name, const Consumer *consumer)
{
    json_t *report = report_load(stranded->home, path_format("%s.%s", consumer->kind, name).text);
    const Scn reported = tree_scn(report, "scn");
    json_decref(report);
    return !consumer->ended &&
           (consumer->released.scn >= stranded->plan.fork.scn || reported >= stranded->plan.fork.scn);
}

static bool print_consumers(const Stranded *stranded, Error *error)
{
    NameList names;
    bool done = consumer_list(stranded->home, &names, error);
    for (size_t at = 0; done && at < names.count; at++) {
        const char *name = names.names[at];
        Consumer consumer;
        done = consumer_load(stranded->home, name, &consumer, error);
        if (done && has_passed_fork(stranded, name, &consumer)) {
            printf("%s \"%s\" has passed the fork. ", consumer.kind, name);
            if (strcmp(consumer.kind, "apply") == 0)
                printf("Mend it with `placer compare %s --converge`.\n", name);
            else if (strcmp(consumer.kind, "propagate") == 0)
                puts("Its receiving home will take the stranded commits back too.");
            else
                puts("Take the stranded commits out of what it fed, then remove it and make it anew.");
        }
        consumer_free(&consumer);
    }
    name_list_free(&names);
    return done;
}

static void print_plan(const Stranded *stranded)
{
    const Fork *fork = &stranded->plan.fork;
    printf("Timeline %" PRIu32 " forks from timeline %" PRIu32 " at %s.\n", fork->new_timeline, fork->old_timeline,
           scn_text(fork->scn).text);
    printf("Stranded: %" PRIu64 " transaction%s with %" PRIu64 " change%s.\n", stranded->transactions,
           stranded->transactions == 1 ? "" : "s", stranded->changes, stranded->changes == 1 ? "" : "s");
    fflush(stdout);
}

static bool rewind_in_turn(Stranded *stranded, const Arguments *arguments, Error *error)
{
    if (!rewind_plan(stranded->home, &stranded->plan, error) || !find_stranded(stranded, error))
        return false;
    print_plan(stranded);
    if (arguments_flag(arguments, "dry-run")) {
        printf("Would save them in %s, and mine again from %s.\n", stranded->folder.text,
               scn_text(stranded->plan.restart).text);
        return print_consumers(stranded, error);
    }
    if (!arguments_confirm(arguments, error, "Save them, and take them out of the queue?") ||
        !save_stranded(stranded, error) || !rewind_perform(stranded->home, &stranded->plan, error) ||
        !control_settle(stranded->home, error))
        return false;
    if (stranded->transactions > 0)
        printf("To redo them: %s/redo.sql\nTo undo them: %s/undo.sql\n", stranded->folder.text, stranded->folder.text);
    printf("Capture mines again from %s, along timeline %" PRIu32 ".\n", scn_text(stranded->plan.restart).text,
           stranded->plan.fork.new_timeline);
    return print_consumers(stranded, error);
}

static int rewind_capture(const Home *home, const Arguments *arguments, Error *error)
{
    Turn turn;
    const bool done = turn_take(home->path.text, &turn, error) &&
                      rewind_in_turn(&(Stranded){.home = home->path.text}, arguments, error);
    turn_release(&turn);
    return command_result(done, error);
}

static int run(const Arguments *arguments, Error *error)
{
    return home_run(arguments, rewind_capture, error);
}

static const Command REWIND = {
    .name = "capture rewind",
    .summary = "go on after a failover that stranded commits",
    .description = "Saves the commits that the new primary never got, as redo and undo SQL in the home's stranded/ "
                   "folder. Then it takes the dictionary and the queue back to the fork, and capture goes on along the "
                   "new timeline. A consumer that had passed the fork stays stopped until it is mended.",
    .example = "placer capture rewind --dry-run",
    .options = (const Option[]){OPTION_DRY_RUN, OPTION_YES, {0}},
    .run = run,
};
REGISTER_COMMAND(REWIND);
