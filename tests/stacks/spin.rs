use std::time::Instant;

#[inline(never)]
fn leaf(start: Instant) -> u64 {
    start.elapsed().as_secs()
}

#[inline(never)]
fn outer() {
    let start = Instant::now();
    println!("ready");
    while leaf(start) < 120 {}
}

fn main() {
    outer();
    std::process::exit(1);
}
