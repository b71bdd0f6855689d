/* Functions for a linker to discard and to fold. It is compiled with UNIT as 1 and as 2. The file
 * name and the hundreds of a line number tell which function a line is from. */
#define JOIN(left, right) left##_##right
#define EXPAND(left, right) JOIN(left, right)
#define INLINE static inline __attribute__((always_inline))
#define DEFINE(name, attributes)                                                                   \
    void name(void);                                                                               \
    __attribute__(attributes) void name(void)
#define OUTLINE(name) DEFINE(EXPAND(name, UNIT), (noinline))
#define TIMES_4(code) code code code code

extern volatile unsigned sink;

#line 100 "dropped.c"
INLINE void dropped_step(void)
{
    sink = sink * 31 + 7;
}

OUTLINE(dropped_large) // NOLINT(readability-function-size): it must cover the kept code
{
    TIMES_4(TIMES_4(TIMES_4(TIMES_4(TIMES_4(dropped_step();)))))
}

/* With many small functions in one section, some have offsets at which there is real code. */
#define SMALL                                                                                      \
    DEFINE(EXPAND(EXPAND(dropped, __COUNTER__), UNIT), (noinline, section(".text.dropped")))       \
    {                                                                                              \
        TIMES_4(dropped_step();)                                                                   \
    }
#define SMALL_8 SMALL SMALL SMALL SMALL SMALL SMALL SMALL SMALL
#define SMALL_64 SMALL_8 SMALL_8 SMALL_8 SMALL_8 SMALL_8 SMALL_8 SMALL_8 SMALL_8
SMALL_64 SMALL_64;

#line 100 "twins.c"
INLINE void left_step(void)
{
    sink = sink * 5 + 1;
}

OUTLINE(left)
{
    TIMES_4(left_step();)
}

#line 200 "twins.c"
INLINE void right_step(void)
{
    sink = sink * 5 + 1;
}

OUTLINE(right)
{
    TIMES_4(right_step();)
}

#if defined UNIT && UNIT == 2
#line 100 "kept.c"
volatile unsigned sink;
void left_1(void), right_1(void);

INLINE void kept_step(void)
{
    sink = sink / 3;
}

int main(void)
{
    TIMES_4(kept_step();)
    left_1();
    right_1();
    left_2();
    right_2();
}
#endif
