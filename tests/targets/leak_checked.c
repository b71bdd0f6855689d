/* Built with AddressSanitizer, whose leak check at exit attaches to every thread with ptrace. */
#include "tests/targets/target.h"

int main(void)
{
    /* Only the stack refers to this, so a check that missed the thread would call it a leak. */
    void *volatile kept = malloc(1);
    burn(2000);
    exit(kept == NULL);
}
