/* Hands buffers from one thread to another, in order and within a few megabytes. The buffers go round, so a steady
 * flow allocates nothing. */
#pragma once

#include "common/base/buffer.h"

typedef struct Conveyor Conveyor;

NEVER_NULL Conveyor *conveyor_new(void);
/* Once only one thread is left. */
void conveyor_free(Conveyor *conveyor);

/* The sender waits for an empty buffer, fills it and sends it. NULL once the conveyor is closed. */
Buffer *conveyor_load(Conveyor *conveyor);
void conveyor_send(Conveyor *conveyor);
/* Gives the last buffer back, and waits for the next. NULL once the conveyor is closed and empty. */
const Buffer *conveyor_receive(Conveyor *conveyor);
/* Either thread may. */
void conveyor_close(Conveyor *conveyor);
