//! Counts the words of a file on several processes, and prints the ten commonest on process 0.
//!
//! ```sh
//! export STREAMFLOW_HOSTS=127.0.0.1:7100,127.0.0.1:7101 STREAMFLOW_SECRET=$(openssl rand -hex 32)
//! STREAMFLOW_INDEX=1 cargo run --features cluster --example cluster -- README.md &
//! STREAMFLOW_INDEX=0 cargo run --features cluster --example cluster -- README.md
//! ```

use streamflow::prelude::*;

fn main() -> Result<(), streamflow::Error> {
    let path =
        std::env::args().nth(1).ok_or_else(|| streamflow::Error::new("give the path of a text file"))?;
    pipeline!(
        {
            #![cluster]
            source(file(&path).lines())
                .flat_map(words)
                .key_by(|word| *word)
                .at_end()
                .count()
                .at_end()
                .top(10, |(word, count)| (*count, word.clone()))
                .flat_map(|commonest| commonest)
                .for_each(|(word, count)| println!("{count:>8} {word}"))
        }
    )
    .cluster(&Cluster::from_env()?)
    .run()
}
