#include "symbolize/profile/startup.h"

#include "lib/base/prefix.h"
#include "symbolize/profile/waiting.h"

/* clang-format off */
static const char *const whole_names[] = {
    /* C and C++ */
    "_start", "_start_c", "clone", "clone3", "start_thread",
    "libc_start_main_stage2", "__start_context", "g_thread_proxy", "gomp_thread_start",
    "execute_native_thread_routine",
    /* Rust */
    "__rust_try",
    /* Go */
    "runtime.main", "runtime.mstart", "runtime.mstart0", "runtime.mstart1", "runtime.mstart.abi0",
    "runtime.clone", "runtime.clone.abi0", "runtime.rt0_go", "runtime.rt0_go.abi0",
    "crosscall_amd64", "crosscall1",
    /* Python */
    "Py_Main", "Py_BytesMain", "Py_RunMain", "PyEval_EvalCode", "pythread_wrapper",
    /* Java */
    "ThreadJavaMain", "JavaMain", "JavaThread::run", "JavaThread::thread_main_inner",
    "java.lang.Thread.run", "java.lang.Thread.runWith",
    /* Node.js */
    "node::Start", "node::NodeMainInstance::Run",
    NULL,
};

/* A program may well have functions of its own with these names. */
static const char *const names_in_runtimes[] = {
    "run_mod", "run_eval_code_obj", "pyrun_file", "thread_run", "t_bootstrap",
    "thread_native_entry", "Thread::call_run", "thread_entry", "call_stub", NULL,
};

static const char *const prefixes[] = {
    /* C */
    "__libc_start_", "__clone", "__GI___clone",
    /* C++ */
    "std::thread::_State_impl<", "std::thread::_Invoker<", "std::__invoke", "std::__1::__invoke",
    "std::__1::__thread_proxy", "std::__1::__thread_execute",
    /* Rust */
    "std::rt::lang_start", "std::panicking::try", "std::panicking::catch_unwind",
    "std::panic::catch_unwind", "std::thread::Builder::spawn_unchecked",
    "<std::thread::Builder>::spawn_unchecked",
    "std::thread::lifecycle::", "<std::thread::lifecycle::", "core::ops::function::",
    "<core::panic::unwind_safe::AssertUnwindSafe",
    /* Go */
    "runtime.goexit",
    /* Python */
    "pymain_", "_PyRun_", "PyRun_",
    /* Java */
    "JavaCalls::call", "jni_invoke_static", "jni_CallStaticVoidMethod",
    NULL,
};

/* Rust has moved these between modules, and spells them in two ways. */
static const char *const rust_parts[] = {
    "__rust_begin_short_backtrace", "::new::thread_start", " as core::ops::function::Fn", NULL,
};

/* Whatever calls one of these starts the process: a `_start` without a name, or a runtime's `main`. */
static const char *const entry_prefixes[] = {
    "__libc_start_main", "std::rt::lang_start", "Py_BytesMain", "Py_Main", NULL,
};
/* clang-format on */

/* Without debug info, their functions that start a thread have no names. */
static const char *const starting_modules[] = {"libc.so",   "libc-2.",   "libpthread", "ld-musl",
                                               "libstdc++", "libjli.so", NULL};

static bool starts_script(const struct profile_module *module, const char *name)
{
    static const char *const thread_methods[] = {"_bootstrap", "_bootstrap_inner", "run", NULL};
    const char *dot = strrchr(name, '.');
    return g_str_has_suffix(module->path, "/runpy.py") ||
           g_str_equal(module->path, "<frozen runpy>") ||
           (g_str_has_suffix(module->path, "/threading.py") &&
            g_strv_contains(thread_methods, dot ? dot + 1 : name));
}

static bool is_startup_function(const struct profile *profile,
                                const struct profile_function *function)
{
    const struct profile_module *module = profile_module(profile, function->module);
    const char *name = function->plain_name;
    if (function->is_label)
        return false;
    if (function->unnamed)
        return starts_with_any(module->name, starting_modules);
    if (module->kind == MODULE_SCRIPT)
        return function->in_runtime &&
               (starts_script(module, name) || g_strv_contains(whole_names, name));
    for (const char *const *part = rust_parts; function->in_runtime && *part; part++)
        if (strstr(name, *part))
            return true;
    return g_strv_contains(whole_names, name) || starts_with_any(name, prefixes) ||
           ((function->in_runtime || strstr(module->name, "python")) &&
            g_strv_contains(names_in_runtimes, name));
}

/* On AArch64 a thread begins in `thread_start`, which is also a common name in programs. */
static bool is_called_by_entry_point(const struct profile *profile, const char *name,
                                     uint32_t callers)
{
    return starts_with_any(name, entry_prefixes) ||
           (g_str_equal(name, "start_thread") &&
            stack_location(profile, profile_stack(profile, callers)->caller)->frame_count == 0);
}

static void mark_entry_points(const struct profile *profile, bool *is_startup)
{
    for (uint32_t number = PROFILE_FIRST_RECORDED; number < profile->stacks->len; number++) {
        const struct profile_location *location = stack_location(profile, number);
        uint32_t outer = profile_stack(profile, number)->caller;
        const struct profile_location *caller = stack_location(profile, outer);
        for (uint32_t level = 0; level < MIN(location->frame_count, 2); level++) {
            uint32_t frame = location->first_frame + level;
            if (!is_startup[profile_frame(profile, frame)->function] ||
                !is_called_by_entry_point(profile, frame_function(profile, frame)->plain_name,
                                          outer) ||
                (level == 0 && caller->frame_count == 0))
                continue;
            uint32_t calling = level ? location->first_frame : caller->first_frame;
            is_startup[profile_frame(profile, calling)->function] =
                !frame_function(profile, calling)->is_label;
        }
    }
}

bool *find_startup_functions(const struct profile *profile)
{
    bool *is_startup = g_new0(bool, profile->functions->len);
    for (uint32_t number = PROFILE_FIRST_RECORDED; number < profile->functions->len; number++)
        is_startup[number] = is_startup_function(profile, profile_function(profile, number));
    mark_entry_points(profile, is_startup);
    return is_startup;
}

bool is_trampoline(const struct profile_function *function)
{
    static const char *const of_v8[] = {"Builtins_Interpreter", "Builtins_CEntry",
                                        "Builtins_JSEntry", NULL};
    return strstr(function->plain_name, "$$Lambda") || starts_with_any(function->plain_name, of_v8);
}
