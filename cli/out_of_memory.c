#include "cli/out_of_memory.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/top/screen.h"
#include "lib/base/resources.h"
#include "lib/base/temporary_file.h"

static int failure_status;

static void give_up(void)
{
    temporary_file_remove_last();
    screen_abandon();
    fprintf(stderr, "stopframe: %s\n", failure_cause(ENOMEM));
    _exit(failure_status);
}

void out_of_memory_exit_with(int status)
{
    failure_status = status;
    resources_on_memory_failure(give_up);
}
