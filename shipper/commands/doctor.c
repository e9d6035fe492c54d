#include "shipper/doctor/checks.h"

static int doctor(const Settings *settings, const Arguments *arguments, Error *error)
{
    (void)error;
    Findings findings = {0};
    ServerState server = {0};
    check_agent(settings, &findings);
    check_source(settings, &server, &findings);
    check_archive(settings, &server, &findings);
    check_expiry(settings, &findings);
    check_mining_host(settings, &server, &findings);
    return findings_finish(&findings, arguments_flag(arguments, "json"));
}

static int run_doctor(const Arguments *arguments, Error *error)
{
    return settings_run(arguments, doctor, error);
}

static const Command DOCTOR = {
    .name = "doctor",
    .summary = "check the settings, privileges, keys, archive and tables",
    .description = "Each finding comes with the statement or command that mends it. It changes nothing, and exits 1 if "
                   "something would stop a build or shipping. Run it as the user that the agent runs as.",
    .example = "placer-ship doctor",
    .options = (const Option[]){OPTION_JSON, {0}},
    .run = run_doctor,
};
REGISTER_COMMAND(DOCTOR);
