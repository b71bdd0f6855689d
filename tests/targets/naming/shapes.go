// A method with a function inlined in it.
package main

type squares struct{ sides []int }

func square(side int) int { return side * side }

//go:noinline
func (s *squares) area() (total int) {
	for _, side := range s.sides {
		total += square(side)
	}
	return total
}

func main() { println((&squares{[]int{1, 2, 3}}).area()) }
