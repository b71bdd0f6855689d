module figures;

pragma(inline, true) int square(int side)
{
    return side * side + 3;
}

struct Square
{
    int side;

    pragma(inline, false) int area(int count) const
    {
        return square(side) * count;
    }
}

int main(string[] arguments)
{
    return Square(cast(int) arguments.length).area(2);
}
