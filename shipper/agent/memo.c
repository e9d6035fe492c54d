#include "shipper/agent/memo.h"

#include "common/home/home.h"
#include "common/io/folder.h"
#include "common/json/document.h"
#include "common/wire/link.h"

#include <errno.h>
#include <stdio.h>

enum {
    MEMO_FORMAT_VERSION = 1
};

static Path lock_path(const char *state_dir)
{
    return path_format("%s/lock", state_dir);
}

static Path memo_path(const char *state_dir)
{
    return path_format("%s/state.json", state_dir);
}

/* A damaged file is only a lost cache, but a later release's may hold more than that. */
static bool check_version(const char *state_dir, Error *error)
{
    json_t *tree = NULL;
    Error found = {0};
    const bool readable = document_load(memo_path(state_dir).text, MEMO_FORMAT_VERSION, &tree, &found);
    json_decref(tree);
    if (readable || found.kind != ERROR_UNSUPPORTED)
        return true;
    *error = found;
    return false;
}

bool memo_lock(const char *state_dir, File *lock, Error *error)
{
    if (!check_version(state_dir, error))
        return false;
    if (folder_create(state_dir, error) && file_lock(lock, lock_path(state_dir).text, HOME_LOCK_WAIT_MS, error))
        return true;
    if (error->system_code == EWOULDBLOCK)
        return error_set(error, ERROR_FAILED, "Stop it first, or give this one a state_dir of its own.",
                         "another `placer-ship run` is already running with state_dir \"%s\"", state_dir);
    return error_hint(error, "Set state_dir to a folder that this user may write.");
}

bool memo_is_locked(const char *state_dir)
{
    return file_is_locked(lock_path(state_dir).text);
}

Memo memo_load(const char *state_dir)
{
    json_t *tree = NULL;
    Error ignored = {0};
    if (!document_load(memo_path(state_dir).text, MEMO_FORMAT_VERSION, &tree, &ignored))
        return (Memo){0};
    Memo memo = {
        .system_id = tree_u64(tree, "system_id"),
        .compared_through = tree_int(tree, "compared_through"),
        .stray_timeline = (uint32_t)tree_int(tree, "stray_timeline"),
        .stray_noticed_at = tree_scn(tree, "stray_noticed_at"),
        .doubted_through = tree_scn(tree, "doubted_through"),
        .filled_folder = tree_u64(tree, "filled_folder"),
    };
    snprintf(memo.state, sizeof memo.state, "%s", tree_text_or_empty(tree, "state"));
    if (json_object_get(tree, "problem"))
        error_from_tree(json_object_get(tree, "problem"), &memo.problem);
    json_decref(tree);
    return memo;
}

static bool is_same(const Memo *left, const Memo *right)
{
    return left->system_id == right->system_id && left->compared_through == right->compared_through &&
           left->stray_timeline == right->stray_timeline && left->stray_noticed_at == right->stray_noticed_at &&
           left->doubted_through == right->doubted_through && left->filled_folder == right->filled_folder &&
           strcmp(left->state, right->state) == 0 && strcmp(left->problem.message, right->problem.message) == 0;
}

void memo_save(const char *state_dir, const Memo *memo, Memo *saved)
{
    if (is_same(memo, saved))
        return;
    json_t *tree = json_object();
    tree_set_u64(tree, "system_id", memo->system_id);
    tree_set_int(tree, "compared_through", memo->compared_through);
    tree_set_int(tree, "stray_timeline", memo->stray_timeline);
    tree_set_scn(tree, "stray_noticed_at", memo->stray_noticed_at);
    tree_set_scn(tree, "doubted_through", memo->doubted_through);
    tree_set_u64(tree, "filled_folder", memo->filled_folder);
    tree_set_text(tree, "state", memo->state);
    if (memo->problem.kind != 0)
        tree_set(tree, "problem", error_to_tree(&memo->problem));
    Error ignored = {0};
    if (document_save(memo_path(state_dir).text, MEMO_FORMAT_VERSION, tree, false, &ignored))
        *saved = *memo;
    json_decref(tree);
}
