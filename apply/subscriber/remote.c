#include "apply/subscriber/remote.h"

#include <ctype.h>

static bool is_escape(const char *at, char quote)
{
    return at[0] == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1])));
}

/* Returns what follows the word, or NULL if a quote is left open. */
static const char *read_word(const char *at, Buffer *word)
{
    char quote = 0;
    for (; *at && (quote || !isspace((unsigned char)*at)); at++) {
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else
            buffer_add_char(word, *(is_escape(at, quote) ? ++at : at));
    }
    return quote ? NULL : at;
}

bool remote_command_split(const char *command, NameList *words, Error *error)
{
    Buffer word = {0};
    *words = (NameList){0};
    while (command && *command) {
        if (isspace((unsigned char)*command)) {
            command++;
            continue;
        }
        buffer_clear(&word);
        command = read_word(command, &word);
        name_list_add(words, buffer_text(&word));
    }
    buffer_free(&word);
    return command || error_set(error, ERROR_CONFIG, NULL, "the remote command has a quote that is never closed");
}
