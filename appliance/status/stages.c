#include "appliance/status/stages.h"

#include <stdio.h>

static const struct {
    const char *kind;
    const char *group;
} GROUPS[] = {{"apply", "applies"}, {"kafka", "kafka"}, {"propagate", "propagations"}, {"subscriber", "subscribers"}};

const char *stages_group(const char *kind)
{
    for (size_t at = 0; at < LENGTH_OF(GROUPS); at++) {
        if (strcmp(GROUPS[at].kind, kind) == 0)
            return GROUPS[at].group;
    }
    return NULL;
}

static void add(StageList *stages, const char *kind, const char *name, json_t *members)
{
    stages->items = memory_grow(stages->items, &stages->capacity, stages->count + 1, sizeof(Stage));
    Stage *stage = &stages->items[stages->count++];
    *stage = (Stage){.kind = kind, .name = name, .members = members};
    snprintf(stage->title, sizeof stage->title, "%s%s%s", kind, name ? " " : "", name ? name : "");
}

StageList stages_of(const json_t *status)
{
    StageList stages = {0};
    add(&stages, "receive", NULL, json_object_get(status, "receive"));
    add(&stages, "capture", NULL, json_object_get(status, "capture"));
    for (size_t at = 0; at < LENGTH_OF(GROUPS); at++) {
        const char *name;
        json_t *members;
        json_object_foreach(json_object_get(status, GROUPS[at].group), name, members)
            add(&stages, GROUPS[at].kind, name, members);
    }
    return stages;
}
