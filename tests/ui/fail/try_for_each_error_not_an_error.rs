use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9_u32).try_for_each(|n| if n < 5 { Ok(()) } else { Err(n) })
    }
    .run();
}
