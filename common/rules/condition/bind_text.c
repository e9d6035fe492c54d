/* Text is judged only where the source's collation comes down to bytes. */
#include "common/pg/oids.h"
#include "common/rules/condition/binder.h"

#define COLLATE_HINT "Write collate \"C\" after the column, which compares by bytes, as it does in SQL."

static uint32_t implicit_collation(const Binder *binder, const Operand *operand)
{
    const Column *column = binder_column(binder, operand);
    if (column)
        return collation_oid_of(binder->catalog, column);
    return operand->kind == SCALAR_NAME ? C_COLLATION_OID : DEFAULT_COLLATION_OID;
}

/* As in SQL, a stated collation beats a column's, and that beats the default one. *owner is the operand that has it. */
static bool find_collation(const Binder *binder, Condition *node, Collation *collation, const Operand **owner)
{
    const Operand *const end = node->operands + node->operand_count;
    *owner = node->operands;
    for (const Operand *operand = node->operands; operand < end; operand++)
        node->is_collated_c |= operand->is_collated_c;
    uint32_t oid = node->is_collated_c ? C_COLLATION_OID : DEFAULT_COLLATION_OID;
    for (const Operand *operand = node->operands; !node->is_collated_c && operand < end; operand++) {
        const uint32_t own = implicit_collation(binder, operand);
        if (own != DEFAULT_COLLATION_OID && oid != DEFAULT_COLLATION_OID && own != oid)
            return error_set(binder->error, ERROR_CONFIG, COLLATE_HINT, "%s and %s have different collations",
                             binder_describe(binder, *owner), binder_describe(binder, operand));
        if (oid == DEFAULT_COLLATION_OID && (own != oid || (*owner)->form != OPERAND_COLUMN))
            *owner = operand;
        oid = own == DEFAULT_COLLATION_OID ? oid : own;
    }
    *collation = collation_numbered(binder->catalog, oid);
    return true;
}

static bool refuse_collation(const Binder *binder, const Collation *collation, const Operand *owner, const char *what)
{
    if (!collation->is_known)
        return binder_refuse_unknown(binder, owner);
    return error_set(binder->error, ERROR_CONFIG, COLLATE_HINT, "%s %s by a collation that only the source has",
                     binder_describe(binder, owner), what);
}

static bool has_ascii_constant(const Condition *node)
{
    bool found = false;
    for (size_t i = 0; i < node->operand_count; i++) {
        const Operand *operand = &node->operands[i];
        if (operand->form == OPERAND_STRING && !text_is_ascii(operand->text))
            return false;
        found |= operand->form != OPERAND_COLUMN;
    }
    return found;
}

/* Values come as UTF-8. Every encoding agrees with it on the order of ASCII and anything else, but few on the rest. */
static bool check_encoding_orders(const Binder *binder, const Condition *node, const Operand *owner)
{
    if (has_ascii_constant(node) || node->charset == CHARSET_UTF8 || node->charset == CHARSET_BYTES ||
        node->charset == CHARSET_LATIN1)
        return true;
    if (node->charset == CHARSET_UNKNOWN)
        return binder_refuse_unknown(binder, owner);
    return error_set(binder->error, ERROR_CONFIG, "Order it against an ASCII constant, or use =, <>, in or like.",
                     "%s is ordered beyond ASCII by an encoding that is not UTF-8", binder_describe(binder, owner));
}

static bool folds_exactly(const Collation *collation, bool against_ascii)
{
    return collation->folding == FOLDING_ASCII || (collation->folding != FOLDING_OTHER && against_ascii);
}

/* citext folds by the database's collation, whatever its own is. */
static bool choose_citext_folding(const Binder *binder, Condition *node, const Operand *owner)
{
    const Collation collation = collation_numbered(binder->catalog, DEFAULT_COLLATION_OID);
    if (!collation.is_known)
        return binder_refuse_unknown(binder, owner);
    node->folding = collation.folding;
    return folds_exactly(&collation, has_ascii_constant(node)) ||
           error_set(binder->error, ERROR_CONFIG,
                     "Write ::text after the column to heed letter case, and list each spelling with \"in\".",
                     "%s ignores letter case here by a locale that only the source has",
                     binder_describe(binder, owner));
}

