/* A function's name without what a compiler adds to it, and adds differently in the next build. */
#pragma once

/* To be freed with g_free. Empty only if name is. */
char *stable_name(const char *name);
