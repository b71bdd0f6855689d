/* Callgrind's text format, version 1, with an event for each mode. */
#include <inttypes.h>

#include "lib/base/printable.h"
#include "lib/base/text_list.h"
#include "lib/base/version.h"
#include "symbolize/output/exports/callgrind_costs.h"
#include "symbolize/output/exports/export.h"

static const char unknown[] = "???";
static const char root[] = "[all]";

struct callgrind {
    const struct profile *profile;
    struct callgrind_costs costs;
    enum time_mode first_mode; /* readers sort by the first event */
    FILE *stream;
    struct text_list modules, files, functions;
    const char *file; /* that lines are now in */
};

/* A name is spelled at its first use, and goes by a number from then on. Readers skip the spaces
 * after that number. */
static void write_name(FILE *stream, const char *key, struct text_list *list, const char *name)
{
    uint32_t known = list->texts->len;
    name = name && *name ? name : unknown;
    uint32_t number = text_list_add(list, name);
    fprintf(stream, "%s=(%u)", key, number);
    if (number == known) {
        g_autofree char *safe = printable(name + (*name == ' '));
        fprintf(stream, " %s%s", *name == ' ' ? "\\x20" : "", safe);
    }
    fputc('\n', stream);
}

/* keys are those of the module, the file and the function. */
static void write_function(struct callgrind *out, const char *const keys[3], uint32_t number)
{
    const struct profile_function *function = profile_function(out->profile, number);
    write_name(out->stream, keys[0], &out->modules,
               profile_module(out->profile, function->module)->path);
    write_name(out->stream, keys[1], &out->files, out->costs.files[number]);
    write_name(out->stream, keys[2], &out->functions, number ? function->name : root);
}

static void write_weights(const struct callgrind *out, const uint64_t *weights_us)
{
    for (int event = 0; event < MODE_LIMIT; event++)
        fprintf(out->stream, " %" PRIu64, weights_us[(out->first_mode + event) % MODE_LIMIT]);
    fputc('\n', out->stream);
}

static void write_header(const struct callgrind *out)
{
    g_autofree char *command = printable(export_title(out->profile));
    fprintf(out->stream,
            "# callgrind format\nversion: 1\ncreator: stopframe-" STOPFRAME_VERSION "\ncmd: %s\n"
            "desc: Sampled: times are in microseconds, and calls are not counted\n"
            "positions: instr line\n",
            command);
    for (int mode = 0; mode < MODE_LIMIT; mode++)
        fprintf(out->stream, "event: %s_us : %s in microseconds\n", time_mode_names[mode],
                mode_title(mode));
    fputs("events:", out->stream);
    uint64_t totals_us[MODE_LIMIT];
    for (int event = 0; event < MODE_LIMIT; event++) {
        fprintf(out->stream, " %s_us", time_mode_names[(out->first_mode + event) % MODE_LIMIT]);
        totals_us[event] = profile_weight_us(out->profile, &(struct selection){.mode = event});
    }
    fputs("\nsummary:", out->stream);
    write_weights(out, totals_us);
}

static void write_cost(struct callgrind *out, const struct callgrind_cost *cost)
{
    const struct profile_frame *frame = profile_frame(out->profile, cost->frame);
    bool elsewhere = cost->frame && *frame->file && !is_in_own_file(out->profile, frame);
    const char *file = elsewhere ? frame->file : out->costs.files[frame->function];
    if (file != out->file)
        write_name(out->stream, "fi", &out->files, file);
    out->file = file;
    if (cost->callee) {
        write_function(out, (const char *const[]){"cob", "cfi", "cfn"}, cost->callee);
        /* After calls=0, a reader would take the call's cost for the caller's own. */
        fprintf(out->stream, "calls=1 0 %u\n", profile_function(out->profile, cost->callee)->line);
    }
    fprintf(out->stream, "0x%" PRIx64 " %u",
            profile_location(out->profile, cost->location)->address, frame->line);
    write_weights(out, cost->weight_us);
}

static void write_costs(struct callgrind *out)
{
    for (uint32_t row = 0, current = UINT32_MAX; row < out->costs.rows->len; row++) {
        const struct callgrind_cost *cost =
            &g_array_index(out->costs.rows, struct callgrind_cost, row);
        uint32_t function = profile_frame(out->profile, cost->frame)->function;
        if (function != current) {
            fputc('\n', out->stream);
            write_function(out, (const char *const[]){"ob", "fl", "fn"}, function);
            out->file = out->costs.files[function];
        }
        current = function;
        write_cost(out, cost);
    }
}

bool write_callgrind(const struct format_request *request, GError **error)
{
    struct callgrind out = {request->profile, .first_mode = request->options->selection.mode,
                            .stream = request->stream};
    if (!callgrind_costs_init(&out.costs, out.profile, error))
        return false;
    text_list_init(&out.modules);
    text_list_init(&out.files);
    text_list_init(&out.functions);
    write_header(&out);
    write_costs(&out);
    text_list_deinit(&out.modules);
    text_list_deinit(&out.files);
    text_list_deinit(&out.functions);
    callgrind_costs_deinit(&out.costs);
    return true;
}
