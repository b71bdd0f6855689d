#include <glib.h>

#include "cli/command.h"
#include "cli/message.h"

int diff_command(int argc G_GNUC_UNUSED, char **argv G_GNUC_UNUSED)
{
    message("this command is not built yet");
    return STATUS_FAILURE;
}
