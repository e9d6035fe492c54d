#include "appliance/supervisor/supervisor.h"

#include "appliance/supervisor/failure.h"
#include "appliance/supervisor/worker.h"
#include "apply/feed/binding.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/base/version.h"
#include "common/home/consumer.h"
#include "common/home/home.h"
#include "common/home/report.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* File events are hints. */
    RESCAN_MS = 10000
};

typedef enum {
    HOLD_NONE,
    HOLD_NEW,
    HOLD_LOADING,
    HOLD_PAUSED,
    HOLD_ENDED,
    HOLD_LOST,
    HOLD_UNREADABLE,
} Hold;

static const char *const HOLD_REASONS[] = {
    [HOLD_NEW] = "waits for \"placer instantiate\"",
    [HOLD_LOADING] = "waits for its first load to finish",
    [HOLD_PAUSED] = "is paused",
    [HOLD_ENDED] = "has been ended",
    [HOLD_LOST] = "has been given up as lost",
    [HOLD_UNREADABLE] = "cannot run",
};

typedef struct {
    Worker worker;
    const Section *section; /* NULL once it has left placer.conf */
    Hold hold;
    Scn until;
    int64_t revision; /* of the consumer's binding; -1 until its record is read */
} Post;

typedef struct {
    Home *home;
    bool once;
    File lock;
    Watch *watch;
    Post *posts;
    size_t count;
    size_t capacity;
} Supervisor;

static Post *find_post(const Supervisor *supervisor, const Section *section)
{
    const WorkerName name = worker_name(section, '.');
    for (size_t at = 0; at < supervisor->count; at++) {
        if (strcmp(supervisor->posts[at].worker.name.text, name.text) == 0)
            return &supervisor->posts[at];
    }
    return NULL;
}

static void add_posts(Supervisor *supervisor)
{
    const Config *config = supervisor->home->config;
    for (size_t at = 0; at < config->section_count; at++) {
        const Section *section = &config->sections[at];
        const Service *service = service_of(section);
        if (!service->run || (supervisor->once && service->role == SERVICE_HELPER))
            continue;
        Post *post = find_post(supervisor, section);
        if (!post) {
            supervisor->posts =
                memory_grow(supervisor->posts, &supervisor->capacity, supervisor->count + 1, sizeof(Post));
            post = &supervisor->posts[supervisor->count++];
            *post = (Post){.revision = -1};
            worker_init(&post->worker, supervisor->home->path.text, section);
        }
        post->section = section;
    }
}

static void reload(Supervisor *supervisor)
{
    Home *home = supervisor->home;
    Config *config;
    Error error;
    if (!home_load_config(home->path.text, &config, &error)) {
        error_prefix(&error, "the old settings stay in force");
        log_error(&error);
        failure_publish(home->path.text, "run", &error, clock_now());
        return;
    }
    log_info("read \"%s\" again", config->path);
    failure_clear(home->path.text, "run");
    for (size_t at = 0; at < supervisor->count; at++) {
        Post *post = &supervisor->posts[at];
        const Section *old = post->section;
        const Section *new = old ? config_section(config, old->spec->kind, old->name) : NULL;
        /* Helpers read the other sections too. */
        if (!new || !section_equal(old, new) || post->worker.role == SERVICE_HELPER)
            worker_stop(&post->worker);
        worker_refresh(&post->worker);
        post->section = NULL;
    }
    config_free(home->config);
    home->config = config;
    add_posts(supervisor);
}

static Hold hold_of(const Service *service, const Consumer *consumer)
{
    if (consumer->lost)
        return HOLD_LOST;
    if (consumer->ended)
        return HOLD_ENDED;
    if (consumer->loading)
        return HOLD_LOADING;
    if (consumer->paused)
        return HOLD_PAUSED;
    return service->needs_instantiation && !consumer->exists ? HOLD_NEW : HOLD_NONE;
}

/* A load or `accept` went by placer.conf as it is now. A worker with older rules would pass over the new tables'
 * changes. */
static bool awaits_settings(const Supervisor *supervisor, Post *post, const Consumer *consumer)
{
    const int64_t revision = binding_read_revision(consumer);
    const bool is_stale = !supervisor->once && post->revision >= 0 && revision != post->revision;
    post->revision = revision;
    if (is_stale)
        raise(SIGHUP);
    return is_stale;
}

/* Follows what operators and other commands have written in the consumer's record. */
static void read_orders(const Supervisor *supervisor, Post *post)
{
    const char *home = supervisor->home->path.text;
    const Path folder = consumer_folder(home, post->section->name);
    if (path_exists(folder.text))
        watch_add(supervisor->watch, folder.text);
    Consumer consumer;
    Error error;
    const bool loaded = consumer_load(home, post->section->name, &consumer, &error);
    const Hold hold = !loaded                                        ? HOLD_UNREADABLE
                      : awaits_settings(supervisor, post, &consumer) ? HOLD_LOADING
                                                                     : hold_of(service_of(post->section), &consumer);
    if (hold != post->hold || consumer.until != post->until) {
        worker_stop(&post->worker);
        worker_refresh(&post->worker);
        if (!loaded)
            worker_fail(&post->worker, &error, supervisor->once);
        else if (hold != post->hold)
            log_info("%s %s", post->worker.title.text, hold ? HOLD_REASONS[hold] : "starts");
    }
    post->hold = hold;
    post->until = consumer.until;
    consumer_free(&consumer);
}

