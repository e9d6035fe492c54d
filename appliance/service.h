/* A kind of section in placer.conf, and the worker that `placer run` keeps going for each such section.
 *
 * A worker is a process of its own that holds the home lock of its name ("capture", "apply.main"). It does not retry:
 * it returns its error, and the supervisor logs it, shows it in `status`, and starts it again after a back-off. The
 * supervisor stops a consumer's worker while it is paused, ended or lost, and restarts it when its settings or its
 * `until` change. */
#pragma once

#include "common/cli/command.h"
#include "common/cli/config.h"
#include "common/cli/findings.h"

#include <jansson.h>

typedef struct {
    const char *home;
    const Config *config;
    const Section *section;
    bool once; /* under `run --once` */
} ServiceContext;

typedef enum {
    SERVICE_PRODUCER, /* fills the queue; with once, returns at the end of what has arrived */
    SERVICE_CONSUMER, /* returns at the end of the queue once drain_requested() */
    SERVICE_HELPER,   /* runs beside the others, and not under `run --once` */
} ServiceRole;

typedef struct {
    const SectionSpec *spec;
    ServiceRole role;
    /* Returns true soon after stop_requested(), or when it has nothing left to do. NULL if there is no worker. */
    bool (*run)(const ServiceContext *context, Error *error);
    /* Adds members to this section's object in `status --json`, from the home alone. May be NULL. */
    bool (*describe)(const ServiceContext *context, json_t *status, Error *error);
    /* For `placer remove`: takes a consumer's traces away from its far end. May be NULL. */
    bool (*remove)(const ServiceContext *context, Error *error);
    /* For `placer instantiate`, in place of a load into PostgreSQL. May be NULL. */
    bool (*instantiate)(const ServiceContext *context, const Arguments *arguments, Error *error);
    /* For `placer doctor`: tries the far end, and changes nothing. May be NULL. */
    void (*examine)(const ServiceContext *context, Findings *findings);
    /* A consumer that waits, as "new", until `placer instantiate` has made its record. */
    bool needs_instantiation;
} Service;

#define REGISTER_SERVICE(service) \
    static const Service *const registered_##service __attribute__((used, section("placer_services"))) = &(service)

/* NULL past the last. */
const Service *service_at(size_t index);
const Service *service_of(const Section *section);

typedef struct {
    char text[96];
} WorkerName;

/* "capture", or "apply.main" with '.' as the separator: the name of a worker's lock and of its report. */
WorkerName worker_name(const Section *section, char separator);
