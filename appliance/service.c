#include "appliance/service.h"

/* The linker gathers every REGISTER_SERVICE between these two. */
extern const Service *const registered_first[] __asm__("__start_placer_services") __attribute__((weak));
extern const Service *const registered_end[] __asm__("__stop_placer_services") __attribute__((weak));

const Service *service_at(size_t index)
{
    const size_t count = ((uintptr_t)registered_end - (uintptr_t)registered_first) / sizeof(Service *);
    return index < count ? registered_first[index] : NULL;
}

const Service *service_of(const Section *section)
{
    size_t at = 0;
    while (service_at(at)->spec != section->spec)
        at++;
    return service_at(at);
}

WorkerName worker_name(const Section *section, char separator)
{
    WorkerName name;
    if (section->name)
        snprintf(name.text, sizeof name.text, "%s%c%s", section->spec->kind, separator, section->name);
    else
        snprintf(name.text, sizeof name.text, "%s", section->spec->kind);
    return name;
}
