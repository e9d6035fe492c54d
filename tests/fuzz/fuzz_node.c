/* The reader of stored expressions. */
#include "dict/expression/node.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    Arena arena = {0};
    const Node *node = node_parse((const char *)bytes, size, &arena);
    for (const Node *item = node_items(node, "args"); item; item = item->next)
        node_int(item, "consttype");
    arena_free(&arena);
    return 0;
}