/* The operator that SQL chooses: char(n)'s if the other side is char(n) or varchar, citext's between two of them, and
 * otherwise text's. */
static void choose_operator(Condition *node)
{
    bool has_padded = false;
    bool all_pad = true;
    bool all_caseless = true;
    for (size_t i = 0; i < node->operand_count; i++) {
        const ScalarKind kind = operand_sql_kind(&node->operands[i]);
        has_padded |= kind == SCALAR_PADDED;
        all_pad &= kind == SCALAR_PADDED || kind == SCALAR_VARYING;
        all_caseless &= kind == SCALAR_CASELESS;
    }
    node->compared_as = all_caseless ? SCALAR_CASELESS : SCALAR_TEXT;
    for (size_t i = 0; has_padded && all_pad && i < node->operand_count; i++)
        node->operands[i].kind = SCALAR_PADDED;
}

bool bind_text_comparison(const Binder *binder, Condition *node)
{
    Collation collation;
    const Operand *owner = NULL;
    if (!find_collation(binder, node, &collation, &owner))
        return false;
    choose_operator(node);
    if (node_needs_order(node) && !collation.orders_by_bytes)
        return refuse_collation(binder, &collation, owner, "is ordered");
    if (node_needs_order(node) && !check_encoding_orders(binder, node, owner))
        return false;
    if (node->compared_as == SCALAR_CASELESS)
        return choose_citext_folding(binder, node, owner);
    return collation.equals_by_bytes || refuse_collation(binder, &collation, owner, "is compared");
}

static bool has_single_wildcard(Glob glob)
{
    for (; *glob && *glob != '?'; glob++)
        glob += *glob == '\\';
    return *glob == '?';
}

static bool check_counts_characters(const Binder *binder, const Condition *node)
{
    if (!has_single_wildcard(node->like))
        return true;
    if (node->charset == CHARSET_UNKNOWN)
        return binder_refuse_unknown(binder, node->operands);
    return node->charset != CHARSET_COMPOSED ||
           error_set(binder->error, ERROR_CONFIG, "Use % in the pattern, or \\_ for an underscore.",
                     "_ cannot count the characters of encoding EUC_JIS_2004");
}

bool bind_like(const Binder *binder, Condition *node)
{
    const Operand *operand = node->operands;
    if (operand->form != OPERAND_COLUMN || !scalar_is_text(operand->kind))
        return error_set(binder->error, ERROR_CONFIG,
                         operand->form == OPERAND_COLUMN && column_casts_to_text(binder_column(binder, operand))
                             ? "Write ::text after the column."
                             : NULL,
                         "\"like\" needs a column of a text type");
    Collation collation;
    if (!find_collation(binder, node, &collation, &operand) || !check_counts_characters(binder, node))
        return false;
    if (!collation.equals_by_bytes)
        return refuse_collation(binder, &collation, operand, "is compared");
    node->like_needs_utf8 =
        charset_is_converted(node->charset) &&
        (!text_is_ascii(node->like) || (node->charset == CHARSET_MULTIBYTE && has_single_wildcard(node->like)));
    node->caseless = node->caseless || operand_sql_kind(operand) == SCALAR_CASELESS;
    if (!node->caseless)
        return true;
    if (!folds_exactly(&collation, text_is_ascii(node->like)))
        return refuse_collation(binder, &collation, operand, "ignores letter case here");
    node->folding = collation.folding;
    Buffer lowered = {0};
    folding_add_lower(FOLDING_ASCII, node->like, strlen(node->like), &lowered);
    node->like = arena_string(binder->arena, buffer_text(&lowered));
    buffer_free(&lowered);
    return true;
}
