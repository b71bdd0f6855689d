#include "sampler/unwind/process_code.h"

#include "lib/elf/segments.h"
#include "sampler/target/memory.h"
#include "sampler/unwind/module_rules.h"

enum {
    LONGEST_CALL_BYTES = 8,
    LONGEST_FUNCTION_BYTES = 1 << 20,
    ANALYZED_BYTES = 4096, /* of generated code, to each side of the pc */
};

static struct rule find_rule(const void *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address);
    if (mapping && mapping->module->file)
        return module_rule(mapping->module, address - mapping->bias);
    return (struct rule){.kind = mapping ? RULE_GENERATED : RULE_UNMAPPED};
}

static struct function_frame find_frame(const void *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address);
    if (!mapping || !mapping->module->file)
        return (struct function_frame){0};
    struct function_frame frame = module_frame(mapping->module, address - mapping->bias);
    frame.entry += frame.entry ? mapping->bias : 0;
    return frame;
}

static struct call_site find_call_before(const void *context, uint64_t return_address)
{
    const struct address_space *space = context;
    const struct mapping *mapping = address_space_find(space, return_address - 1);
    if (!mapping)
        return (struct call_site){.kind = CALL_NONE};
    if (mapping->module->lacks_code)
        return (struct call_site){.kind = CALL_INDIRECT};
    uint8_t buffer[LONGEST_CALL_BYTES];
    size_t length = MIN(sizeof buffer, return_address - mapping->start);
    struct memory_range code =
        address_space_read_code(space, mapping, return_address - length, buffer, length);
    return code.length == length ? space->architecture->call_before(code)
                                 : (struct call_site){.kind = CALL_NONE};
}

static struct memory_range read_code(const void *space, uint64_t address, uint8_t *buffer,
                                     size_t length)
{
    const struct mapping *mapping = address_space_find(space, address);
    return mapping ? address_space_read_code(space, mapping, address, buffer,
                                             MIN(length, mapping->end - address))
                   : (struct memory_range){0};
}

static bool find_layout(const void *context, uint64_t address, struct frame_layout *frame)
{
    const struct address_space *space = context;
    struct rule rule = find_rule(space, address);
    if (rule.kind != RULE_SIMPLE)
        return false;
    *frame = (struct frame_layout){.cfa_register = rule.cfa_register,
                                   .cfa_offset = rule.cfa_offset,
                                   .return_register = rule.return_register};
    for (unsigned index = 0; index < rule.save_count; index++)
        frame->saved_at[rule.saves[index].number] =
            rule.saves[index].words_from_cfa * (int)space->architecture->word_bytes;
    return true;
}

static bool analyze(const void *context, uint64_t pc, bool follows_call, struct frame_layout *frame)
{
    const struct address_space *space = context;
    const struct mapping *mapping = address_space_find(space, pc - follows_call);
    if (!mapping)
        return false;
    if (mapping->module->file)
        return module_analyze_frame(mapping->module, pc - mapping->bias, follows_call, frame);
    uint8_t buffer[2 * ANALYZED_BYTES];
    uint64_t start = pc - MIN(ANALYZED_BYTES, pc - mapping->start);
    size_t length = MIN(sizeof buffer, mapping->end - start);
    struct frame_query query = {.code =
                                    address_space_read_code(space, mapping, start, buffer, length),
                                .pc = pc,
                                .follows_call = follows_call,
                                .distant = &(struct distant_code){space, read_code, find_layout}};
    return space->architecture->analyze_frame(space->architecture, &query, frame);
}

static bool analyze_host(const void *space, uint64_t entry, struct frame_layout *frame)
{
    const struct mapping *mapping = address_space_find(space, entry);
    return mapping && mapping->module->file &&
           module_analyze_host(mapping->module, entry - mapping->bias, frame);
}

static uint64_t read_constant(const void *context, uint64_t address)
{
    const struct address_space *space = context;
    uint64_t word = 0;
    size_t bytes = space->architecture->word_bytes;
    return memory_read_resident(space->memory, address, &word, bytes) == bytes ? word : 0;
}

static bool is_trap(const void *context, uint64_t address)
{
    const struct address_space *space = context;
    uint8_t buffer[LONGEST_CALL_BYTES];
    return space->architecture->is_trap(read_code(space, address, buffer, sizeof buffer));
}

static uint64_t find_exits(const void *space, uint64_t address, GArray *exits)
{
    const struct mapping *mapping = address_space_find(space, address);
    if (!mapping || !mapping->module->file)
        return 0;
    struct module *module = mapping->module;
    const struct architecture *architecture = module->architecture;
    struct memory_range code = segments_bytes_at(module->file, address - mapping->bias);
    struct plt_stub stub = architecture->decode_stub(architecture, code, 0);
    if (stub.kind == STUB_BY_SLOT) {
        struct function_exit exit = {.target = read_constant(space, stub.key + mapping->bias)};
        g_array_append_val(exits, exit);
        return address;
    }
    struct symbol function = module_function(module, address - mapping->bias);
    code = segments_bytes_at(module->file, function.address);
    code.length = MIN(code.length, MIN(function.bytes, LONGEST_FUNCTION_BYTES));
    code.address += mapping->bias;
    architecture->find_exits(code, exits);
    return code.length ? code.address : 0;
}

struct code process_code(const struct address_space *space)
{
    return (struct code){space->generation, space,     find_rule,    find_frame,
                         find_call_before,  analyze,   analyze_host, read_constant,
                         is_trap,           find_exits};
}

static bool is_vm_code(const struct address_space *space, uint64_t address)
{
    return space->vm_code_start <= address && address < space->vm_code_end;
}

static struct rule find_native_rule(const void *space, uint64_t address)
{
    return is_vm_code(space, address) ? (struct rule){.kind = RULE_OUTERMOST}
                                      : find_rule(space, address);
}

/* The machine's code may have changed since the sample, or be gone. */
static struct call_site find_native_call_before(const void *space, uint64_t return_address)
{
    return is_vm_code(space, return_address - 1) ? (struct call_site){.kind = CALL_INDIRECT}
                                                 : find_call_before(space, return_address);
}

struct code process_native_code(const struct address_space *space)
{
    struct code code = process_code(space);
    code.generation = ~code.generation;
    code.rule = find_native_rule;
    code.call_before = find_native_call_before;
    return code;
}

bool process_switches_stacks(const struct address_space *space)
{
    for (unsigned index = 0; index < space->mappings->len; index++) {
        struct module *module = g_array_index(space->mappings, struct mapping, index).module;
        if (module->file && module_switches_stacks(module))
            return true;
    }
    return false;
}
