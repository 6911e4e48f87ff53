use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        let (main, side) = source(1..9_u32).flat_map(|n, out| out.emit(n));
        (main.print(), side.print())
    }
    .run();
}
