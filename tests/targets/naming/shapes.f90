! A module procedure with another inlined in it, an external one, and a main program.
module shapes
  implicit none
contains
  pure real function square(side)
    real, intent(in) :: side
    square = side * side + sin(side)
  end function

  real function total_area(count)
    integer, intent(in) :: count
    integer :: side
    total_area = 0
    do side = 1, count
      total_area = total_area + square(real(side))
    end do
  end function
end module

subroutine show(area)
  real, intent(in) :: area
  print *, area
end subroutine

program survey
  use shapes
  call show(total_area(1000 + command_argument_count()))
end program
