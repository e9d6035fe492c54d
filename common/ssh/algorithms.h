#pragma once

#include <libssh2.h>

/* Asks for these comma-separated algorithms, best first, as far as the linked libssh2 has them. */
void algorithms_prefer(LIBSSH2_SESSION *session, int method, const char *list);
