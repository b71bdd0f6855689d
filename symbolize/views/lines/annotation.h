/* What the parts of the lines view share. */
#pragma once

#include "symbolize/analysis/lines/place_times.h"
#include "symbolize/analysis/lines/source_files.h"
#include "symbolize/analysis/times.h"
#include "symbolize/views/phrases.h"

struct annotation {
    const struct view_request *request;
    struct source_files *sources;
    struct disassembler *disassembler; /* with --asm */
};

/* Both add tables about one function, or else say why they cannot. */
bool annotate_source(const struct annotation *annotation, const struct code_time *time,
                     GError **error);
bool annotate_code(const struct annotation *annotation, uint32_t function, GError **error);

/* The file that a module's code names, after a warning if it cannot be read or trusted. */
const struct source_file *open_source(const struct annotation *annotation, const char *path,
                                      uint32_t module, uint32_t last_line);

/* These texts live as long as the document. */
const char *why_no_lines(const struct view_request *request, uint32_t module_number);
const char *why_no_binary(const struct view_request *request, uint32_t module_number);

/* Rows in order, of which the hot ones are shown with some of their neighbours, and with
 * --limit 0 all. `hot` has count entries, and becomes whether each is shown. */
void widen_to_context(const struct view_request *request, bool *hot, size_t count, size_t context);
