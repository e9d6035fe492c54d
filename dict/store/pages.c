/* The layout is version 1 of LMDB's, on a little-endian host with 64-bit page numbers. */
#include "dict/store/pages.h"

#include "common/base/cursor.h"

#include <inttypes.h>
#include <lmdb.h>
#include <stdlib.h>
#include <unistd.h>

#define META_MAGIC UINT32_C(0xBEEFC0DE)
#define NO_PAGE UINT64_MAX
#define LARGEST_MAP (UINT64_C(1) << 40)

enum {
    LAYOUT_VERSION = 1,
    META_PAGES = 2,
    SMALLEST_PAGE = 512,
    LARGEST_PAGE = 32768,
    DEEPEST_TREE = 32,
    META_TRIES = 20,
    META_RETRY_MICROSECONDS = 5000,
};

enum {
    PAGE_BRANCH = 1,
    PAGE_LEAF = 2,
    PAGE_OVERFLOW = 4,
    PAGE_META = 8,
    NODE_OVERFLOWS = 1,
};

typedef struct {
    uint64_t number;
    uint16_t unused;
    uint16_t kind;
    uint16_t lower; /* the nodes' offsets end here, and the nodes fill the page from `upper` on */
    uint16_t upper; /* in an overflow page these two hold the number of pages */
} PageHeader;

typedef struct {
    uint32_t size; /* of the value; in a branch, with the flags, the child's page */
    uint16_t flags;
    uint16_t key_size;
} NodeHeader;

typedef struct {
    uint32_t page_size; /* only in the tree of free pages */
    uint16_t flags;
    uint16_t depth;
    uint64_t branch_pages;
    uint64_t leaf_pages;
    uint64_t overflow_pages;
    uint64_t entries;
    uint64_t root;
} Tree;

typedef struct {
    PageHeader page;
    uint32_t magic;
    uint32_t version;
    uint64_t address;
    uint64_t map_size;
    Tree free; /* lists of page numbers, by the transaction that freed them */
    Tree main;
    uint64_t last_page;
    uint64_t transaction;
} Meta;

typedef struct {
    NodeHeader header;
    Key key;
    const uint8_t *value;
} Node;

typedef struct {
    const File *file;
    uint64_t file_size;
    Meta meta;
    const Key *below;
    EntryCheck *check;
    void *context;
    Error *error;
    const Tree *tree;
    uint64_t entries;    /* of that tree, so far */
    uint64_t pages;      /* of both trees, so far */
    uint64_t free_pages; /* that the lists have named so far */
    uint8_t *claimed;    /* a bit for each page */
    Buffer overflow;
} Walk;

static bool meta_is_sound(const Meta *meta, uint64_t number)
{
    const uint32_t size = meta->free.page_size;
    return meta->page.number == number && meta->page.kind == PAGE_META && meta->magic == META_MAGIC &&
           meta->version == LAYOUT_VERSION && size >= SMALLEST_PAGE && size <= LARGEST_PAGE &&
           (size & (size - 1)) == 0 && meta->free.flags == MDB_INTEGERKEY && meta->main.flags == 0 &&
           meta->map_size < LARGEST_MAP && meta->last_page > 0 && meta->last_page < meta->map_size / size;
}

/* Transaction N writes meta page N % 2. */
static bool metas_agree(const Meta *even, const Meta *odd)
{
    return even->free.page_size == odd->free.page_size && even->transaction % 2 == 0 &&
           (odd->transaction == even->transaction + 1 ||
            odd->transaction == (even->transaction > 0 ? even->transaction - 1 : 0));
}

/* The writer may be between the two, or still creating them. */
static bool read_newest_meta(const File *file, Meta *newest, Error *error)
{
    for (int tries = 0; tries < META_TRIES; tries++, usleep(META_RETRY_MICROSECONDS)) {
        Meta even = {0}, odd = {0};
        size_t got;
        if (!file_read_at(file, &even, sizeof even, 0, &got, error) ||
            !file_read_at(file, &odd, sizeof odd, even.free.page_size, &got, error))
            return false;
        *newest = odd.transaction > even.transaction ? odd : even;
        if (meta_is_sound(&even, 0) && meta_is_sound(&odd, 1) && metas_agree(&even, &odd))
            return true;
    }
    return error_set(error, ERROR_CORRUPT, NULL, "its meta pages are wrong");
}

bool pages_check_meta(const File *file, Error *error)
{
    Meta meta;
    return read_newest_meta(file, &meta, error);
}

