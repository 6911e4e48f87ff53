use streamflow::prelude::*;

fn copy(output: impl Sink<u32>) -> Result<(), streamflow::Error> {
    pipeline! { source(1..9).sink(output) }.run()
}

fn main() {
    let _ = copy(stdout());
    let _ = pipeline! {
        source(1..9).print()
    }
    .run();
}
