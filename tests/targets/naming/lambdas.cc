// Local types with no name, whose calls are inlined.
static volatile unsigned sink;

template <typename Work> static void repeat(Work work)
{
    for (unsigned round = 0; round < sink; round++)
        work(round);
}

int main()
{
    repeat([](unsigned round) { sink = round * 3; });
    repeat([](auto round) { sink = round * 5; });
    struct {
        void operator()(unsigned round)
        {
            sink = round * 7;
        }
    } functor;
    repeat(functor);
}
