/* PostGIS prints geometry and geography as extended well-known binary, in hexadecimal. It stores an SRID of three
 * bytes, flags, perhaps more flags and a bounding box, and then the shapes. Both forms put a collection's members
 * straight after its count, so one pass translates them, at any depth. */
#include "dict/types/outputs.h"

#define WKB_HAS_Z UINT32_C(0x80000000)
#define WKB_HAS_M UINT32_C(0x40000000)
#define WKB_HAS_SRID UINT32_C(0x20000000)

enum {
    HAS_Z = 0x01,
    HAS_M = 0x02,
    HAS_BOX = 0x04,
    GEODETIC = 0x08,
    HAS_MORE_FLAGS = 0x10, /* in the second version only */
    SECOND_VERSION = 0x40,
    SRID_SIGN = 0x100000,
};

enum {
    SHAPE_POINT = 1,
    SHAPE_LINE = 2,
    SHAPE_POLYGON = 3,
    SHAPE_ARCS = 8,
    SHAPE_POLYHEDRON = 13,
    SHAPE_TRIANGLE = 14,
    SHAPE_TIN = 15,
};

typedef struct {
    Cursor in;
    uint32_t wkb_flags;
    size_t dimensions;
    size_t shapes_left;
} Geometry;

static void add_word(Buffer *out, uint32_t word)
{
    buffer_add_hex(out, &word, sizeof word, HEX_UPPER);
}

static void add_points(Geometry *geometry, size_t count, Buffer *out)
{
    const size_t size = count * geometry->dimensions * sizeof(double);
    const uint8_t *points = cursor_take(&geometry->in, size);
    if (points)
        buffer_add_hex(out, points, size, HEX_UPPER);
}

static void add_line(Geometry *geometry, uint32_t count, Buffer *out)
{
    add_word(out, count);
    add_points(geometry, count, out);
}

static bool add_point(Geometry *geometry, uint32_t count, Buffer *out)
{
    for (size_t i = 0; i < geometry->dimensions && count == 0; i++)
        buffer_add_text(out, "000000000000F87F"); /* an empty point is all NaN */
    add_points(geometry, count, out);
    return count <= 1;
}

/* The rings' counts come first, padded to eight bytes. A polygon whose outer ring is empty prints as having none. */
static bool add_polygon(Geometry *geometry, uint32_t rings, Buffer *out)
{
    const uint8_t *counts = cursor_take(&geometry->in, align_up(rings * sizeof(uint32_t), sizeof(double)));
    if (!counts)
        return false;
    const size_t start = out->size;
    add_word(out, rings);
    for (size_t i = 0; i < rings && !geometry->in.overrun; i++)
        add_line(geometry, load_u32(counts + i * sizeof(uint32_t)), out);
    if (rings > 0 && load_u32(counts) == 0) {
        out->size = start;
        add_word(out, 0);
    }
    return true;
}

static uint32_t wkb_number(uint32_t shape)
{
    return shape == SHAPE_POLYHEDRON ? 15 : shape == SHAPE_TIN ? 16 : shape == SHAPE_TRIANGLE ? 17 : shape;
}

static bool add_shape(Geometry *geometry, int32_t srid, Buffer *out)
{
    const uint32_t shape = cursor_u32(&geometry->in), count = cursor_u32(&geometry->in);
    buffer_add_text(out, "01"); /* little-endian */
    add_word(out, wkb_number(shape) | geometry->wkb_flags | (srid != 0 ? WKB_HAS_SRID : 0));
    if (srid != 0)
        add_word(out, (uint32_t)srid);
    switch (shape) {
    case SHAPE_POINT:
        return add_point(geometry, count, out);
    case SHAPE_POLYGON:
        return add_polygon(geometry, count, out);
    case SHAPE_LINE:
    case SHAPE_ARCS:
        add_line(geometry, count, out);
        return true;
    case SHAPE_TRIANGLE:
        add_word(out, count > 0); /* rings */
        if (count > 0)
            add_line(geometry, count, out);
        return true;
    default:
        add_word(out, count);
        geometry->shapes_left += count;
        return shape != 0 && shape <= SHAPE_TIN;
    }
}

bool output_postgis(const Input *input, Buffer *out)
{
    Geometry geometry = {.in = input_cursor(input), .shapes_left = 1};
    const uint32_t header = __builtin_bswap32(cursor_u32(&geometry.in)), flags = header & 0xFF;
    int32_t srid = (int32_t)(header >> 8 & (SRID_SIGN - 1)) - (int32_t)(header >> 8 & SRID_SIGN);
    geometry.wkb_flags = (flags & HAS_Z ? WKB_HAS_Z : 0) | (flags & HAS_M ? WKB_HAS_M : 0);
    geometry.dimensions = 2 + (size_t)__builtin_popcount(geometry.wkb_flags);
    if (flags & SECOND_VERSION && flags & HAS_MORE_FLAGS)
        cursor_u64(&geometry.in);
    if (flags & HAS_BOX)
        cursor_take(&geometry.in, 2 * sizeof(float) * (flags & GEODETIC ? 3 : geometry.dimensions));

    for (; geometry.shapes_left > 0; geometry.shapes_left--, srid = 0) {
        if (!add_shape(&geometry, srid, out) || geometry.in.overrun)
            return false;
    }
    return geometry.in.left == 0;
}
