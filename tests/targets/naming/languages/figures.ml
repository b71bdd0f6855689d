let[@inline never] total_area side = side * side + 3
let () = print_int (total_area (Array.length Sys.argv))
