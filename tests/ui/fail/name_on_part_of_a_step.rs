use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(0..3).key_by(|n| *n).name("keys").count().print()
    }
    .run();
}
