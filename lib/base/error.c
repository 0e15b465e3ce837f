#include "base/error.h"

#include <stdio.h>
#include <string.h>

#define CUT_MARK "..."

void sg_explain_list(struct sg_error *error, const char *format, va_list list)
{
    struct sg_error made;

    if (!error)
        return;
    if (vsnprintf(made.text, sizeof(made.text), format, list) >= (int)sizeof(made.text))
        memcpy(made.text + sizeof(made.text) - sizeof(CUT_MARK), CUT_MARK, sizeof(CUT_MARK));
    sg_make_line(made.text);
    *error = made;
}

void sg_explain(struct sg_error *error, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    sg_explain_list(error, format, list);
    va_end(list);
}
