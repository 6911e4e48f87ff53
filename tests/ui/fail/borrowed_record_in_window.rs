use streamflow::prelude::*;

fn main() {
    let _ = pipeline! {
        source(file("in.txt").lines())
            .window_all(count_window(2))
            .apply(|_, lines, out| out.emit(lines.concat()))
            .print()
    }
    .run();
}
