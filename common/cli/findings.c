#include "common/cli/findings.h"

#include "common/base/text.h"
#include "common/cli/command.h"
#include "common/json/print.h"
#include "common/json/tree.h"

#include <stdio.h>

static const char *const SEVERITY_NAMES[] = {"ok", "warning", "failure"};

void findings_add(Findings *findings, Severity severity, const char *subject, const char *remedy, const char *format,
                  ...)
{
    Buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);

    json_t *finding = json_object();
    tree_set_text(finding, "severity", SEVERITY_NAMES[severity]);
    tree_set_text(finding, "subject", subject);
    tree_set_text(finding, "message", buffer_text(&message));
    tree_set_text(finding, "remedy", remedy && *remedy ? remedy : NULL);
    buffer_free(&message);
    if (!findings->list)
        findings->list = json_array();
    json_array_append_new(findings->list, finding);
    if (severity > findings->worst)
        findings->worst = severity;
}

void findings_add_error(Findings *findings, const char *subject, const Error *error)
{
    findings_add(findings, FINDING_FAILURE, subject, error->hint, "%s", error->message);
}

static void print_finding(const json_t *finding)
{
    Buffer line = {0};
    buffer_format(&line, "%-8s %s: ", tree_text(finding, "severity"), tree_text(finding, "subject"));
    text_add_printable(&line, tree_text(finding, "message"));
    if (tree_text(finding, "remedy")) {
        buffer_format(&line, "\n%8s -> ", "");
        text_add_printable(&line, tree_text(finding, "remedy"));
    }
    puts(buffer_text(&line));
    buffer_free(&line);
}

int findings_finish(Findings *findings, bool as_json)
{
    json_t *report = json_object();
    tree_set_text(report, "severity", SEVERITY_NAMES[findings->worst]);
    tree_set(report, "findings", findings->list ? findings->list : json_array());
    if (as_json)
        json_print(report);
    for (size_t at = 0; !as_json && at < json_array_size(findings->list); at++)
        print_finding(json_array_get(findings->list, at));
    json_decref(report);
    findings->list = NULL;
    return findings->worst == FINDING_FAILURE ? EXIT_FAILED : EXIT_DONE;
}
