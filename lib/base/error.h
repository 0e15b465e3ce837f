/* Why something failed, in a structure that the caller owns. */
#pragma once

#include <stdarg.h>

#include "base/text.h"

/* One line of UTF-8 with no control characters. */
struct sg_error {
    char text[SG_TEXT_MAX];
};

/* Sets the text, which may itself be an argument. With a NULL `error` nobody wants to know. */
void sg_explain(struct sg_error *error, const char *format, ...) SG_PRINTF(2, 3);
void sg_explain_list(struct sg_error *error, const char *format, va_list list) SG_PRINTF(2, 0);

/* The library's one way to fail: `return sg_fail(error, "cannot ...")`. */
#define sg_fail(error, ...) (sg_explain(error, __VA_ARGS__), false)
