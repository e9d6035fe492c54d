/* One object's change within an ENTRY_DDL (docs/definitions.md). */
#pragma once

#include "apply/ddl/notes.h"

/* In the order in which objects get their final names: each may be named by way of those before it. */
typedef enum {
    KIND_SCHEMA,
    KIND_EXTENSION,
    KIND_TYPE,
    KIND_TABLE,
    KIND_VIEW,
    KIND_SEQUENCE,
    KIND_FUNCTION,
    KIND_INDEX,
    KIND_CONSTRAINT,
    KIND_TRIGGER,
    KIND_RULE,
    KIND_POLICY,
    KIND_TEXT, /* from the DDL trigger; it has only an `after` */
    KIND_COUNT,
} Kind;

typedef struct {
    Kind kind;
    uint32_t oid;
    const json_t *before; /* NULL if it is created */
    const json_t *after;  /* NULL if it is dropped */
    bool indirect;
    bool entered; /* a table whose earlier rows the target never got */
    size_t depth; /* of its table, below the tables that it inherits from */
    size_t position;

    /* The oid on the target, as text; for a constraint, trigger, rule or policy, that of its table or domain. NULL if
     * the target lacks it. It is found before anything changes, so that renames cannot lead astray. */
    const char *target;
    bool is_typed;    /* the target's table is OF a composite type, whose ALTER TYPE changes its columns */
    bool is_aside;    /* it has a temporary name */
    bool is_done;     /* dropped already, or left as it is */
    bool from_parent; /* a table that was created with its parent's columns, defaults and constraints */
} Change;

/* KIND_COUNT if this release does not know it. */
Kind kind_from_name(const char *name);
/* The catalog that `target` is an oid of. */
const char *change_catalog(const Change *change);
/* As DROP and ALTER take it: "MATERIALIZED VIEW". */
const char *change_keyword(const Change *change);
/* Whether it is named within its table or domain. */
bool change_is_part(const Change *change);

/* The later of its two definitions. */
const json_t *change_tree(const Change *change);
/* The reference to the table that it belongs to, or NULL. */
const json_t *tree_owning_table(const json_t *tree);
/* The reference to a constraint's domain, or to the table of any other part or an index. */
const json_t *tree_host(const json_t *tree);
bool change_is_creation(const Change *change);
bool change_is_alteration(const Change *change);
bool change_is_drop(const Change *change);
/* Whether one member of two definitions differs. Either definition may be NULL. */
bool trees_differ(const json_t *before, const json_t *after, const char *key);
/* In their name or their schema. */
bool trees_differ_in_name(const json_t *before, const json_t *after);
/* The "before" or "after" of a change in an entry; NULL if it has none. */
json_t *tree_side(const json_t *change, const char *side);
bool change_touches(const Change *change, const char *key);
bool tree_kind_is(const json_t *tree, char kind);
/* The member of an array, such as "columns", whose `key` has that value; NULL if there is none. */
const json_t *tree_find(const json_t *tree, const char *array, const char *key, int64_t value);

Subject change_subject(Carrier *carrier, const Change *change);
/* Sets `target` and `is_typed`. */
void change_locate(Carrier *carrier, Change *change);
/* What `target` is called now, as SQL; NULL if it is gone. */
const char *change_target_name(Carrier *carrier, const Change *change);
