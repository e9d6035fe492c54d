#pragma once

#include "common/base/error.h"

#include <pthread.h>

/* Starts a thread that takes no signals, so that they reach the thread that acts on them. */
MUST_CHECK bool thread_start(pthread_t *thread, void *(*run)(void *), void *context, Error *error);
