#include "common/wire/news.h"

#include "common/base/text.h"
#include "common/wire/link.h"

#include <stdio.h>

json_t *identity_to_tree(const ServerIdentity *identity)
{
    json_t *tree = json_object();
    tree_set_text(tree, "address", identity->address);
    tree_set_time(tree, "started", identity->started);
    tree_set_scn(tree, "restored_from", identity->restored_from);
    return tree;
}

ServerIdentity identity_from_tree(const json_t *tree)
{
    ServerIdentity identity = {.started = tree_time(tree, "started"), .restored_from = tree_scn(tree, "restored_from")};
    snprintf(identity.address, sizeof identity.address, "%s", tree_text_or_empty(tree, "address"));
    return identity;
}

bool identity_equal(const ServerIdentity *left, const ServerIdentity *right)
{
    return text_equal(left->address, right->address) && left->started == right->started &&
           left->restored_from == right->restored_from;
}

json_t *news_to_report(const AgentNews *news)
{
    json_t *tree = json_object();
    tree_set_int(tree, "source_timeline", news->timeline);
    tree_set_bool(tree, "primary", news->primary);
    tree_set_scn(tree, "source_scn", news->source_scn);
    tree_set_bool(tree, "streaming", news->streaming);
    if (news->problem.kind != 0)
        tree_set(tree, "problem", error_to_tree(&news->problem));
    return tree;
}

json_t *news_to_tree(const AgentNews *news)
{
    json_t *tree = news_to_report(news);
    tree_set(tree, "identity", identity_to_tree(&news->identity));
    tree_set_scn(tree, "seen_scn", news->seen_scn);
    tree_set_int(tree, "seen_ms_ago", news->seen_ms_ago);
    return tree;
}

AgentNews news_from_tree(const json_t *tree)
{
    AgentNews news = {
        .timeline = (uint32_t)tree_int(tree, "source_timeline"),
        .primary = tree_bool(tree, "primary"),
        .source_scn = tree_scn(tree, "source_scn"),
        .identity = identity_from_tree(json_object_get(tree, "identity")),
        .seen_scn = tree_scn(tree, "seen_scn"),
        .seen_ms_ago = tree_int(tree, "seen_ms_ago"),
        .streaming = tree_bool(tree, "streaming"),
    };
    /* News with no age may be as old as the last look. */
    if (!json_object_get(tree, "seen_ms_ago")) {
        news.seen_scn = news.source_scn;
        news.seen_ms_ago = news.streaming ? 0 : NEWS_PROBE_MS;
    }
    const json_t *problem = json_object_get(tree, "problem");
    if (problem)
        error_from_tree(problem, &news.problem);
    return news;
}

Timestamp news_time_ago(int64_t ms)
{
    const Timestamp now = clock_now();
    return ms > 0 && ms < now / 1000 ? now - ms * 1000 : now;
}

bool news_refuse_superseded(const char *name, uint32_t timeline, uint32_t followed, Error *error)
{
    return error_set(error, ERROR_FAILED,
                     "Another server has been promoted. Run an agent there, and make this server its standby. If this "
                     "one is production after all, start again from it in a new home.",
                     "the server of \"%s\" is a primary on timeline %u, but the mining host has gone on to timeline %u",
                     name, timeline, followed);
}
