/* inih splits the lines. It tells neither line numbers nor empty sections, so the reader that feeds it counts lines
 * and opens sections itself. */
#include "common/cli/config.h"

#include "common/base/text.h"
#include "common/cli/section.h"
#include "common/io/file.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <ini.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MAX_FILE_SIZE = 1024 * 1024,
    MAX_LINE_SIZE = 16 * 1024,
    MAX_NAME_SIZE = 63,
};
static const char SPACES[] = " \t\r\n\v\f";

typedef struct {
    Config *config;
    const SectionSpec *const *specs;
    size_t spec_count;
    const char *next; /* the unread text */
    const char *line_start;
    int line;
    Error *error;
    bool failed;
    bool surveys;
    bool in_section; /* the last of the config's */
    bool skipping;   /* to the next header, after a fault */
} Parser;

static void clear_settings(Section *section)
{
    for (size_t at = 0; at < section->setting_count; at++) {
        free(section->settings[at].key);
        free(section->settings[at].value);
    }
    section->setting_count = 0;
}

/* section may be NULL. */
static void keep_fault(Parser *parser, Section *section)
{
    Error **fault = section ? &section->fault : &parser->config->fault;
    if (!*fault)
        *fault = memory_copy(parser->error, sizeof **fault);
    if (section)
        clear_settings(section);
    *parser->error = (Error){0};
}

static void recover(Parser *parser)
{
    if (!parser->surveys || !parser->failed)
        return;
    Config *config = parser->config;
    keep_fault(parser, parser->in_section ? &config->sections[config->section_count - 1] : NULL);
    parser->failed = false;
    parser->skipping = true;
}

static bool fail_at_line(Parser *parser)
{
    parser->failed = true;
    return error_prefix(parser->error, "%s, line %d", parser->config->path, parser->line);
}

static bool refuse_line(Parser *parser, const char *hint, const char *message)
{
    error_set(parser->error, ERROR_CONFIG, hint, "%s", message);
    return fail_at_line(parser);
}

static Section *add_section(Config *config, const SectionSpec *spec, const char *name, int line)
{
    config->sections = memory_resize(config->sections, config->section_count + 1, sizeof(Section));
    Section *section = &config->sections[config->section_count++];
    *section = (Section){.spec = spec, .path = config->path, .name = name ? string_copy(name) : NULL, .line = line};
    return section;
}

static const SectionSpec *find_kind(Parser *parser, const char *kind)
{
    const SectionSpec *nearest = parser->specs[0];
    for (size_t at = 0; at < parser->spec_count; at++) {
        if (text_distance(kind, parser->specs[at]->kind) < text_distance(kind, nearest->kind))
            nearest = parser->specs[at];
    }
    if (strcasecmp(kind, nearest->kind) == 0)
        return nearest;
    error_set(parser->error, ERROR_CONFIG, NULL, "there is no section [%s]", kind);
    error_hint(parser->error, "The nearest is [%s%s].", nearest->kind, nearest->named ? " NAME" : "");
    fail_at_line(parser);
    return NULL;
}

static char *trim(char *text)
{
    text += strspn(text, SPACES);
    for (size_t size = strlen(text); size > 0 && strchr(SPACES, text[size - 1]);)
        text[--size] = '\0';
    return text;
}

static bool is_comment_or_empty(const char *text)
{
    text += strspn(text, SPACES);
    return !*text || *text == '#' || *text == ';';
}

/* Quotes come off only if they enclose the whole value, so the rule "Sales"."Orders" keeps its own. Inside them a
 * doubled quote stands for one, as in postgresql.conf. */
static char *unquote(const char *text)
{
    const char quote = text[0];
    Buffer inner = {0};
    for (const char *next = text + 1; (quote == '"' || quote == '\'') && *next; next++) {
        if (*next == quote && *++next != quote) {
            if (is_comment_or_empty(next))
                return buffer_release(&inner);
            break;
        }
        buffer_add_char(&inner, *next);
    }
    buffer_free(&inner);
    return string_copy(text);
}

static bool name_section(Parser *parser, const SectionSpec *spec, const char *name)
{
    const Section *earlier = config_section(parser->config, spec->named ? NULL : spec->kind, spec->named ? name : NULL);
    if (!spec->named && *name) {
        error_set(parser->error, ERROR_CONFIG, NULL, "[%s] takes no name", spec->kind);
    } else if (spec->named && !config_name_is_valid(name)) {
        error_set(parser->error, ERROR_CONFIG, NULL, "[%s] needs a name of letters, digits, \"_\" and \"-\"",
                  spec->kind);
        error_hint(parser->error, "Write it as [%s main].", spec->kind);
    } else if (earlier) {
        error_set(parser->error, ERROR_CONFIG, "Join the two, or rename one.",
                  "there is already a section \"%s\", on line %d", spec->named ? name : spec->kind, earlier->line);
    } else {
        return add_section(parser->config, spec, spec->named ? name : NULL, parser->line);
    }
    return fail_at_line(parser);
}

