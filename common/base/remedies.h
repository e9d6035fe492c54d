/* The hints for damage to a home, which many parts can meet. docs/failures.md explains them. */
#pragma once

/* For whatever `placer repair` can make again or do without. */
#define REPAIR_HINT "Check the disk, then run \"placer repair\"."

/* For the few files that say what a home is, and that nothing else in it can replace. */
#define RESTORE_HINT \
    "Check the disk, move the home aside and run \"placer restore BACKUP\". With no backup, run \"placer init\", " \
    "copy placer.conf over, run \"placer-ship build\" on production, and then \"placer instantiate NAME --reload\"."

/* The same, in a home that propagation feeds. */
#define RELAY_RESTORE_HINT \
    "Check the disk, move the home aside and run \"placer restore BACKUP\". With no backup, run \"placer init\" and " \
    "copy placer.conf over. Then on the sending host run \"placer remove NAME\" and \"placer resume NAME\", and " \
    "load this home's targets again."
