/* pause and resume write the consumer's record, which `placer run` follows. */
#include "appliance/context.h"
#include "appliance/service.h"
#include "apply/subscriber/range.h"
#include "common/base/log.h"
#include "common/home/consumer.h"
#include "common/home/home.h"
#include "common/queue/head.h"
#include "common/queue/search.h"

#include <stdio.h>

typedef struct {
    const Section *section;
    bool paused;
    Scn until;
} Order;

static bool give_order(Consumer *consumer, void *context, Error *error)
{
    const Order *order = context;
    const char *name = order->section->name;
    if (!consumer->exists && service_of(order->section)->needs_instantiation) {
        error_set(error, ERROR_FAILED, NULL, "\"%s\" has not been instantiated", name);
        return error_hint(error, "Run \"placer instantiate %s\" first.", name);
    }
    if (consumer->lost)
        return consumer_refuse_lost(name, consumer, error);
    if (consumer->ended && service_of(order->section)->needs_instantiation) {
        error_set(error, ERROR_FAILED, NULL,
                  "\"%s\" was ended by a cut-over, and no longer holds its place in the queue", name);
        return consumer_hint_restart(name, consumer, error);
    }
    if (order->until && order->until < consumer->released.scn)
        return error_set(error, ERROR_FAILED, "A consumer cannot go back.", "\"%s\" is already past %s, at %s", name,
                         scn_text(order->until).text, scn_text(consumer->released.scn).text);
    snprintf(consumer->kind, sizeof consumer->kind, "%s", order->section->spec->kind);
    consumer->paused = order->paused;
    if (!order->paused) {
        consumer->until = order->until;
        consumer->ended = false;
    }
    return true;
}

static int pause_consumer(const Home *home, const Arguments *arguments, Error *error)
{
    Order order = {.section = home_section(home, NULL, arguments_operand(arguments, 0), error), .paused = true};
    if (!order.section || !consumer_update(home->path.text, order.section->name, give_order, &order, error))
        return command_fail(error);
    /* The worker holds this lock until it has ended. */
    File lock;
    if (!home_lock(home->path.text, worker_name(order.section, '.').text, HOME_SHORT_LOCK_WAIT_MS, &lock, error))
        return command_fail(error);
    file_close(&lock);
    log_info("%s is paused; the queue keeps its changes", worker_name(order.section, ' ').text);
    return EXIT_DONE;
}

static bool read_until(const char *home, const char *text, Scn *until, Error *error)
{
    Timestamp time;
    QueueHead head;
    if (!range_parse_bound("--until", text, until, &time, error))
        return false;
    if (time && (!queue_head_load(home, &head, error) || !queue_find_time(home, time + 1, until, error)))
        return false;
    if (time && head.end.last_time <= time)
        return error_set(error, ERROR_FAILED, "Give an SCN, or try again once a later commit has been captured.",
                         "capture has not passed %s yet, so that time has no SCN", timestamp_text(time).text);
    /* 0 would mean never. */
    *until = *until ? *until : 1;
    return true;
}

static int resume_consumer(const Home *home, const Arguments *arguments, Error *error)
{
    const char *until = arguments_value(arguments, "until");
    Order order = {.section = home_section(home, NULL, arguments_operand(arguments, 0), error)};
    if (!order.section || (until && !read_until(home->path.text, until, &order.until, error)) ||
        !consumer_update(home->path.text, order.section->name, give_order, &order, error))
        return command_fail(error);
    log_info("%s goes on%s%s%s", worker_name(order.section, ' ').text, until ? " until " : "",
             until ? scn_text(order.until).text : "",
             home_is_locked(home->path.text, "run") ? "" : " once \"placer run\" is started");
    return EXIT_DONE;
}

static int run_pause(const Arguments *arguments, Error *error)
{
    return home_run(arguments, pause_consumer, error);
}

static int run_resume(const Arguments *arguments, Error *error)
{
    return home_run(arguments, resume_consumer, error);
}

static const Command PAUSE = {
    .name = "pause",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "stop one consumer between transactions",
    .description = "It returns once the consumer has stopped. The pause outlasts restarts, and capture goes on.",
    .example = "placer pause main",
    .run = run_pause,
};
REGISTER_COMMAND(PAUSE);

static const Command RESUME = {
    .name = "resume",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "let one consumer go on",
    .description = "With --until it stops after the last commit at or before that SCN or time, and waits there for "
                   "the next resume.",
    .example = "placer resume main --until '2026-01-05 14:04'",
    .options = (const Option[]){{.name = "until", .value = "SCN|TIME", .help = "where to stop"}, {0}},
    .run = run_resume,
};
REGISTER_COMMAND(RESUME);
