/* A comparison as a document, which points into it. */
#pragma once

#include "gate_result.h"
#include "report_options.h"
#include "symbolize/analysis/diff/comparison.h"
#include "symbolize/views/document.h"

/* For text: the findings, in short tables. */
struct document *changes_as_text(const struct comparison *comparison,
                                 const struct report_options *options);

/* For csv and json: every figure, under the keys that stopframe-diff(1) lists. */
struct document *changes_as_data(const struct comparison *comparison,
                                 const struct report_options *options,
                                 const struct gate_result *gate);
