use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9_u32).try_map(|n| n.checked_sub(1).ok_or(())).print()
    }
    .run();
}
