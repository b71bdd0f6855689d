module work
contains
  subroutine leaf(total)
    real(8), volatile :: total
    total = total + sin(total)
  end subroutine
end module

program spin
  use work
  real(8), volatile :: total = 1
  call alarm(120, 0)
  print '(a)', 'ready'
  flush (6)
  do
    call leaf(total)
  end do
end program
