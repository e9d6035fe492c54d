/* Any text after an [apply] section's required lines is either valid, or a configuration error. */
#include "apply/postgres/settings.h"
#include "common/base/buffer.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const SectionSpec *const SPECS[] = {&APPLY_SECTION};
    Buffer text = {0};
    buffer_add_text(&text, "[apply main]\ndatabase = app\ntarget = dbname=app\n");
    buffer_add(&text, data, size);
    Config *config = NULL;
    Error error;
    if (!config_parse("placer.conf", buffer_text(&text), text.size, SPECS, LENGTH_OF(SPECS), &config, &error) &&
        error.kind != ERROR_CONFIG)
        abort();
    config_free(config);
    buffer_free(&text);
    return 0;
}
