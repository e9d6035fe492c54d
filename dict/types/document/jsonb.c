/* A container is a word of count and kind, a word for each member, then the members' data. An object has all its keys
 * first and then all its values. A member's word holds its kind and either its length or where it ends. */
#include "dict/types/escape.h"
#include "dict/types/outputs.h"

enum {
    LOW_BITS = 0x0FFFFFFF,
    KIND_SHIFT = 28,
    CONTAINER_OBJECT = 2,
    CONTAINER_ARRAY = 4,
    CONTAINER_SCALAR = 5, /* an array of one member that prints without brackets */
    MEMBER_HOLDS_END = 8,
    WORD_SIZE = 4,
};

typedef enum {
    MEMBER_STRING,
    MEMBER_NUMERIC,
    MEMBER_FALSE,
    MEMBER_TRUE,
    MEMBER_NULL,
    MEMBER_CONTAINER,
} MemberKind;

typedef struct {
    const uint8_t *words;
    Datum data;
    uint32_t kind;
    uint32_t count;
    uint32_t next;
    size_t key_offset;
    size_t value_offset;
} Container;

static inline uint32_t member_word(const Container *container, size_t index)
{
    return load_u32(container->words + index * WORD_SIZE);
}

static inline size_t member_end(uint32_t word, size_t start)
{
    return (word >> KIND_SHIFT & MEMBER_HOLDS_END ? 0 : start) + (word & LOW_BITS);
}

/* Takes the member that starts at *offset, less the padding that numerics and containers have before them. */
static inline bool member_take(const Container *container, size_t index, size_t *offset, MemberKind *kind, Datum *data)
{
    const uint32_t word = member_word(container, index);
    *kind = (MemberKind)(word >> KIND_SHIFT & ~MEMBER_HOLDS_END);
    const size_t start = *kind == MEMBER_NUMERIC || *kind == MEMBER_CONTAINER ? align_up(*offset, WORD_SIZE) : *offset;
    const size_t end = member_end(word, *offset);
    if (end < start || end > container->data.size)
        return false;
    *data = (Datum){container->data.bytes + start, end - start};
    *offset = end;
    return true;
}

static bool container_open(Datum bytes, Container *container, Buffer *out)
{
    Cursor in = cursor_over(bytes.bytes, bytes.size);
    const uint32_t header = cursor_u32(&in), kind = header >> KIND_SHIFT, count = header & LOW_BITS;
    const size_t key_count = kind == CONTAINER_OBJECT ? count : 0;
    const uint8_t *words = cursor_take(&in, (key_count + count) * WORD_SIZE);
    if (in.overrun)
        return false;
    *container = (Container){.words = words, .data = {in.next, in.left}, .kind = kind, .count = count};
    for (size_t i = 0; i < key_count; i++)
        container->value_offset = member_end(member_word(container, i), container->value_offset);

    if (kind == CONTAINER_SCALAR)
        return count == 1;
    buffer_add_char(out, kind == CONTAINER_OBJECT ? '{' : '[');
    return kind == CONTAINER_OBJECT || kind == CONTAINER_ARRAY;
}

static bool add_scalar(MemberKind kind, Datum data, Buffer *out)
{
    switch (kind) {
    case MEMBER_STRING:
        escape_json(out, data.bytes, data.size);
        return true;
    case MEMBER_NUMERIC:
        return numeric_add_embedded(data, out);
    case MEMBER_FALSE:
    case MEMBER_TRUE:
    case MEMBER_NULL:
        buffer_add_text(out, kind == MEMBER_FALSE ? "false" : kind == MEMBER_TRUE ? "true" : "null");
        return data.size == 0;
    default:
        return false;
    }
}

/* Adds the next member. If that is a container, it becomes the current one and its parent goes on the stack. */
static bool add_member(Container *container, Buffer *parents, Buffer *out)
{
    size_t index = container->next++;
    MemberKind kind;
    Datum data;
    if (index > 0)
        buffer_add_text(out, ", ");
    if (container->kind == CONTAINER_OBJECT) {
        if (!member_take(container, index, &container->key_offset, &kind, &data) || kind != MEMBER_STRING)
            return false;
        escape_json(out, data.bytes, data.size);
        buffer_add_text(out, ": ");
        index += container->count;
    }
    if (!member_take(container, index, &container->value_offset, &kind, &data))
        return false;
    if (kind != MEMBER_CONTAINER)
        return add_scalar(kind, data, out);
    stack_push(parents, container, sizeof *container);
    return container_open(data, container, out) && container->kind != CONTAINER_SCALAR;
}

bool output_jsonb(const Input *input, Buffer *out)
{
    Buffer *parents = &input->renderer->stack;
    buffer_clear(parents);
    Container container;
    if (!container_open(input_datum(input), &container, out))
        return false;
    do {
        while (container.next < container.count) {
            if (!add_member(&container, parents, out) || !render_has_room(input->renderer, out, 0))
                return false;
        }
        if (container.kind != CONTAINER_SCALAR)
            buffer_add_char(out, container.kind == CONTAINER_OBJECT ? '}' : ']');
    } while (stack_pop(parents, &container, sizeof container));
    return true;
}