static bool producers_have_finished(const Supervisor *supervisor)
{
    for (size_t at = 0; at < supervisor->count; at++) {
        const Worker *worker = &supervisor->posts[at].worker;
        if (worker->role == SERVICE_PRODUCER && !worker->finished)
            return false;
    }
    return true;
}

static void direct(Supervisor *supervisor, Post *post)
{
    if (post->section && post->worker.role == SERVICE_CONSUMER && !stop_requested())
        read_orders(supervisor, post);
    if (!post->section || post->hold || stop_requested()) {
        worker_stop(&post->worker);
        return;
    }
    const Home *home = supervisor->home;
    const ServiceContext context = {home->path.text, home->config, post->section, supervisor->once};
    worker_keep_going(&post->worker, &context, &(ParentHandles){&supervisor->lock, supervisor->watch});
    if (supervisor->once && producers_have_finished(supervisor))
        worker_drain(&post->worker);
}

/* One look at every worker. Returns whether there is anything left to wait for. */
static bool make_round(Supervisor *supervisor, int64_t *deadline)
{
    if (reload_requested() && !supervisor->once)
        reload(supervisor);
    for (size_t at = 0; at < supervisor->count; at++) {
        Worker *worker = &supervisor->posts[at].worker;
        if (stop_requested())
            worker_stop(worker);
        worker_tend(worker, supervisor->once);
    }
    bool busy = !supervisor->once && !stop_requested();
    *deadline = clock_ms() + RESCAN_MS;
    for (size_t at = 0; at < supervisor->count; at++) {
        Post *post = &supervisor->posts[at];
        direct(supervisor, post);
        const int64_t next = worker_deadline(&post->worker);
        busy = busy || worker_is_alive(&post->worker) || next != NO_DEADLINE;
        *deadline = next < *deadline ? next : *deadline;
    }
    return busy;
}

static bool check_nothing_stuck(const Supervisor *supervisor, Error *error)
{
    Buffer stuck = {0};
    for (size_t at = 0; at < supervisor->count; at++) {
        const Post *post = &supervisor->posts[at];
        if (post->hold >= HOLD_LOST || (!post->hold && (post->worker.failing || !post->worker.finished)))
            buffer_format(&stuck, "%s%s", stuck.size ? ", " : "", post->worker.title.text);
    }
    const bool clear = stuck.size == 0 || error_set(error, ERROR_FAILED, NULL, "%s: %s",
                                                    stop_requested() ? "interrupted" : "stuck", buffer_text(&stuck));
    buffer_free(&stuck);
    return clear;
}

static bool take_home(Supervisor *supervisor, Error *error)
{
    const char *home = supervisor->home->path.text;
    if (home_lock(home, "run", HOME_LOCK_WAIT_MS, &supervisor->lock, error)) {
        json_t *report = json_object();
        tree_set_int(report, "pid", getpid());
        tree_set_time(report, "started", clock_now());
        report_publish(home, "run", report);
        failure_clear(home, "run");
        return true;
    }
    if (error->system_code == EWOULDBLOCK) {
        json_t *report = report_load(home, "run");
        error_set(error, ERROR_FAILED, "Stop that one first. SIGHUP makes it read placer.conf again.",
                  "another \"placer run\", process %d, is already running on \"%s\"", (int)tree_int(report, "pid"),
                  home);
        json_decref(report);
    }
    return false;
}

bool supervise(Home *home, bool once, Error *error)
{
    Supervisor supervisor = {.home = home, .once = once};
    signals_install();
    log_set_timestamps(!once);
    if (!take_home(&supervisor, error))
        return false;
    if (!once)
        log_info("version %s is running on \"%s\"", PLACER_VERSION, home->path.text);
    supervisor.watch = watch_new();
    watch_add(supervisor.watch, path_format("%s/consumers", home->path.text).text);
    add_posts(&supervisor);
    for (int64_t deadline; make_round(&supervisor, &deadline);) {
        /* Once a stop is requested, a watch no longer waits. */
        if (stop_requested())
            usleep(10000);
        else
            watch_wait(supervisor.watch, deadline - clock_ms());
    }
    const bool done = !once || check_nothing_stuck(&supervisor, error);
    if (!once)
        log_info("stopped");
    free(supervisor.posts);
    watch_free(supervisor.watch);
    file_close(&supervisor.lock);
    return done;
}