static bool open_section(Parser *parser, char *header)
{
    char *close = strchr(header, ']');
    if (!close || !is_comment_or_empty(close + 1))
        return refuse_line(parser, "Write it alone on its line, as in [apply main].", "a section header is malformed");
    *close = '\0';
    char *kind = trim(header + 1);
    char *rest = kind + strcspn(kind, SPACES);
    if (*rest)
        *rest++ = '\0';
    const SectionSpec *spec = find_kind(parser, kind);
    char *name = unquote(trim(rest));
    const bool opened = spec && name_section(parser, spec, name);
    free(name);
    return opened;
}

/* Text copied from a web page has no-break spaces. Those inside a value are the user's own. */
static void mend_spaces(char *line)
{
    static const char NO_BREAK[] = "\xC2\xA0";
    const char *equals = strchr(line, '=');
    for (char *found = line; (found = strstr(found, NO_BREAK)); found += 2) {
        const bool leads = !equals || found <= equals + 1 + strspn(equals + 1, SPACES);
        if (leads || !found[strspn(found, " \t\xC2\xA0")])
            found[0] = found[1] = ' ';
    }
}

static char *read_line(char *line, int room, void *context)
{
    Parser *parser = context;
    recover(parser);
    if (parser->failed || !*parser->next)
        return NULL;
    const size_t size = strcspn(parser->next, "\r\n");
    parser->line++;
    parser->line_start = parser->next;
    parser->next += size + text_starts_with(parser->next + size, "\r\n");
    parser->next += *parser->next != '\0';
    if (size >= (size_t)room || size > MAX_LINE_SIZE) {
        refuse_line(parser, "Split a long rule into several.", "the line is longer than 16384 bytes");
        *line = '\0';
        return parser->surveys ? line : NULL;
    }
    memcpy(line, parser->line_start, size);
    line[size] = '\0';
    mend_spaces(line);
    char *content = line + strspn(line, SPACES);
    if (*content == '[') {
        parser->in_section = open_section(parser, content);
        parser->skipping = false;
        *line = '\0';
    } else if (parser->skipping) {
        *line = '\0';
    } else if (!is_comment_or_empty(content) && content[strcspn(content, "=:")] == '\0') {
        /* The line is not quoted, since it may be part of a password. */
        refuse_line(parser, "Write \"key = value\" on one line, or start a comment with #.", "the line has no \"=\"");
    }
    if (parser->failed)
        *line = '\0';
    return parser->failed && !parser->surveys ? NULL : line;
}

static bool refuse_unknown_key(Parser *parser, const Section *section, const char *key)
{
    const char *nearest = "";
    for (const SettingSpec *spec = section->spec->settings; spec->key; spec++) {
        if (!*nearest || text_distance(key, spec->key) < text_distance(key, nearest))
            nearest = spec->key;
    }
    error_set(parser->error, ERROR_CONFIG, NULL, "[%s] has no setting \"%s\"", section->spec->kind, key);
    error_hint(parser->error, "Did you mean \"%s\"?", nearest);
    for (size_t at = 0; at < parser->spec_count; at++) {
        if (section_find_spec(parser->specs[at], key))
            error_hint(parser->error, "It belongs under [%s]; here the nearest is \"%s\".", parser->specs[at]->kind,
                       nearest);
    }
    return fail_at_line(parser);
}

static bool add_setting(Parser *parser, Section *section, const char *key, const char *typed)
{
    const SettingSpec *spec = section_find_spec(section->spec, key);
    if (!spec)
        return refuse_unknown_key(parser, section, key);
    const Setting *earlier = spec->repeatable ? NULL : section_setting(section, key, 0);
    if (earlier) {
        error_set(parser->error, ERROR_CONFIG, "Remove one of the two lines.", "%s is already set on line %d", key,
                  earlier->line);
        return fail_at_line(parser);
    }
    char *value = unquote(typed);
    const char *found = strstr(parser->line_start + strcspn(parser->line_start, "=:"), typed);
    const int column = (int)(found ? found - parser->line_start : 0) + 1 + (strcmp(value, typed) != 0);
    /* Free text may hold a #, as a password or a rule can. After anything else it starts a comment. */
    if (spec->type != SETTING_TEXT) {
        value[strcspn(value, "#;")] = '\0';
        const char *trimmed = trim(value);
        memmove(value, trimmed, strlen(trimmed) + 1);
    }
    section->settings = memory_resize(section->settings, section->setting_count + 1, sizeof(Setting));
    Setting *setting = &section->settings[section->setting_count++];
    *setting = (Setting){.key = string_copy(key), .value = value, .line = parser->line, .column = column};
    parser->failed = !section_check_value(section, spec, setting, parser->error);
    return !parser->failed;
}

