#include "sampler/unwind/runtimes/java/layout.h"

#include "sampler/target/memory.h"
#include "sampler/target/modules/loaded_symbols.h"

enum {
    MAX_ROWS = 8192,
    MAX_ROW_BYTES = 64,
    NAME_BYTES = 96,
};

/* Some of what is read has no entry in the tables, such as the slots of an interpreted frame. So
 * only the versions that were tried are accepted. */
enum {
    V17 = 1 << 0,
    V21 = 1 << 1,
    V25 = 1 << 2,
    ALL = V17 | V21 | V25,
    OPTIONAL = 1 << 3, /* a build may leave it out */
};

#define AT(member) offsetof(struct java_layout, member)
#define CLASS(name) "vmClasses::_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]"

/* A type's name stands for its size. */
static const struct wanted {
    size_t member;
    unsigned versions;
    const char *name;
} wanted[] = {
    {AT(statics.heaps), ALL, "CodeCache::_heaps"},
    {AT(statics.low_bound), ALL, "CodeCache::_low_bound"},
    {AT(statics.high_bound), ALL, "CodeCache::_high_bound"},
    {AT(statics.call_stub_return), ALL, "StubRoutines::_call_stub_return_address"},
    {AT(statics.interpreter), ALL, "AbstractInterpreter::_code"},
    {AT(statics.threads), ALL, "ThreadsSMRSupport::_java_thread_list"},
    {AT(statics.heap), ALL, "Universe::_collectedHeap"},
    {AT(statics.thread_class), ALL, CLASS("Thread")},
    {AT(statics.string_class), ALL, CLASS("String")},
    {AT(statics.oop_base), V17 | V21, "CompressedOops::_narrow_oop._base"},
    {AT(statics.oop_shift), V17 | V21, "CompressedOops::_narrow_oop._shift"},
    {AT(statics.class_base), V17 | V21, "CompressedKlassPointers::_narrow_klass._base"},
    {AT(statics.class_shift), V17 | V21, "CompressedKlassPointers::_narrow_klass._shift"},
    {AT(statics.oop_base), V25, "CompressedOops::_base"},
    {AT(statics.oop_shift), V25, "CompressedOops::_shift"},
    {AT(statics.class_base), V25, "CompressedKlassPointers::_base"},
    {AT(statics.class_shift), V25, "CompressedKlassPointers::_shift"},
    {AT(flags.compressed_oops), ALL, "UseCompressedOops"},
    {AT(flags.compressed_classes), ALL, "UseCompressedClassPointers"},
    {AT(flags.compact_headers), V25, "UseCompactObjectHeaders"},
    {AT(flags.zgc), ALL | OPTIONAL, "UseZGC"},
    {AT(flags.generational_zgc), V21 | OPTIONAL, "ZGenerational"},
    {AT(flags.debug_non_safepoints), ALL, "DebugNonSafepoints"},
    {AT(growable_array.length), ALL, "GrowableArrayBase::_len"},
    {AT(growable_array.data), ALL, "GrowableArray<int>::_data"},
    {AT(code_heap.memory), ALL, "CodeHeap::_memory"},
    {AT(code_heap.segment_map), ALL, "CodeHeap::_segmap"},
    {AT(code_heap.segment_shift), ALL, "CodeHeap::_log2_segment_size"},
    {AT(code_heap.low), ALL, "VirtualSpace::_low_boundary"},
    {AT(code_heap.high), ALL, "VirtualSpace::_high_boundary"},
    {AT(block.used), ALL, "HeapBlock::Header::_used"},
    {AT(block.bytes), ALL, "HeapBlock"},
    {AT(blob.name), ALL, "CodeBlob::_name"},
    {AT(blob.size), ALL, "CodeBlob::_size"},
    {AT(blob.frame_size), ALL, "CodeBlob::_frame_size"},
    {AT(blob.frame_complete), ALL, "CodeBlob::_frame_complete_offset"},
    {AT(blob.data_offset), ALL, "CodeBlob::_data_offset"},
    {AT(blob.code_begin), V17 | V21, "CodeBlob::_code_begin"},
    {AT(blob.code_offset), V25, "CodeBlob::_code_offset"},
    {AT(blob.mutable_data), V25, "CodeBlob::_mutable_data"},
    {AT(blob.relocation_size), V25, "CodeBlob::_relocation_size"},
    {AT(nmethod.compile_id), ALL, "nmethod::_compile_id"},
    {AT(nmethod.state), ALL, "nmethod::_state"},
    {AT(nmethod.stub_offset), ALL, "nmethod::_stub_offset"},
    {AT(nmethod.original_pc_offset), ALL, "nmethod::_orig_pc_offset"},
    {AT(nmethod.pcs_offset), ALL, "nmethod::_scopes_pcs_offset"},
    {AT(nmethod.method), V17 | V21, "CompiledMethod::_method"},
    {AT(nmethod.deopt_handler), V17 | V21, "CompiledMethod::_deopt_handler_begin"},
    {AT(nmethod.deopt_handle_handler), V17 | V21, "CompiledMethod::_deopt_mh_handler_begin"},
    {AT(nmethod.scopes_data), V17 | V21, "CompiledMethod::_scopes_data_begin"},
    {AT(nmethod.metadata_offset), V17 | V21, "nmethod::_metadata_offset"},
    {AT(nmethod.pcs_end_offset), V17 | V21, "nmethod::_dependencies_offset"},
    {AT(nmethod.method), V25, "nmethod::_method"},
    {AT(nmethod.deopt_handler), V25, "nmethod::_deopt_handler_offset"},
    {AT(nmethod.deopt_handle_handler), V25, "nmethod::_deopt_mh_handler_offset"},
    {AT(nmethod.immutable_data), V25, "nmethod::_immutable_data"},
    {AT(nmethod.scopes_data), V25, "nmethod::_scopes_data_offset"},
    {AT(nmethod.pcs_end_offset), V25, "nmethod::_scopes_data_offset"},
    {AT(pc_desc.pc_offset), ALL, "PcDesc::_pc_offset"},
    {AT(pc_desc.scope_offset), ALL, "PcDesc::_scope_decode_offset"},
    {AT(pc_desc.bytes), ALL, "PcDesc"},
    {AT(interpreter.buffer), ALL, "StubQueue::_stub_buffer"},
    {AT(interpreter.end), ALL, "StubQueue::_queue_end"},
    {AT(interpreter.codelet_size), ALL, "InterpreterCodelet::_size"},
    {AT(interpreter.codelet_description), ALL, "InterpreterCodelet::_description"},
    {AT(method.const_method), ALL, "Method::_constMethod"},
    {AT(method.pool), ALL, "ConstMethod::_constants"},
    {AT(method.words), ALL, "ConstMethod::_constMethod_size"},
    {AT(method.code_size), ALL, "ConstMethod::_code_size"},
    {AT(method.name_index), ALL, "ConstMethod::_name_index"},
    {AT(method.signature_index), ALL, "ConstMethod::_signature_index"},
    {AT(method.bytes), ALL, "ConstMethod"},
    {AT(method.flags), V17, "ConstMethod::_flags"},
    {AT(method.has_lines), V17, "ConstMethod::_has_linenumber_table"},
    {AT(method.flags), V21 | V25, "ConstMethod::_flags._flags"},
    {AT(method.has_lines), V21 | V25, "ConstMethodFlags::_misc_has_linenumber_table"},
    {AT(pool.holder), ALL, "ConstantPool::_pool_holder"},
    {AT(pool.source_file_index), ALL, "ConstantPool::_source_file_name_index"},
    {AT(pool.bytes), ALL, "ConstantPool"},
    {AT(symbol.length), ALL, "Symbol::_length"},
    {AT(symbol.body), ALL, "Symbol::_body"},
    {AT(class.name), ALL, "Klass::_name"},
    {AT(class.super), ALL, "Klass::_super"},
    {AT(class.layout_helper), ALL, "Klass::_layout_helper"},
    {AT(class.pool), ALL, "InstanceKlass::_constants"},
    {AT(class.methods), ALL, "InstanceKlass::_methods"},
    {AT(class.array_length), ALL, "Array<int>::_length"},
    {AT(class.method_array_data), ALL, "Array<Method*>::_data"},
    {AT(class.fields), V17, "InstanceKlass::_fields"},
    {AT(class.field_count), V17, "InstanceKlass::_java_fields_count"},
    {AT(class.short_array_data), V17, "Array<u2>::_data"},
    {AT(class.fields), V21 | V25, "InstanceKlass::_fieldinfo_stream"},
    {AT(class.byte_array_data), V21 | V25, "Array<u1>::_data"},
    {AT(class.mark_shift), V25, "markWord::klass_shift"},
    {AT(anchor.sp), ALL, "JavaFrameAnchor::_last_Java_sp"},
    {AT(anchor.pc), ALL, "JavaFrameAnchor::_last_Java_pc"},
    {AT(anchor.fp), ALL, "JavaFrameAnchor::_last_Java_fp"},
    {AT(anchor.in_call_wrapper), ALL, "JavaCallWrapper::_anchor"},
    {AT(thread.anchor), ALL, "JavaThread::_anchor"},
    {AT(thread.object), ALL, "JavaThread::_threadObj"},
    {AT(thread.os_thread), V17 | V21, "JavaThread::_osthread"},
    {AT(thread.os_thread), V25, "Thread::_osthread"},
    {AT(thread.id), ALL, "OSThread::_thread_id"},
    {AT(thread.list_length), ALL, "ThreadsList::_length"},
    {AT(thread.list_threads), ALL, "ThreadsList::_threads"},
    {AT(thread.pending_monitor), ALL | OPTIONAL, "JavaThread::_current_pending_monitor"},
    {AT(thread.stack_base), V17 | V21 | OPTIONAL, "JavaThread::_stack_base"},
    {AT(thread.stack_size), V17 | V21 | OPTIONAL, "JavaThread::_stack_size"},
    {AT(thread.lock_stack), V21 | V25 | OPTIONAL, "JavaThread::_lock_stack"},
    {AT(thread.owner_id), V25 | OPTIONAL, "JavaThread::_monitor_owner_id"},
    {AT(lock_stack.top), V21 | V25 | OPTIONAL, "LockStack::_top"},
    {AT(lock_stack.base), V21 | V25 | OPTIONAL, "LockStack::_base[0]"},
    {AT(monitor.owner), ALL | OPTIONAL, "ObjectMonitor::_owner"},
    {AT(monitor.object), ALL | OPTIONAL, "ObjectMonitor::_object"},
    {AT(total_collections), ALL, "CollectedHeap::_total_collections"},
};

