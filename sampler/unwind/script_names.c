#include "sampler/unwind/script_names.h"

enum {
    /* A program may make code without end. What is still in use is read again. */
    MAX_CODE_BYTES = 8 << 20,
    MAX_TEXT_BYTES = 512 << 10, /* of one sample */
};

void script_names_init(struct script_names *names)
{
    *names = (struct script_names){
        .codes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .checked = g_byte_array_new(),
        .offsets = g_hash_table_new(NULL, NULL),
        .result = g_byte_array_new(),
        .texts = g_byte_array_new(),
    };
}

void script_names_deinit(struct script_names *names)
{
    g_hash_table_unref(names->codes);
    g_byte_array_unref(names->checked);
    g_hash_table_unref(names->offsets);
    g_byte_array_unref(names->result);
    g_byte_array_unref(names->texts);
}

static const struct script_code *find_code(struct script_names *names,
                                           const struct interpreter *interpreter,
                                           struct memory memory, const struct script_frame *frame)
{
    struct script_code *code = g_hash_table_lookup(names->codes, (void *)frame->identity);
    if (!code && (code = interpreter->type->read_code(interpreter, memory, frame))) {
        g_hash_table_insert(names->codes, (void *)frame->identity, code);
        names->code_bytes += code->bytes;
    }
    return code;
}

/* A frame that has not begun has a negative offset. */
static uint32_t line_at(const struct script_code *code, int64_t offset)
{
    unsigned low = 0, high = code->range_count;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (code->ranges[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_inside = offset >= 0 && low < code->range_count;
    return is_inside ? CLAMP(code->ranges[low].line, code->first_line, INT32_MAX)
                     : code->first_line;
}

static uint32_t add_text(struct script_names *names, const char *text)
{
    void *offset;
    if (!g_hash_table_lookup_extended(names->offsets, text, NULL, &offset)) {
        offset = GUINT_TO_POINTER(names->texts->len);
        g_hash_table_insert(names->offsets, (void *)text, offset);
        g_byte_array_append(names->texts, (const uint8_t *)text, strlen(text) + 1);
    }
    return GPOINTER_TO_UINT(offset);
}

/* A presumed identity stands if the code cannot be read, as when its process has just exited. */
static const struct script_frame *
check_identities(struct script_names *names, const struct script_stack *stack, struct memory memory)
{
    g_byte_array_set_size(names->checked, 0);
    g_byte_array_append(names->checked, (const uint8_t *)stack,
                        sizeof *stack + stack->count * sizeof *stack->frames);
    struct script_stack *checked = (void *)names->checked->data;
    struct script_frame *frames = checked->frames;
    for (unsigned index = 0; index < stack->count; index++)
        if (frames[index].is_presumed)
            frames[index].identity = 0;
    stack->interpreter.type->identify_code(memory, checked);
    for (unsigned index = 0; index < stack->count; index++)
        frames[index].identity = frames[index].identity ?: stack->frames[index].identity;
    return frames;
}

/* For code that is gone. It gets no lines. */
static void name_early(const struct script_stack *stack, uint64_t identity,
                       struct script_code *code)
{
    *code = (struct script_code){RECORD_FREED_CODE, .file = RECORD_FREED_CODE};
    for (const struct early_name *early = stack->early_names;
         early < stack->early_names + stack->early_count; early++)
        if (early->identity == identity)
            *code = (struct script_code){early->name, early->file, .first_line = early->first_line};
}

static void begin(struct script_names *names, unsigned count)
{
    if (names->code_bytes > MAX_CODE_BYTES) {
        g_hash_table_remove_all(names->codes);
        names->code_bytes = 0;
    }
    g_hash_table_remove_all(names->offsets);
    g_byte_array_set_size(names->texts, 0);
    g_byte_array_set_size(names->result,
                          sizeof(struct script_calls) + count * sizeof(struct script_call));
}

const GByteArray *script_names_find(struct script_names *names, const struct script_stack *stack,
                                    struct memory memory, struct memory main_thread)
{
    const struct interpreter *interpreter = &stack->interpreter;
    const struct script_frame *checked = check_identities(names, stack, memory);
    begin(names, stack->count);
    struct script_calls *script = (void *)names->result->data;
    *script = (struct script_calls){interpreter->loop_start, .loop_end = interpreter->loop_end};
    unsigned index = 0;
    for (; index < stack->count && names->texts->len < MAX_TEXT_BYTES; index++) {
        const struct script_frame *frame = &stack->frames[index];
        const struct script_code *code = NULL;
        if (frame->identity && frame->identity == checked[index].identity)
            code = find_code(names, interpreter, memory, frame)
                       ?: find_code(names, interpreter, main_thread, frame);
        struct script_code gone;
        uint32_t line = 0;
        if (code) {
            line = line_at(code, interpreter->type->find_offset(interpreter, memory, frame));
        } else {
            name_early(stack, frame->identity, &gone);
            code = &gone;
        }
        if (!*code->name)
            continue;
        script->calls[script->count++] = (struct script_call){add_text(names, code->name),
                                                              add_text(names, code->file),
                                                              code->first_line,
                                                              line,
                                                              frame->is_entry,
                                                              frame->anchor};
    }
    script->is_cut = stack->is_cut || index < stack->count;
    g_byte_array_set_size(names->result, sizeof *script + script->count * sizeof *script->calls);
    return g_byte_array_append(names->result, names->texts->data, names->texts->len);
}

const struct script_frame *script_names_checked_frames(const struct script_names *names)
{
    return ((const struct script_stack *)(const void *)names->checked->data)->frames;
}

const GByteArray *script_names_of_vm(struct script_names *names, const struct vm_stack *stack)
{
    begin(names, stack->calls->len);
    struct script_calls *script = (void *)names->result->data;
    *script = (struct script_calls){.vm = {stack->frames->len, 0, stack->first, stack->code}};
    while (script->count < stack->calls->len && names->texts->len < MAX_TEXT_BYTES) {
        const struct vm_call *call = &g_array_index(stack->calls, struct vm_call, script->count);
        script->calls[script->count++] = (struct script_call){
            add_text(names, call->code->name), add_text(names, call->code->file),
            call->code->first_line, .line = line_at(call->code, call->offset)};
    }
    const uint64_t padding = 0;
    g_byte_array_append(names->texts, (const uint8_t *)&padding,
                        -names->texts->len % sizeof padding);
    script->vm.text_bytes = names->texts->len;
    g_byte_array_set_size(names->result, sizeof *script + script->count * sizeof *script->calls);
    g_byte_array_append(names->result, names->texts->data, names->texts->len);
    return g_byte_array_append(names->result, (const uint8_t *)stack->frames->data,
                               stack->frames->len * sizeof(struct vm_frame));
}
