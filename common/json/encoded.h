/* A binary form of trees that keeps every byte, for the queue, the dictionary and the wire. */
#pragma once

#include "common/base/arena.h"
#include "common/json/tree.h"

void tree_encode(Buffer *out, const json_t *tree);
/* NULL if the bytes are malformed. The caller owns the result. */
json_t *tree_decode(Cursor *cursor);

/* One whole node, read where it lies. Zeroed, it is a missing one. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
} Encoded;

/* A missing one, and an overrun, if the bytes are malformed. */
Encoded encoded_take(Cursor *cursor);
json_t *encoded_decode(Encoded node);

/* Appends a copy of an object that has one more member. */
void encoded_extend(Buffer *out, Encoded object, const char *key, const json_t *value);

/* A node that is missing or of another type reads as false, 0 or NULL. */
bool encoded_is_array(Encoded node);
bool encoded_bool(Encoded node);
int64_t encoded_int(Encoded node);
char encoded_letter(Encoded node); /* the first of a string */
const char *encoded_text(Encoded node, Arena *arena);

typedef struct {
    Cursor rest;
    size_t left; /* members */
    bool has_keys;
    const char *key; /* of the current member; "" in an array */
    Encoded value;
} EncodedMembers;

/* for (EncodedMembers members = encoded_members(node); encoded_next(&members);) visits an object's or an array's. */
EncodedMembers encoded_members(Encoded node);
bool encoded_next(EncodedMembers *members);
/* An object's member, by a search from its start. */
Encoded encoded_member(Encoded object, const char *key);
