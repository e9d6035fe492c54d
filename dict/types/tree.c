#include "dict/types/tree.h"

typedef struct {
    NodeOutput *output; /* NULL for text */
    const char *text;
    size_t node;
    unsigned context;
} Task;

void tree_defer_text(Tree *tree, const char *text)
{
    stack_push(&tree->renderer->stack, &(Task){.text = text}, sizeof(Task));
}

void tree_defer_node(Tree *tree, NodeOutput *output, size_t node, unsigned context)
{
    stack_push(&tree->renderer->stack, &(Task){.output = output, .node = node, .context = context}, sizeof(Task));
}

/* Puts the first task that a node deferred on top. */
static void reverse_from(Buffer *stack, size_t start)
{
    Task *tasks = (Task *)stack->data;
    for (size_t low = start / sizeof(Task), high = stack->size / sizeof(Task); low + 1 < high; low++, high--) {
        const Task kept = tasks[low];
        tasks[low] = tasks[high - 1];
        tasks[high - 1] = kept;
    }
}

bool tree_print(Tree *tree, NodeOutput *output, unsigned context, Buffer *out)
{
    Buffer *stack = &tree->renderer->stack;
    buffer_clear(stack);
    tree_defer_node(tree, output, 0, context);
    for (Task task; stack_pop(stack, &task, sizeof task);) {
        const size_t start = stack->size;
        if (!task.output) {
            buffer_add_text(out, task.text);
            continue;
        }
        if (tree->visits_left-- == 0 || !task.output(tree, task.node, task.context, out) ||
            !render_has_room(tree->renderer, out, 0))
            return false;
        reverse_from(stack, start);
    }
    return true;
}

bool tree_of_query(const Input *input, Tree *tree)
{
    Cursor in = input_cursor(input);
    const size_t count = cursor_u32(&in);
    const uint8_t *nodes = cursor_take(&in, count * QUERY_NODE_SIZE);
    *tree = (Tree){input->renderer, {nodes, count * QUERY_NODE_SIZE}, {in.next, in.left}, 2 * count};
    return !in.overrun;
}

const uint8_t *tree_query_node(const Tree *tree, size_t node)
{
    return node < tree->nodes.size / QUERY_NODE_SIZE ? tree->nodes.bytes + node * QUERY_NODE_SIZE : NULL;
}

bool tree_query_word(const Tree *tree, size_t offset, Datum *word)
{
    if (!field_take(tree->strings, &offset, LENGTH_CSTRING, 1, word))
        return false;
    word->size--;
    return true;
}
