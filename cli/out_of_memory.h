/* Ends a command that has run out of memory, with a message that says so. */
#pragma once

/* From now on a failed allocation ends the process with this status, and leaves neither a temporary
 * file nor a raw terminal. */
void out_of_memory_exit_with(int status);
