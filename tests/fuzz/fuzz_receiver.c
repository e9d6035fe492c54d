/* The input is a sender's side of a connection, a line for each frame: its kind, a space, and its payload as JSON or in
 * hexadecimal. Frames get valid checksums, so that they reach their handlers. Any other line goes out as it is. */
#include "common/home/home.h"
#include "common/io/folder.h"
#include "tests/unit/conversation.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char home[] = "/tmp/placer-fuzz-XXXXXX";

/* Syncs would take all of the time. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int fsync(int descriptor)
{
    return descriptor < 0;
}

int fdatasync(int descriptor)
{
    return descriptor < 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static void remove_home(void)
{
    Error error;
    if (!folder_remove(home, &error))
        abort();
}

static void say_line(Conversation *talk, const char *line, size_t size)
{
    char *text = string_copy_sized(line, size);
    char *payload = NULL;
    const FrameKind kind = (FrameKind)(uint8_t)strtoul(text, &payload, 10);
    Buffer bytes = {0};
    if (*payload != ' ') {
        buffer_add(&talk->said, line, size);
    } else if (!conversation_say_json(talk, kind, ++payload)) {
        for (; isxdigit((unsigned char)payload[0]) && payload[1]; payload += 2)
            buffer_add_u8(&bytes, (uint8_t)strtoul((const char[]){payload[0], payload[1], '\0'}, NULL, 16));
        conversation_say(talk, kind, bytes.data, bytes.size);
    }
    buffer_free(&bytes);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char SOURCE[] = "{\"format_version\": 1, \"system_id\": \"7\", \"segment_size\": 1048576}";
    static bool made;
    if (!made && (!mkdtemp(home) || atexit(remove_home) != 0))
        abort();
    made = true;
    remove_home();
    Error error = {0};
    if (!home_create(home, &error) ||
        !file_replace(path_format("%s/source.json", home).text, SOURCE, strlen(SOURCE), false, &error))
        abort();

    Conversation talk = {0};
    for (size_t at = 0, length = 0; at < size; at += length + 1) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        length = end ? (size_t)(end - data) - at : size - at;
        say_line(&talk, (const char *)data + at, length);
    }
    if (!conversation_play(&talk, home, &error) && !error.message[0])
        abort();
    conversation_free(&talk);
    return 0;
}
