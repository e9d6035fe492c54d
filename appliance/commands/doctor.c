#include "appliance/doctor/home.h"
#include "appliance/service.h"

static int examine(const Home *home, const Arguments *arguments, Error *error)
{
    (void)error;
    Findings findings = {0};
    doctor_examine_home(home, &findings);
    for (size_t at = 0; at < home->config->section_count; at++) {
        const Section *section = &home->config->sections[at];
        if (service_of(section)->examine)
            service_of(section)->examine(&(ServiceContext){home->path.text, home->config, section, false}, &findings);
    }
    return findings_finish(&findings, arguments_flag(arguments, "json"));
}

static int run(const Arguments *arguments, Error *error)
{
    return home_run(arguments, examine, error);
}

static const Command DOCTOR = {
    .name = "doctor",
    .summary = "check the home, its sources and its targets before they fail",
    .description = "Each finding comes with the statement or command that mends it. It changes nothing, and exits 1 if "
                   "any check fails. \"placer-ship doctor\" checks the production host's half of the path.",
    .example = "placer doctor",
    .options = (const Option[]){OPTION_JSON, {0}},
    .run = run,
};
REGISTER_COMMAND(DOCTOR);
