/* Which frames only start a process or a thread. */
#include "symbolize/profile/startup.h"
#include "symbolize/profile/waiting.h"
#include "tests/support/synthetic.h"

/* The outermost function that is no start-up frame. */
static const char *first_working_function(const char *names)
{
    struct synthetic *recording = synthetic_begin("run.rec");
    synthetic_run(recording, synthetic_stack(recording, names), 10000);
    synthetic_end(recording);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct profile *profile =
        profile_load(ARGUMENTS("run.rec"), &(struct file_search){0}, warnings, NULL);
    g_autofree bool *is_startup = find_startup_functions(profile);
    const char *name = "";
    struct frame_walk walk = {.stack = profile_sample(profile, 1)->stack};
    while (frame_walk_next(profile, &walk))
        if (!is_startup[profile_frame(profile, walk.frame)->function])
            name = scratch_printf("%s", frame_function(profile, walk.frame)->plain_name);
    profile_destroy(profile);
    return name;
}

TEST(the_start_up_frames_of_each_language_are_known)
{
    static const char *const cases[][2] = {
        {"_start;__libc_start_main;__libc_start_call_main;main;work", "main"},
        {"entry;__libc_start_main;main;work", "main"},
        {"clone3;start_thread;thread_entry;work", "thread_entry"},
        {"thread_start;start_thread;thread_entry;work", "thread_entry"},
        {"clone3;start_thread;thread_start;work", "thread_start"},
        {"_start;__libc_start_main;main;start_thread;work", "main"},
        {"clone3;start_thread;execute_native_thread_routine;std::thread::_State_impl<int>::_M_run;"
         "std::__invoke_impl<int>;work",
         "work"},
        {"_start;__libc_start_main;main;std::rt::lang_start_internal;std::panicking::try;"
         "std::sys::backtrace::__rust_begin_short_backtrace;app::main;app::work",
         "app::main"},
        {"runtime.goexit.abi0;runtime.main;main.main;main.work", "main.main"},
        {"_start;__libc_start_main;main;Py_BytesMain;Py_RunMain;pymain_run_file;work", "work"},
        {"!start_thread;work", "[truncated]"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++)
        assert_string_equal(first_working_function(cases[index][0]), cases[index][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_start_up_frames_of_each_language_are_known),
    };
    return run_test_group(tests);
}
