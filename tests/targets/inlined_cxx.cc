// Templates, lambdas and local names, inlined many deep, for tests of names and lines.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

static volatile unsigned sink;

namespace geometry
{
namespace
{
struct Mixer {
    __attribute__((always_inline)) static inline unsigned mix(unsigned value);
};

unsigned Mixer::mix(unsigned value)
{
    return sink = sink * 31 + value;
}
} // namespace

struct Shape {
    __attribute__((always_inline)) unsigned area(unsigned side) const
    {
        return Mixer::mix(side * side);
    }
};

__attribute__((noipa)) std::vector<unsigned> sorted_areas(unsigned count)
{
    std::vector<unsigned> areas;
    for (unsigned side = 0; side < count; side++)
        areas.push_back(Shape().area(side));
    std::sort(areas.begin(), areas.end(),
              [](unsigned left, unsigned right) { return left > right; });
    return areas;
}
} // namespace geometry

int main()
{
    std::map<std::string, int> counts;
    for (unsigned area : geometry::sorted_areas(1000))
        counts[std::to_string(area % 100)]++;
    return counts.empty();
}
