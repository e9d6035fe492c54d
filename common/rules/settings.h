/* Rules as sections and command lines give them. */
#pragma once

#include "common/cli/command.h"
#include "common/rules/rule_set.h"

/* clang-format off */
/* For a section's SettingSpec list. [capture] has the first, and every consumer the second. */
#define RULE_SETTINGS \
    {.key = "include", .type = SETTING_TEXT, .repeatable = true}, \
    {.key = "exclude", .type = SETTING_TEXT, .repeatable = true}
/* With one_database, `database` is required once; without, it may be left out or repeated. */
#define CONSUMER_SETTINGS(one_database) \
    {.key = "database", .type = SETTING_TEXT, .required = (one_database), .repeatable = !(one_database)}, \
    RULE_SETTINGS, \
    {.key = "transform", .type = SETTING_TEXT, .repeatable = true}, \
    {.key = "max_hold", .type = SETTING_SIZE}

/* For a command's Option list. */
#define OPTION_DATABASE {.name = "database", .value = "NAME", .help = "only this database", .repeatable = true}
#define OPTION_INCLUDE {.name = "include", .value = "RULE", .repeatable = true, \
    .help = "only what matches: [database.]schema.table [on OP, ...] [tagged TAG] [where CONDITION]"}
#define OPTION_EXCLUDE {.name = "exclude", .value = "RULE", .help = "leave out what matches", .repeatable = true}
#define OPTION_TRANSFORM {.name = "transform", .value = "TRANSFORMATION", .repeatable = true, \
    .help = "rename a schema, table or column, or drop or add a column"}
/* clang-format on */

/* From whichever of database, include, exclude and transform the section has. The caller frees *rules. */
MUST_CHECK bool rule_set_from_section(const Section *section, RuleSet **rules, Error *error);
/* A SectionSpec's check, or a part of one. */
MUST_CHECK bool rules_check_section(const Section *section, Error *error);
/* From whichever of --database, --include, --exclude and --transform the command has. The caller frees *rules. */
MUST_CHECK bool rule_set_from_arguments(const Arguments *arguments, RuleSet **rules, Error *error);
