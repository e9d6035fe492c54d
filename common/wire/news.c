#include "common/wire/news.h"

#include "common/wire/link.h"

json_t *news_to_tree(const AgentNews *news)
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

AgentNews news_from_tree(const json_t *tree)
{
    AgentNews news = {
        .timeline = (uint32_t)tree_int(tree, "source_timeline"),
        .primary = tree_bool(tree, "primary"),
        .source_scn = tree_scn(tree, "source_scn"),
        .streaming = tree_bool(tree, "streaming"),
    };
    const json_t *problem = json_object_get(tree, "problem");
    if (problem)
        error_from_tree(problem, &news.problem);
    return news;
}

int64_t news_rank(const AgentNews *news)
{
    return news->timeline == 0 ? 0 : (int64_t)news->timeline * 2 + news->primary;
}
