/* A comparison as a document, which points into it. */
#pragma once

#include "diff.h"
#include "symbolize/analysis/diff/comparison.h"
#include "symbolize/views/document.h"

/* For text: the findings, in short tables. */
struct document *changes_for_people(const struct comparison *comparison,
                                    const struct report_options *options);

/* For csv and json: every figure, under the keys that stopframe-diff(1) lists. */
struct document *changes_for_programs(const struct comparison *comparison,
                                      const struct report_options *options,
                                      const struct gate_verdict *verdict);

/* What both start with: the total, the two sides, and the notes. */
struct document *begin_change_document(const struct comparison *comparison);
