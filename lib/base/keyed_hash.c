#include "lib/base/keyed_hash.h"

#include <glib.h>
#include <string.h>

#define PRIME ((UINT64_C(1) << 61) - 1)

static uint64_t draw_key(void)
{
    static gsize key;
    if (g_once_init_enter(&key))
        g_once_init_leave(&key, ((uint64_t)g_random_int() << 32 | g_random_int()) % PRIME | 1);
    return key;
}

/* Congruent to the product, and below 2^62. */
static uint64_t multiply(uint64_t left, uint64_t right)
{
    unsigned __int128 product = (unsigned __int128)left * right;
    uint64_t sum = (uint64_t)(product & PRIME) + (uint64_t)(product >> 61);
    return (sum & PRIME) + (sum >> 61);
}

/* The input's words are the coefficients of a polynomial, which is evaluated at the key. */
uint32_t keyed_hash(const void *bytes, size_t length)
{
    uint64_t key = draw_key(), hash = multiply(length, key);
    for (size_t offset = 0; offset < length; offset += sizeof(uint32_t)) {
        uint32_t word = 0;
        memcpy(&word, (const char *)bytes + offset, MIN(sizeof word, length - offset));
        hash = multiply(hash + word, key);
    }
    /* Without this mixing, the hashes of consecutive inputs would cluster for some keys. */
    return ((hash ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
}
