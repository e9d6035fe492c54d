/* placer.conf and ship.conf. Everything is checked against the specs when loaded, so the getters cannot fail. */
#pragma once

#include "common/base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef enum {
    SETTING_TEXT,
    SETTING_BOOL,
    SETTING_NUMBER,
    SETTING_SIZE,     /* bytes */
    SETTING_DURATION, /* milliseconds */
    SETTING_CHOICE,
} SettingType;

typedef struct {
    const char *key; /* lower case; "producer.*" stands for every key with that prefix */
    SettingType type;
    const char *fallback; /* the default, as a user would type it; NULL if none */
    bool required;
    bool repeatable;
    int64_t min, max;    /* for numbers, sizes and durations; a max of 0 is no limit */
    const char *choices; /* "stop|queue" */
} SettingSpec;

typedef struct Section Section;

typedef struct {
    const char *kind;            /* "apply" */
    bool named;                  /* [apply NAME], as against [capture] */
    const SettingSpec *settings; /* ends with {0} */
    /* Further checks that need no server, such as rule syntax; NULL if none. */
    bool (*check)(const Section *section, Error *error);
} SectionSpec;

typedef struct {
    char *key;
    char *value;
    int line;
    int column; /* where the value starts, from 1 */
} Setting;

struct Section {
    const SectionSpec *spec;
    const char *path; /* of the file */
    char *name;       /* NULL unless spec->named; safe as a file name, and unique among all kinds */
    int line;         /* 0 if the file does not have this section */
    Setting *settings;
    size_t setting_count;
    Error *fault; /* why config_survey() has left it with no settings; else NULL */
};

typedef struct {
    char *path;
    Section *sections; /* unnamed kinds are always there, with their defaults */
    size_t section_count;
    Error *fault; /* the first that config_survey() met outside any section; else NULL */
} Config;

MUST_CHECK bool config_load(const char *path, const SectionSpec *const *specs, size_t spec_count, Config **config,
                            Error *error);
MUST_CHECK bool config_parse(const char *path, const char *text, size_t size, const SectionSpec *const *specs,
                             size_t spec_count, Config **config, Error *error);
/* For showing a file, not for running by it: a fault is kept with its section, and the other sections are still read.
 * Fails only if the file cannot be read as text. */
MUST_CHECK bool config_survey(const char *path, const SectionSpec *const *specs, size_t spec_count, Config **config,
                              Error *error);
void config_free(Config *config); /* accepts NULL */
/* Either may be NULL, to match any. Returns NULL if there is none. */
const Section *config_section(const Config *config, const char *kind, const char *name);

/* The value or its default; NULL, false or 0 if there is neither. A choice comes in lower case. */
const char *section_text(const Section *section, const char *key);
bool section_bool(const Section *section, const char *key);
int64_t section_number(const Section *section, const char *key); /* also sizes and durations */
/* The line that sets a key, or NULL. A repeatable key's lines come by index. */
const Setting *section_setting(const Section *section, const char *key, size_t index);
bool section_equal(const Section *left, const Section *right);
/* ERROR_CONFIG as "FILE, line N: …"; setting may be NULL for the section's own line. Returns false. */
bool section_error(const Section *section, const Setting *setting, Error *error, const char *hint, const char *format,
                   ...) PRINTF_LIKE(5, 6);

/* Whether a name can be a consumer's: 1 to 63 letters, digits, '_' and '-', not starting with '-'. */
bool config_name_is_valid(const char *name);