static bool refuse_page(const Walk *walk, uint64_t number, const char *fault)
{
    return error_set(walk->error, ERROR_CORRUPT, NULL, "page %" PRIu64 " %s", number, fault);
}

/* Each page has one use. So a number that leads to another page, such as a freed one with old entries, shows. */
static bool claim(Walk *walk, uint64_t number)
{
    if (number < META_PAGES || number > walk->meta.last_page)
        return refuse_page(walk, number, "is referred to, and does not exist");
    const uint8_t bit = (uint8_t)(1U << number % CHAR_BIT);
    if (walk->claimed[number / CHAR_BIT] & bit)
        return refuse_page(walk, number, "is referred to twice");
    walk->claimed[number / CHAR_BIT] |= bit;
    return true;
}

static bool read_page(Walk *walk, uint64_t number, uint16_t kind, size_t size, Buffer *page, PageHeader *header)
{
    const uint64_t offset = number * walk->meta.free.page_size;
    if (!claim(walk, number))
        return false;
    if (offset + size > walk->file_size)
        return refuse_page(walk, number, "lies past the end of the file");
    buffer_clear(page);
    if (!file_read_exact(walk->file, buffer_reserve(page, size), size, offset, walk->error))
        return false;
    walk->pages++;
    memcpy(header, page->data, sizeof *header);
    return (header->number == number && header->kind == kind) || refuse_page(walk, number, "has a wrong header");
}

static bool read_overflow(Walk *walk, uint64_t first, size_t size)
{
    PageHeader header = {0};
    if (!read_page(walk, first, PAGE_OVERFLOW, sizeof header + size, &walk->overflow, &header))
        return false;
    const uint64_t count = (uint64_t)header.upper << 16 | header.lower;
    if (count * walk->meta.free.page_size < sizeof header + size)
        return refuse_page(walk, first, "has a wrong header");
    for (uint64_t at = 1; at < count; at++, walk->pages++) {
        if (!claim(walk, first + at))
            return false;
    }
    return true;
}

static bool claim_free_list(Walk *walk, uint64_t page, const Key *key, Datum list)
{
    Cursor cursor = cursor_over(list.bytes, list.size);
    const uint64_t count = cursor_u64(&cursor);
    if (cursor.overrun || count > cursor.left / sizeof count ||
        key_number(key, 0, sizeof(uint64_t)) > walk->meta.transaction)
        return refuse_page(walk, page, "has a wrong list of free pages");
    for (uint64_t at = 0; at < count; at++, walk->free_pages++) {
        if (!claim(walk, cursor_u64(&cursor)))
            return false;
    }
    return true;
}

static bool visit_entry(Walk *walk, uint64_t page, const Node *node)
{
    Datum value = {node->value, node->header.size};
    if (node->header.flags == NODE_OVERFLOWS) {
        if (!read_overflow(walk, load_u64(node->value), value.size))
            return false;
        value.bytes = walk->overflow.data + sizeof(PageHeader);
    }
    walk->entries++;
    if (walk->tree == &walk->meta.free)
        return claim_free_list(walk, page, &node->key, value);
    return walk->check(walk->context, &node->key, value) ||
           refuse_page(walk, page, "has an entry that fails its checksum");
}

/* Adds the node's size to *filled. A transaction's number becomes a key that sorts as the number does. */
static bool parse_node(const Walk *walk, const uint8_t *page, const PageHeader *header, size_t index, Node *node,
                       size_t *filled)
{
    const size_t page_size = walk->meta.free.page_size;
    uint16_t offset;
    memcpy(&offset, page + sizeof *header + index * sizeof offset, sizeof offset);
    if (offset < header->upper || offset % 2 != 0 || offset + sizeof node->header > page_size)
        return false;
    memcpy(&node->header, page + offset, sizeof node->header);
    const NodeHeader *found = &node->header;
    const bool is_leaf = header->kind == PAGE_LEAF;
    const size_t value_size = !is_leaf ? 0 : found->flags == NODE_OVERFLOWS ? sizeof(uint64_t) : found->size;
    const size_t size = sizeof *found + found->key_size + value_size;
    if (found->key_size > KEY_MAX_SIZE || offset + size > page_size || (is_leaf && found->flags > NODE_OVERFLOWS))
        return false;
    const uint8_t *key = page + offset + sizeof *found;
    node->key = (Key){0};
    node->value = key + found->key_size;
    *filled += size + size % 2;
    if (walk->tree == &walk->meta.main)
        memcpy(node->key.bytes, key, node->key.size = found->key_size);
    else if (found->key_size == sizeof(uint64_t))
        key_add(&node->key, load_u64(key), sizeof(uint64_t));
    return node->key.size > 0 || (!is_leaf && index == 0);
}

