#pragma once

#include <stddef.h>
#include <stdint.h>

/* CRC-32C, in hardware where the processor has it. Pass 0 to start, or an earlier result to go on. */
uint32_t crc32c(uint32_t crc, const void *bytes, size_t size);
/* A WAL record's: of what follows its 24-byte header, and then of the header's first 20 bytes. */
uint32_t crc32c_of_record(const uint8_t *record, size_t size);
