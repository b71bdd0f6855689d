#include <fcntl.h>
#include <pty.h>
#include <unistd.h>

#include "cli/progress.h"
#include "tests/support/child.h"

/* Updates the progress each second for so long, with standard error sent to a descriptor. */
static void show_progress(int descriptor, int seconds)
{
    int saved = dup(STDERR_FILENO);
    dup2(descriptor, STDERR_FILENO);
    g_setenv("TERM", "xterm", true);
    struct profile_builder *builder = profile_builder_create_cpu_sums();
    struct progress progress;
    progress_init(&progress, false, 0);
    for (int64_t second = 1; second <= seconds; second++)
        progress_update(&progress, builder, second * G_USEC_PER_SEC);
    progress_clear(&progress);
    profile_builder_destroy(builder);
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(descriptor);
}

TEST(a_log_gets_a_plain_line_every_30_seconds)
{
    show_progress(creat("log", 0600), 70);
    assert_string_equal(scratch_read("log", NULL),
                        "stopframe: recording 0:30, 0 samples, 0 threads, overhead 0.00%\n"
                        "stopframe: recording 1:00, 0 samples, 0 threads, overhead 0.00%\n");
}

TEST(a_terminal_gets_one_line_that_fits_and_is_erased)
{
    int screen, terminal;
    assert_int_equal(openpty(&screen, &terminal, NULL, NULL, &(struct winsize){.ws_col = 15}), 0);
    show_progress(terminal, 2);
    char shown[256] = "";
    for (size_t length = 0; read(screen, shown + length, 1) == 1 && length < sizeof shown - 2;)
        length++;
    close(screen);
    assert_string_equal(shown, "\r\033[Krecording 0:01\r\r\033[Krecording 0:02\r\r\033[K\r");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_log_gets_a_plain_line_every_30_seconds),
        scratch_test(a_terminal_gets_one_line_that_fits_and_is_erased),
    };
    return run_test_group(tests);
}
