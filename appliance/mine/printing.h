/* Filters and prints a miner's blocks on a thread of its own, so that mining and formatting each get a processor. */
#pragma once

#include "apply/format/format.h"
#include "common/queue/encoder.h"
#include "common/rules/rule_set.h"

typedef struct Printing Printing;

/* The thread has the printer and the rules to itself until printing_finish(). */
MUST_CHECK bool printing_start(Printer *printer, const RuleSet *rules, Printing **printing, Error *error);
/* The miner writes to this. It fails once printing has. */
Encoder *printing_encoder(const Printing *printing);
/* Prints what it has been given, and frees the Printing. *transactions is how many passed the rules. */
MUST_CHECK bool printing_finish(Printing *printing, uint64_t *transactions, Error *error);