/* The keys must rise from `low` and stay below `high`, if there is one. A branch's first key stands for `low`. */
static bool parse_nodes(const Walk *walk, const uint8_t *page, const PageHeader *header, const Key *low,
                        const Key *high, Node *nodes, size_t count)
{
    size_t filled = header->upper;
    for (size_t at = 0; at < count; at++) {
        if (!parse_node(walk, page, header, at, &nodes[at], &filled))
            return false;
        if (at == 0 && header->kind == PAGE_BRANCH)
            nodes[0].key = *low;
        if (at == 0 ? key_compare(&nodes[0].key, low) < 0 : key_compare(&nodes[at].key, &nodes[at - 1].key) <= 0)
            return false;
    }
    return filled == walk->meta.free.page_size && (!high || key_compare(&nodes[count - 1].key, high) < 0);
}

static bool walk_page(Walk *walk, uint64_t number, unsigned height, const Key *low, const Key *high)
{
    Buffer page = {0};
    PageHeader header = {0};
    bool sound =
        read_page(walk, number, height == 1 ? PAGE_LEAF : PAGE_BRANCH, walk->meta.free.page_size, &page, &header);
    if (sound && (header.lower <= sizeof header || header.lower % 2 != 0 || header.lower > header.upper ||
                  header.upper > walk->meta.free.page_size))
        sound = refuse_page(walk, number, "has a wrong header");
    const size_t count = sound ? (header.lower - sizeof header) / sizeof(uint16_t) : 0;
    Node *nodes = memory_zeroed(count + 1, sizeof *nodes);
    if (sound && !parse_nodes(walk, page.data, &header, low, high, nodes, count))
        sound = refuse_page(walk, number, "has entries that are missing, misplaced or out of order");
    for (size_t at = 0; sound && at < count; at++) {
        const Node *node = &nodes[at];
        if (height == 1)
            sound = visit_entry(walk, number, node);
        else if (!walk->below || key_compare(&node->key, walk->below) < 0)
            sound = walk_page(walk, (uint64_t)node->header.flags << 32 | node->header.size, height - 1, &node->key,
                              at + 1 < count ? &node[1].key : high);
    }
    free(nodes);
    buffer_free(&page);
    return sound;
}

static bool walk_tree(Walk *walk, const Tree *tree)
{
    const uint64_t pages_before = walk->pages;
    walk->tree = tree;
    walk->entries = 0;
    if (tree->depth > DEEPEST_TREE || (tree->depth == 0) != (tree->root == NO_PAGE))
        return error_set(walk->error, ERROR_CORRUPT, NULL, "a tree has a wrong root or depth");
    if (tree->depth > 0 && !walk_page(walk, tree->root, tree->depth, &(Key){0}, NULL))
        return false;
    const uint64_t pages = walk->pages - pages_before;
    const uint64_t stated_pages = tree->branch_pages + tree->leaf_pages + tree->overflow_pages;
    return walk->below || (walk->entries == tree->entries && pages == stated_pages) ||
           error_set(walk->error, ERROR_CORRUPT, NULL,
                     "a tree has %" PRIu64 " entries in %" PRIu64 " pages, and should have %" PRIu64 " in %" PRIu64,
                     walk->entries, pages, tree->entries, stated_pages);
}

static bool account_for_the_rest(Walk *walk)
{
    return walk_tree(walk, &walk->meta.free) &&
           (META_PAGES + walk->pages + walk->free_pages == walk->meta.last_page + 1 ||
            error_set(walk->error, ERROR_CORRUPT, NULL, "some pages are neither used nor free"));
}

bool pages_check(const File *file, const Key *below, EntryCheck *check, void *context, Error *error)
{
    Walk walk = {.file = file, .below = below, .check = check, .context = context, .error = error};
    if (!read_newest_meta(file, &walk.meta, error) || !file_size(file, &walk.file_size, error))
        return false;
    walk.claimed = memory_zeroed(walk.meta.last_page / CHAR_BIT + 1, 1);
    const bool sound = walk_tree(&walk, &walk.meta.main) && (below || account_for_the_rest(&walk));
    free(walk.claimed);
    buffer_free(&walk.overflow);
    return sound;
}
