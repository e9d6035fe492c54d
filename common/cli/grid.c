#include "common/cli/grid.h"

#include "common/base/text.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    COLUMN_GAP = 2
};

Grid grid_new(const char *titles)
{
    Grid grid = {0};
    for (const char *next = titles; *next; grid.column_count++) {
        const size_t size = strcspn(next, "|");
        grid_add(&grid, "%.*s", (int)size, next);
        next += size + (next[size] == '|');
    }
    return grid;
}

void grid_add(Grid *grid, const char *format, ...)
{
    Buffer raw = {0}, printable = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&raw, format, arguments);
    va_end(arguments);
    text_add_printable(&printable, buffer_text(&raw));
    name_list_add(&grid->cells, buffer_text(&printable));
    buffer_free(&raw);
    buffer_free(&printable);
}

static bool aligns_right(const Grid *grid, size_t column)
{
    return grid->cells.names[column][0] == '>';
}

static const char *cell_text(const Grid *grid, size_t at)
{
    return grid->cells.names[at] + (at < grid->column_count && aligns_right(grid, at));
}

static int character_count(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

static void print_row(const Grid *grid, size_t first, const int *widths)
{
    int owed = 0; /* spaces, printed only if more text follows */
    for (size_t column = 0; column < grid->column_count && first + column < grid->cells.count; column++) {
        const char *text = cell_text(grid, first + column);
        const int padding = widths[column] - character_count(text);
        owed += aligns_right(grid, column) ? padding : 0;
        if (*text) {
            printf("%*s%s", owed, "", text);
            owed = 0;
        }
        owed += COLUMN_GAP + (aligns_right(grid, column) ? 0 : padding);
    }
    putchar('\n');
}

void grid_print(Grid *grid)
{
    int *widths = memory_zeroed(grid->column_count + 1, sizeof *widths);
    for (size_t at = 0; at < grid->cells.count; at++) {
        const int width = character_count(cell_text(grid, at));
        if (width > widths[at % grid->column_count])
            widths[at % grid->column_count] = width;
    }
    for (size_t first = 0; first < grid->cells.count; first += grid->column_count)
        print_row(grid, first, widths);
    free(widths);
    name_list_free(&grid->cells);
}
