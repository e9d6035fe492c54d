#pragma once

/* Builds a file into the program as a C string: EMBED_TEXT(PAGE, "appliance/monitor/page.html");
 * The Makefile must name the file as a prerequisite of the object. */
#define EMBED_TEXT(symbol, path) \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol ":\n.incbin \"" path \
            "\"\n.byte 0\n.popsection\n"); \
    extern const char(symbol)[] __attribute__((visibility("hidden")))