struct reader {
    struct memory memory;
    struct loaded_symbols symbols;
    GHashTable *values; /* by name */
};

struct table {
    uint64_t address, row_bytes, max_rows;
    /* Offsets in a row. Only the table of fields has the last three. */
    uint64_t name, value;
    unsigned value_bytes;
    bool has_fields;
    uint64_t field_name, is_static, static_address;
};

/* The value of the variable gHotSpotVM<table><suffix>. */
static uint64_t exported(const struct reader *reader, const char *table, const char *suffix)
{
    g_autofree char *name = g_strconcat("gHotSpotVM", table, suffix, NULL);
    return memory_read_u64(reader->memory, loaded_symbols_find(&reader->symbols, name).address);
}

static struct table exported_table(const struct reader *reader, const char *table, const char *name,
                                   const char *value, unsigned value_bytes)
{
    return (struct table){
        .address = exported(reader, table, "s"),
        .row_bytes = exported(reader, table, "EntryArrayStride"),
        .max_rows = MAX_ROWS,
        .name = exported(reader, table, name),
        .value = exported(reader, table, value),
        .value_bytes = value_bytes,
    };
}

static uint64_t cell(struct memory_range rows, uint64_t offset, unsigned bytes)
{
    uint64_t value = 0;
    memory_range_read(&rows, offset, &value, bytes);
    return bytes == sizeof(int32_t) ? (uint64_t)(int32_t)value : value;
}

