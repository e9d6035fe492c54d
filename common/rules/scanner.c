#include "common/rules/scanner.h"

#include "common/base/buffer.h"

#include <ctype.h>
#include <strings.h>

enum {
    SHOWN_CHARACTERS = 24
};

Scanner scanner_over(const char *text, const char *place, Arena *arena)
{
    const char *copy = arena_string(arena, text);
    return (Scanner){
        .text = copy, .next = copy, .place = arena_string(arena, place), .first_column = 1, .arena = arena};
}

Scanner scanner_over_setting(const Section *section, const Setting *setting, Arena *arena)
{
    Scanner scanner =
        scanner_over(setting->value, arena_format(arena, "%s, line %d", section->path, setting->line), arena);
    scanner.first_column = setting->column;
    return scanner;
}

bool scanner_is_name_character(char character)
{
    const unsigned char byte = (unsigned char)character;
    return byte >= 0x80 || isalnum(byte) || byte == '_' || byte == '$';
}

char scanner_peek(Scanner *scanner)
{
    while (isspace((unsigned char)*scanner->next))
        scanner->next++;
    return *scanner->next;
}

bool scanner_accept(Scanner *scanner, const char *token)
{
    const size_t size = strlen(token);
    scanner_peek(scanner);
    if (strncasecmp(scanner->next, token, size) != 0)
        return false;
    if (scanner_is_name_character(token[0]) && scanner_is_name_character(scanner->next[size]))
        return false;
    scanner->next += size;
    return true;
}

bool scanner_expect(Scanner *scanner, const char *token, Error *error)
{
    return scanner_accept(scanner, token) ||
           scanner_expected(scanner, arena_format(scanner->arena, "\"%s\"", token), NULL, error);
}

bool scanner_quoted(Scanner *scanner, const char **text, Error *error)
{
    const char quote = scanner_peek(scanner);
    const char *end = scanner->next + 1;
    while (*end && (*end != quote || end[1] == quote))
        end += *end == quote ? 2 : 1;
    if (!*end)
        return scanner_error(scanner, error, "Inside quotes, write the quote character twice.",
                             "this quote is never closed");

    char *copy = arena_alloc(scanner->arena, (size_t)(end - scanner->next));
    *text = copy;
    for (const char *at = scanner->next + 1; at < end; at += *at == quote ? 2 : 1)
        *copy++ = *at;
    *copy = '\0';
    scanner->next = end + 1;
    return true;
}

bool scanner_name(Scanner *scanner, const char *what, const char **name, Error *error)
{
    const char first = scanner_peek(scanner);
    const char *start = scanner->next;
    if (first == '"') {
        if (!scanner_quoted(scanner, name, error))
            return false;
        if (**name)
            return true;
        scanner->next = start;
        return scanner_error(scanner, error, NULL, "a name cannot be empty");
    }
    if (!scanner_is_name_character(first) || isdigit((unsigned char)first))
        return scanner_expected(scanner, what, NULL, error);

    while (scanner_is_name_character(*scanner->next))
        scanner->next++;
    char *folded = arena_copy(scanner->arena, start, (size_t)(scanner->next - start));
    for (char *at = folded; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    *name = folded;
    return true;
}

static const char *past_digits(const char *text)
{
    return text + strspn(text, "0123456789");
}

static const char *past_sign(const char *text)
{
    return text + (*text == '-' || *text == '+');
}

const char *scanner_number(Scanner *scanner)
{
    scanner_peek(scanner);
    const char *start = scanner->next;
    const char *digits = past_sign(start);
    if (!isdigit((unsigned char)digits[*digits == '.']))
        return NULL;

    const char *end = past_digits(digits);
    if (*end == '.')
        end = past_digits(end + 1);
    if ((*end == 'e' || *end == 'E') && isdigit((unsigned char)*past_sign(end + 1)))
        end = past_digits(past_sign(end + 1));
    if (scanner_is_name_character(*end))
        return NULL;
    scanner->next = end;
    return arena_copy(scanner->arena, start, (size_t)(end - start));
}

bool scanner_end(Scanner *scanner, Error *error)
{
    return !scanner_peek(scanner) || scanner_expected(scanner, "the end of the line", NULL, error);
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

const char *scanner_location(Scanner *scanner)
{
    int column = scanner->first_column;
    scanner_peek(scanner);
    for (const char *at = scanner->text; at < scanner->next; at++)
        column += !continues_character(*at);
    return arena_format(scanner->arena, "%s, column %d", scanner->place, column);
}

bool scanner_expected(Scanner *scanner, const char *what, const char *hint, Error *error)
{
    if (!scanner_peek(scanner))
        return scanner_error(scanner, error, hint, "expected %s, found the end of the line", what);

    int size = 0;
    while (scanner->next[size] && !isspace((unsigned char)scanner->next[size]) &&
           (size < SHOWN_CHARACTERS || continues_character(scanner->next[size])))
        size++;
    return scanner_error(scanner, error, hint, "expected %s, found \"%.*s\"", what, size, scanner->next);
}

bool scanner_error(Scanner *scanner, Error *error, const char *hint, const char *format, ...)
{
    Buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    error_set(error, ERROR_CONFIG, hint, "%s: %s", scanner_location(scanner), buffer_text(&message));
    buffer_free(&message);
    return false;
}
