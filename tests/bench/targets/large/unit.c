/* A thousand functions, each with inlined calls, entered in a table. The Makefile compiles this
 * once, and makes a hundred units from the assembly by replacing UNIT in the names. */
#include <stdint.h>

static inline uint64_t mix_UNIT(uint64_t value, uint64_t salt)
{
    return (value ^ value >> 29) * (salt | 1);
}

static inline __attribute__((always_inline)) uint64_t churn_UNIT(uint64_t value, uint64_t salt)
{
    for (unsigned round = 0; round < 1000; round++)
        value = mix_UNIT(value, salt);
    return value;
}

#define FUNCTION(number)                                                                           \
    static uint64_t work_UNIT_##number(uint64_t value)                                             \
    {                                                                                              \
        return churn_UNIT(value, 1##number##1);                                                    \
    }
#define ENTRY(number) work_UNIT_##number,

/* clang-format off */
#define TEN(m, n) m(n##0) m(n##1) m(n##2) m(n##3) m(n##4) m(n##5) m(n##6) m(n##7) m(n##8) m(n##9)
#define HUNDRED(m, n) TEN(m, n##0) TEN(m, n##1) TEN(m, n##2) TEN(m, n##3) TEN(m, n##4) \
                      TEN(m, n##5) TEN(m, n##6) TEN(m, n##7) TEN(m, n##8) TEN(m, n##9)
#define THOUSAND(m) HUNDRED(m, 0) HUNDRED(m, 1) HUNDRED(m, 2) HUNDRED(m, 3) HUNDRED(m, 4) \
                    HUNDRED(m, 5) HUNDRED(m, 6) HUNDRED(m, 7) HUNDRED(m, 8) HUNDRED(m, 9)
/* clang-format on */

THOUSAND(FUNCTION)

__attribute__((used, section("functions"))) static uint64_t (*const table[])(uint64_t) = {
    THOUSAND(ENTRY)};
