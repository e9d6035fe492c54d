#include "miner/capture/saved/restart_point.h"

#include "common/base/log.h"
#include "common/io/copy.h"
#include "common/io/modified.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    NAME_LENGTH = 16
};

Path retired_folder(const char *home)
{
    return path_format("%s/retired", home);
}

Path restart_point_folder(const char *home)
{
    return path_format("%s/restart", home);
}

Path restart_point_path(const char *home, Scn scn)
{
    return path_format("%s/%016" PRIX64, restart_point_folder(home).text, scn);
}

bool restart_point_list(const char *home, RestartPoint **points, size_t *count, Error *error)
{
    *points = NULL;
    *count = 0;
    const Path folder = restart_point_folder(home);
    if (!path_exists(folder.text))
        return true;
    NameList list;
    if (!folder_list(folder.text, &list, error))
        return false;
    *points = memory_zeroed(list.count + 1, sizeof **points);
    for (size_t at = 0; at < list.count; at++) {
        const char *name = list.names[at];
        if (strlen(name) != NAME_LENGTH || strspn(name, "0123456789ABCDEF") != NAME_LENGTH)
            continue;
        const Scn scn = strtoull(name, NULL, 16);
        const Path data = state_dictionary_folder(restart_point_path(home, scn).text);
        (*points)[(*count)++] = (RestartPoint){scn, path_modified(data.text)};
    }
    name_list_free(&list);
    return true;
}

bool restart_point_before(const char *home, Scn scn, RestartPoint *point, Error *error)
{
    RestartPoint *points;
    size_t count;
    if (!restart_point_list(home, &points, &count, error))
        return false;
    *point = (RestartPoint){0};
    for (size_t at = 0; at < count && points[at].scn <= scn; at++)
        *point = points[at];
    free(points);
    return true;
}

bool restart_point_oldest(const char *home, RestartPoint *point, Error *error)
{
    RestartPoint *points;
    size_t count;
    if (!restart_point_list(home, &points, &count, error))
        return false;
    *point = count > 0 ? points[0] : (RestartPoint){0};
    free(points);
    return true;
}

bool restart_point_remove(const char *home, Scn scn, Error *error)
{
    /* It loses its name first, so that a crash leaves no half of one. */
    const Path doomed = path_format("%s/removed", restart_point_folder(home).text);
    return folder_remove(doomed.text, error) && file_rename(restart_point_path(home, scn).text, doomed.text, error) &&
           folder_remove(doomed.text, error);
}

bool restart_point_remove_after(const char *home, Scn scn, Error *error)
{
    for (RestartPoint newest; restart_point_before(home, SCN_MAX, &newest, error);) {
        if (newest.scn <= scn)
            return true;
        if (!restart_point_remove(home, newest.scn, error))
            break;
    }
    return false;
}

bool state_copy(const char *folder, const char *copy, Error *error)
{
    const Path spill = state_spill_folder(copy);
    return folder_create(copy, error) &&
           dictionary_copy(state_dictionary_folder(folder).text, state_dictionary_folder(copy).text, error) &&
           folder_create(spill.text, error) &&
           copy_tree(state_spill_folder(folder).text, spill.text, COPY_LINKS, error) && folder_sync(copy, error);
}

bool restart_point_take(const char *home, Error *error)
{
    CommitPoint point;
    const bool loaded = point_load(home, &point, error);
    const Scn scn = point.scn;
    point_free(&point);
    const Path path = restart_point_path(home, scn), draft = path_format("%s/draft", restart_point_folder(home).text);
    if (!loaded || scn == 0 || path_exists(path.text))
        return loaded;
    const bool taken = folder_remove(draft.text, error) && state_copy(home, draft.text, error) &&
                       file_rename(draft.text, path.text, error);
    Error second;
    if (!taken && !folder_remove(draft.text, &second))
        log_warning("%s", second.message);
    return taken;
}

bool saved_state_open(const char *home, Scn scn, SavedState *state, Error *error)
{
    *state = (SavedState){0};
    const Path saved = restart_point_path(home, scn);
    const char *temporary = getenv("TMPDIR");
    Path scratch = path_format("%s/placer-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(scratch.text))
        return error_system(error, "could not create the folder \"%s\"", scratch.text);
    state->scratch = scratch;
    state->spill_folder = state_spill_folder(saved.text);
    const Path dictionary = state_dictionary_folder(scratch.text);
    return dictionary_copy(state_dictionary_folder(saved.text).text, dictionary.text, error) &&
           dictionary_open(dictionary.text, &state->dictionary, error) &&
           point_of_dictionary(state->dictionary, &state->point, error);
}

void saved_state_close(SavedState *state)
{
    dictionary_close(state->dictionary);
    point_free(&state->point);
    Error error;
    if (state->scratch.text[0] && !folder_remove(state->scratch.text, &error))
        log_warning("%s", error.message);
    *state = (SavedState){0};
}
