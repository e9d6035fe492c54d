#include "dict/tuple/row_plan.h"

#include "common/queue/encoder.h"
#include "dict/types/outputs.h"

#include <stdlib.h>

/* The commonest values are written here, with no call and no second look at the text. */
typedef enum {
    SHORTCUT_NONE,
    SHORTCUT_INTEGER,
    SHORTCUT_TEXT,
} Shortcut;

typedef struct {
    const Type *type; /* beneath any domains; NULL if the column is dropped */
    Codec codec;
    int16_t length;
    uint8_t alignment;
    uint8_t shortcut;
} Step;

struct RowPlan {
    Renderer *renderer;
    const Attribute *attributes;
    size_t count;
    Step steps[];
};

/* What one row's columns have in common. */
typedef struct {
    Renderer *renderer;
    RowImage image;
    const ToastSource *toast;
    Buffer *out;
    Error *error;
} Row;

static Shortcut shortcut_of(const Step *step)
{
    TypeOutput *output = step->codec.output;
    if (step->length != step->type->length)
        return SHORTCUT_NONE;
    if (output == output_int4 || output == output_int8 || output == output_int2)
        return SHORTCUT_INTEGER;
    return output == output_text && step->length == LENGTH_VARLENA ? SHORTCUT_TEXT : SHORTCUT_NONE;
}

RowPlan *row_plan_new(Renderer *renderer, const Attribute *attributes, size_t count)
{
    RowPlan *plan = memory_zeroed(1, sizeof *plan + count * sizeof(Step));
    plan->renderer = renderer;
    plan->attributes = attributes;
    plan->count = count;
    for (size_t i = 0; i < count; i++) {
        Step *step = &plan->steps[i];
        step->length = attributes[i].length;
        step->alignment = (uint8_t)alignment_of(attributes[i].align);
        if (attributes[i].dropped)
            continue;
        step->type = type_base(attributes[i].type);
        step->codec = codec_of(step->type);
        step->shortcut = (uint8_t)shortcut_of(step);
    }
    return plan;
}

void row_plan_free(RowPlan *plan)
{
    free(plan);
}

static inline bool add_payload(const Row *row, const Step *step, Datum payload)
{
    const size_t start = value_begin(row->out);
    const Input input = {row->renderer, step->type, payload.bytes, payload.size};
    ValueState state;
    if (!render_outermost(&input, &step->codec, row->out, &state, row->error))
        return false;
    value_end(row->out, start, state);
    return true;
}

/* A value that is compressed, out of line, or both. */
static bool add_toasted(const Row *row, const Step *step, Datum datum)
{
    Buffer *scratch = &row->renderer->expanded[0];
    Datum payload;
    if (!(varlena_is_external(datum) ? varlena_fetch(datum, row->toast, scratch, &payload, row->error)
                                     : varlena_unpack(datum, scratch, &payload, row->error)))
        return false;
    if (payload.bytes) {
        const bool added = add_payload(row, step, payload);
        renderer_trim(row->renderer);
        return added;
    }
    if (row->image == ROW_INSERTED)
        return error_set(row->error, ERROR_CORRUPT, NULL, "the log does not hold the chunks of a large value");
    value_add_state(row->out, row->image == ROW_UPDATED ? VALUE_UNCHANGED : VALUE_ABSENT);
    return true;
}

static inline void add_integer(Buffer *out, Datum datum)
{
    const int64_t value = datum.size == sizeof(int32_t)   ? (int32_t)load_u32(datum.bytes)
                          : datum.size == sizeof(int64_t) ? (int64_t)load_u64(datum.bytes)
                                                          : (int16_t)load_u16(datum.bytes);
    uint8_t *text = value_reserve(out, DIGITS_MAX);
    value_end_text(out, text, digits_put_signed(text, value));
}

static inline bool add_plain_text(Buffer *out, Datum datum)
{
    if (!varlena_plain_payload(datum, &datum) || !is_plain_ascii(datum.bytes, datum.size))
        return false;
    uint8_t *text = value_reserve(out, datum.size);
    value_end_text(out, text, mempcpy(text, datum.bytes, datum.size));
    return true;
}

static inline bool add_datum(const Row *row, const Step *step, Datum datum)
{
    if (step->shortcut == SHORTCUT_INTEGER) {
        add_integer(row->out, datum);
        return true;
    }
    if (step->shortcut == SHORTCUT_TEXT && add_plain_text(row->out, datum))
        return true;
    if (step->length != step->type->length)
        return error_set(row->error, ERROR_CORRUPT, NULL, "the dictionary gives it another length than its type");
    if (step->length == LENGTH_VARLENA && !varlena_plain_payload(datum, &datum))
        return add_toasted(row, step, datum);
    return add_payload(row, step, datum);
}

static void add_null(const Row *row)
{
    value_add_state(row->out, row->image == ROW_OLD_KEY ? VALUE_ABSENT : VALUE_NULL);
}

/* A column that was added after the tuple was written. */
static bool add_missing(const Row *row, const Attribute *attribute)
{
    if (!attribute->missing.bytes || row->image == ROW_OLD_KEY) {
        add_null(row);
        return true;
    }
    const size_t start = value_begin(row->out);
    ValueState state;
    if (!renderer_missing(row->renderer, attribute, row->out, &state, row->error))
        return false;
    value_end(row->out, start, state);
    if (state == VALUE_NULL)
        row->out->size -= sizeof(uint32_t); /* a null has no size */
    return true;
}

static bool blame_column(const RowPlan *plan, size_t column, Error *error)
{
    const char *name = plan->attributes[column].name;
    return error_prefix(error, "column \"%s\"", encoding_convert_name(plan->renderer->encoding, name ? name : ""));
}

static bool refuse_layout(const RowPlan *plan, const Tuple *tuple, Error *error)
{
    return error_set(error, ERROR_CORRUPT, NULL, "a tuple of %zu columns and %zu bytes does not fit a table of %zu",
                     tuple->count, tuple->size, plan->count);
}

bool row_plan_render(const RowPlan *plan, const Tuple *tuple, RowImage image, const ToastSource *toast, Buffer *out,
                     Error *error)
{
    const Row row = {plan->renderer, image, toast, out, error};
    const Datum area = {tuple->data, tuple->size};
    const size_t stored = tuple->count;
    if (stored > plan->count)
        return refuse_layout(plan, tuple, error);

    size_t offset = 0;
    for (size_t i = 0; i < stored; i++) {
        const Step *step = &plan->steps[i];
        Datum datum;
        if (tuple->present && !bitmap_has(tuple->present, i)) {
            if (step->type)
                add_null(&row);
        } else if (!field_take(area, &offset, step->length, step->alignment, &datum)) {
            return refuse_layout(plan, tuple, error);
        } else if (step->type && !add_datum(&row, step, datum)) {
            return blame_column(plan, i, error);
        }
    }
    if (offset != area.size)
        return refuse_layout(plan, tuple, error);

    for (size_t i = stored; i < plan->count; i++) {
        if (plan->steps[i].type && !add_missing(&row, &plan->attributes[i]))
            return blame_column(plan, i, error);
    }
    return true;
}
