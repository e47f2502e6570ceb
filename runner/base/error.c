#include "base/error.h"

#include <stdlib.h>

void error_store(struct error *error, int status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *message = mem_vformat(format, values);
    va_end(values);
    free(error->message);
    *error = (struct error){.message = message, .status = status};
}

void error_clear(struct error *error)
{
    free(error->message);
    *error = (struct error){0};
}
