/* A sender's whole side of a connection, played to a receiver in the same process. */
#pragma once

#include "common/wire/link.h"

/* A zeroed Conversation is empty. */
typedef struct {
    Buffer said;
    Buffer answered;
} Conversation;

void conversation_say(Conversation *conversation, FrameKind kind, const void *payload, size_t size);
/* Returns false, and says nothing, if the text is not JSON. */
bool conversation_say_json(Conversation *conversation, FrameKind kind, const char *text);
/* What receiver_serve() returns. What was said is forgotten. */
bool conversation_play(Conversation *conversation, const char *home, Error *error);
/* The last answer, which the caller owns. */
json_t *conversation_last_answer(const Conversation *conversation);
void conversation_free(Conversation *conversation);