/* A fault is the parser's to keep: inih is left to report only the lines that it cannot split. */
static int take_pair(void *context, const char *section_header, const char *typed_key, const char *value)
{
    (void)section_header;
    Parser *parser = context;
    Config *config = parser->config;
    if (config->section_count == 0) {
        refuse_line(parser, "Put a header such as [source] or [capture] above it.",
                    "a setting comes before any section");
        return true;
    }
    char *key = unquote(typed_key);
    for (char *letter = key; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    add_setting(parser, &config->sections[config->section_count - 1], key, value);
    free(key);
    return true;
}

static bool check_section(const Section *section, Error *error)
{
    for (const SettingSpec *spec = section->spec->settings; spec->key; spec++) {
        if (spec->required && !section_setting(section, spec->key, 0)) {
            section_error(section, NULL, error, NULL, "[%s%s%s] needs the setting \"%s\"", section->spec->kind,
                          section->name ? " " : "", section->name ? section->name : "", spec->key);
            return error_hint(error, "Add a line \"%s = ...\" to that section.", spec->key);
        }
    }
    return !section->spec->check || section->spec->check(section, error);
}

static bool check_sections(Parser *parser)
{
    Config *config = parser->config;
    for (size_t at = 0; at < parser->spec_count; at++) {
        if (!parser->specs[at]->named && !config_section(config, parser->specs[at]->kind, NULL))
            add_section(config, parser->specs[at], NULL, 0);
    }
    for (Section *section = config->sections; section < config->sections + config->section_count; section++) {
        if (section->fault || check_section(section, parser->error))
            continue;
        if (!parser->surveys)
            return false;
        keep_fault(parser, section);
    }
    return true;
}

/* Windows editors add a byte-order mark, and some save UTF-16. */
static bool decode_text(const char *path, const char *bytes, size_t size, Buffer *text, Error *error)
{
    const bool utf16 = size >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0);
    const size_t mark = size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    size_t unread = 0;
    if (utf16) {
        size_t room = 2 * size;
        char *in = (char *)bytes;
        char *out = (char *)buffer_reserve(text, room);
        unread = size;
        iconv_t converter = iconv_open("UTF-8", "UTF-16");
        if ((intptr_t)converter != -1) {
            iconv(converter, &in, &unread, &out, &room);
            iconv_close(converter);
        }
        text->size = 2 * size - room;
    } else if (size > mark) {
        buffer_add(text, bytes + mark, size - mark);
    }
    return (unread == 0 && strlen(buffer_text(text)) == text->size) ||
           error_set(error, ERROR_CONFIG, "Save it as UTF-8.", "\"%s\" is not a text file", path);
}

static bool parse(Parser *parser, const char *path, const char *text, size_t size, Config **config)
{
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_max_line = MAX_LINE_SIZE + 3;

    Buffer decoded = {0};
    *config = NULL;
    if (!decode_text(path, text, size, &decoded, parser->error)) {
        buffer_free(&decoded);
        return false;
    }
    parser->config = memory_zeroed(1, sizeof *parser->config);
    parser->config->path = string_copy(path);
    parser->next = buffer_text(&decoded);
    const int bad_line = ini_parse_stream(read_line, parser, take_pair, parser);
    if (bad_line && !parser->failed) {
        parser->line = bad_line;
        parser->in_section = false;
        refuse_line(parser, "Write \"key = value\".", "the line is malformed");
        recover(parser);
    }
    buffer_free(&decoded);
    if (parser->failed || !check_sections(parser)) {
        config_free(parser->config);
        return false;
    }
    *config = parser->config;
    return true;
}

bool config_parse(const char *path, const char *text, size_t size, const SectionSpec *const *specs, size_t spec_count,
                  Config **config, Error *error)
{
    return parse(&(Parser){.specs = specs, .spec_count = spec_count, .error = error}, path, text, size, config);
}

static bool load(Parser *parser, const char *path, Config **config)
{
    *config = NULL;
    Buffer text = {0};
    Error *error = parser->error;
    bool loaded = file_load(path, MAX_FILE_SIZE, &text, error);
    if (loaded) {
        loaded = parse(parser, path, buffer_text(&text), text.size, config);
    } else {
        error->kind = ERROR_CONFIG;
        if (error->system_code == ENOENT)
            error_hint(error, "Create it, or check the path.");
    }
    buffer_free(&text);
    return loaded;
}

bool config_load(const char *path, const SectionSpec *const *specs, size_t spec_count, Config **config, Error *error)
{
    return load(&(Parser){.specs = specs, .spec_count = spec_count, .error = error}, path, config);
}

bool config_survey(const char *path, const SectionSpec *const *specs, size_t spec_count, Config **config, Error *error)
{
    return load(&(Parser){.specs = specs, .spec_count = spec_count, .error = error, .surveys = true}, path, config);
}

void config_free(Config *config)
{
    if (!config)
        return;
    for (size_t index = 0; index < config->section_count; index++) {
        Section *section = &config->sections[index];
        clear_settings(section);
        free(section->fault);
        free(section->settings);
        free(section->name);
    }
    free(config->sections);
    free(config->fault);
    free(config->path);
    free(config);
}

const Section *config_section(const Config *config, const char *kind, const char *name)
{
    for (size_t at = 0; at < config->section_count; at++) {
        const Section *section = &config->sections[at];
        if ((!kind || strcmp(section->spec->kind, kind) == 0) && (!name || text_equal(section->name, name)))
            return section;
    }
    return NULL;
}

bool config_name_is_valid(const char *name)
{
    const size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    return size >= 1 && size <= MAX_NAME_SIZE && !name[size] && name[0] != '-';
}