/* The texts that one column points to, NAME_BYTES apart. */
static char *read_names(struct memory memory, const struct table *table, struct memory_range rows,
                        unsigned count, uint64_t column)
{
    char *names = g_malloc0_n(count, NAME_BYTES);
    g_autofree struct iovec *local = g_new(struct iovec, count);
    g_autofree struct iovec *remote = g_new(struct iovec, count);
    for (unsigned row = 0; row < count; row++) {
        uint64_t address = cell(rows, row * table->row_bytes + column, sizeof address);
        local[row] = (struct iovec){names + row * NAME_BYTES, NAME_BYTES - 1};
        remote[row] = (struct iovec){(void *)address, NAME_BYTES - 1};
    }
    memory_read_pieces(memory, local, remote, count);
    return names;
}

/* A row without a name ends a table. */
static void read_table(struct reader *reader, struct table table)
{
    if (table.row_bytes == 0 || table.row_bytes > MAX_ROW_BYTES)
        return;
    size_t bytes = MIN(table.max_rows, MAX_ROWS) * table.row_bytes;
    g_autofree uint8_t *buffer = g_malloc(bytes);
    struct memory_range rows = {0, buffer,
                                memory_read(reader->memory, table.address, buffer, bytes)};
    unsigned count = 0;
    while (count < MAX_ROWS && cell(rows, count * table.row_bytes + table.name, sizeof(uint64_t)))
        count++;
    g_autofree char *names = read_names(reader->memory, &table, rows, count, table.name);
    g_autofree char *fields =
        table.has_fields ? read_names(reader->memory, &table, rows, count, table.field_name) : NULL;
    for (unsigned row = 0; row < count; row++) {
        uint64_t start = row * table.row_bytes;
        bool is_static = fields && cell(rows, start + table.is_static, sizeof(int32_t));
        uint64_t value =
            cell(rows, start + (is_static ? table.static_address : table.value), table.value_bytes);
        char *name = g_strjoin("::", names + row * NAME_BYTES,
                               fields ? fields + row * NAME_BYTES : NULL, NULL);
        g_hash_table_insert(reader->values, name, (void *)value);
    }
}

