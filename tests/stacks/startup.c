/* Spins in a function that .init calls. */
#include "tests/targets/target.h"

__attribute__((used)) KEEP_FRAME static void early(void)
{
    alarm(120);
    say("ready");
    for (;;)
        spin(1000);
}

#ifdef __aarch64__
__asm__(".pushsection .init, \"ax\"; bl early; .popsection");
#else
__asm__(".pushsection .init, \"ax\"; call early; .popsection");
#endif

int main(void)
{
    return 1;
}
