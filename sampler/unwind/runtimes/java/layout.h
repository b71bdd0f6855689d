/* Where HotSpot keeps what is needed here. It describes its own structures in tables that it
 * exports for debuggers. A member named after a field holds that field's offset, or its address if
 * it is static. One that the version lacks is 0. */
#pragma once

#include "sampler/target/memory.h"
#include "sampler/unwind/runtimes/java/machine.h"
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct java_layout {
    uint64_t version;
    const struct java_machine *machine;
    /* The variables of libjvm.so, and the address of that. */
    struct {
        uint64_t start, end, module_start;
    } data;
    struct {
        uint64_t heaps, low_bound, high_bound, call_stub_return, interpreter, threads, heap;
        uint64_t thread_class, string_class, oop_base, oop_shift, class_base, class_shift;
    } statics;
    /* The addresses of flags. */
    struct {
        uint64_t compressed_oops, compressed_classes, compact_headers, zgc, generational_zgc;
        uint64_t debug_non_safepoints;
    } flags;
    struct {
        uint64_t length, data;
    } growable_array;
    struct {
        uint64_t memory, segment_map, segment_shift, low, high;
    } code_heap;
    struct {
        uint64_t used, bytes;
    } block;
    struct {
        uint64_t name, size, frame_size, frame_complete, code_begin, code_offset, data_offset;
        uint64_t mutable_data, relocation_size;
    } blob;
    struct {
        uint64_t method, compile_id, state, stub_offset, original_pc_offset;
        uint64_t deopt_handler, deopt_handle_handler, immutable_data, metadata_offset;
        uint64_t scopes_data, pcs_offset, pcs_end_offset;
    } nmethod;
    struct {
        uint64_t pc_offset, scope_offset, bytes;
    } pc_desc;
    struct {
        uint64_t buffer, end, codelet_size, codelet_description;
    } interpreter;
    struct {
        uint64_t const_method, pool, words, flags, has_lines, code_size, name_index, bytes;
        uint64_t signature_index;
    } method;
    struct {
        uint64_t holder, source_file_index, bytes;
    } pool;
    struct {
        uint64_t length, body;
    } symbol;
    struct {
        uint64_t name, super, pool, fields, field_count, layout_helper, mark_shift;
        uint64_t methods, array_length, method_array_data, short_array_data, byte_array_data;
    } class;
    struct {
        uint64_t sp, pc, fp, in_call_wrapper;
    } anchor;
    struct {
        uint64_t anchor, object, os_thread, id, list_length, list_threads;
        uint64_t pending_monitor, owner_id, lock_stack, stack_base, stack_size;
    } thread;
    struct {
        uint64_t owner, object;
    } monitor;
    struct {
        uint64_t top, base;
    } lock_stack;
    uint64_t total_collections;
};

/* False if libjvm.so, whose ELF header is at that address, is not of a known version and
 * architecture, or is still being loaded. */
bool java_layout_read(struct java_layout *layout, struct memory memory, uint64_t header_address);
