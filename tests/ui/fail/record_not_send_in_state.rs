use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(1..9_u32)
            .map(std::rc::Rc::new)
            .key_by(|n| **n)
            .window(count_window(2))
            .apply(|_, _, all, out| out.emit(all.len()))
            .print()
    }
    .run();
}
