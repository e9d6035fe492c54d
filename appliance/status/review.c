#include "appliance/status/review.h"

void omission_add(json_t *members, const char *kind, const char *key, const Error *omission)
{
    json_t *item = json_object();
    tree_set_text(item, "kind", kind);
    tree_set_text(item, "message", omission->message);
    tree_set_text(item, "hint", omission->hint);
    tree_set_text(item, "key", key);
    json_array_append_new(tree_array(members, "omissions"), item);
}

void review_add(const Review *review, const char *kind, const char *key, const Error *omission)
{
    if (!key || !tree_bool(json_object_get(review->record.extra, ACCEPTED_OMISSIONS), key))
        omission_add(review->stage->members, kind, key, omission);
}