static uint64_t value_of(const struct reader *reader, const char *name)
{
    return (uint64_t)g_hash_table_lookup(reader->values, name);
}

static void read_fields(struct reader *reader)
{
    struct table table = exported_table(reader, "Struct", "EntryTypeNameOffset",
                                        "EntryOffsetOffset", sizeof(uint64_t));
    table.has_fields = true;
    table.field_name = exported(reader, "Struct", "EntryFieldNameOffset");
    table.is_static = exported(reader, "Struct", "EntryIsStaticOffset");
    table.static_address = exported(reader, "Struct", "EntryAddressOffset");
    read_table(reader, table);
}

static void read_other_tables(struct reader *reader)
{
    read_table(reader, exported_table(reader, "Type", "EntryTypeNameOffset", "EntrySizeOffset",
                                      sizeof(uint64_t)));
    read_table(reader, exported_table(reader, "IntConstant", "EntryNameOffset", "EntryValueOffset",
                                      sizeof(int32_t)));
    read_table(reader, exported_table(reader, "LongConstant", "EntryNameOffset", "EntryValueOffset",
                                      sizeof(uint64_t)));
    struct table flags = {
        .address = memory_read_u64(reader->memory, value_of(reader, "JVMFlag::flags")),
        .row_bytes = value_of(reader, "JVMFlag"),
        .max_rows = memory_read_u64(reader->memory, value_of(reader, "JVMFlag::numFlags")),
        .name = value_of(reader, "JVMFlag::_name"),
        .value = value_of(reader, "JVMFlag::_addr"),
        .value_bytes = sizeof(uint64_t),
    };
    read_table(reader, flags);
}

static const struct java_machine *find_machine(const struct loaded_segments *segments)
{
    if (!segments->wide)
        return NULL;
    if (segments->elf_machine == EM_AARCH64)
        return &java_machine_aarch64;
    return segments->elf_machine == EM_X86_64 ? &java_machine_x86_64 : NULL;
}

bool java_layout_read(struct java_layout *layout, struct memory memory, uint64_t header_address)
{
    struct loaded_segments segments;
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct reader reader = {memory, .values = values};
    if (!loaded_segments_read(&segments, memory, header_address) || !find_machine(&segments) ||
        !loaded_symbols_open(&reader.symbols, &segments))
        return false;
    read_fields(&reader);
    uint32_t major =
        memory_read_u64(memory, value_of(&reader, "Abstract_VM_Version::_vm_major_version"));
    unsigned version = major == 17 ? V17 : major == 21 ? V21 : major == 25 ? V25 : 0;
    if (!version)
        return false;
    read_other_tables(&reader);
    *layout =
        (struct java_layout){major, find_machine(&segments), .data.module_start = header_address};
    for (const GElf_Phdr *header = segments.headers; header < segments.headers + segments.count;
         header++)
        if (header->p_type == PT_LOAD && header->p_flags & PF_W) {
            uint64_t start = segments.bias + header->p_vaddr;
            layout->data.start = start - start % sizeof start;
            layout->data.end = start + header->p_memsz;
        }
    for (const struct wanted *row = wanted; row < wanted + G_N_ELEMENTS(wanted); row++) {
        if (!(row->versions & version))
            continue;
        if (!g_hash_table_contains(values, row->name) && !(row->versions & OPTIONAL))
            return false;
        uint64_t value = value_of(&reader, row->name);
        memcpy((char *)layout + row->member, &value, sizeof value);
    }
    return true;
}
