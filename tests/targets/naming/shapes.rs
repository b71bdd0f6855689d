// A method of a trait, with generic code of the standard library inlined in it.
trait Area {
    fn area(&self) -> u64;
}

struct Squares(Vec<u64>);

impl Area for Squares {
    #[inline(never)]
    fn area(&self) -> u64 {
        self.0.iter().map(|side| side * side).sum()
    }
}

fn main() {
    let mut sides: Vec<u64> = std::env::args().map(|word| word.len() as u64).collect();
    sides.sort();
    println!("{}", Squares(sides).area());
}
