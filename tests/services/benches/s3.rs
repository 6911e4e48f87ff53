//! The S3 connector beside bare `object_store` in several settings, from making the client to the last byte.
//!
//! `scripts/test-services s3 -- cargo bench -p streamflow-services --features s3 --bench s3 [-- write|read|many]`

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, WriteMultipart};
use std::sync::Arc;
use std::time::Instant;
use streamflow::prelude::*;
use streamflow_services::s3::{at, bare};
use tokio::runtime::Runtime;

const LINE: usize = 128;
const SIZE: usize = 128 << 20;
const OBJECTS: usize = 500;
const OBJECT_SIZE: usize = 64 << 10;
const ROUNDS: usize = 5;

fn lines_in(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

fn bare_write(text: &[u8], part_size: usize, at_once: usize) -> object_store::Result<usize> {
    Runtime::new().unwrap().block_on(async {
        let upload = bare().put_multipart(&Path::from("bench/large.txt")).await?;
        let mut writer = WriteMultipart::new_with_chunk_size(upload, part_size);
        for block in text.chunks(512 << 10) {
            writer.wait_for_capacity(at_once).await?;
            writer.write(block);
        }
        writer.finish().await.map(|_| text.len() / LINE)
    })
}

/// Counts the lines of each object in `folder`, in ranges of `range_size`.
fn bare_read(folder: &str, range_size: usize, at_once: usize) -> object_store::Result<usize> {
    Runtime::new().unwrap().block_on(async {
        let store = Arc::new(bare());
        let objects: Vec<_> = store.list(Some(&Path::from(folder))).try_collect().await?;
        let ranges = objects.iter().flat_map(|object| {
            let range = |start| (object.location.clone(), start..object.size.min(start + range_size as u64));
            (0..object.size).step_by(range_size).map(range)
        });
        let counts = stream::iter(ranges).map(|(key, range)| {
            let (store, options) =
                (Arc::clone(&store), object_store::GetOptions::new().with_range(Some(range)));
            tokio::spawn(async move {
                let frames = store.get_opts(&key, options).await?.into_stream();
                frames.try_fold(0, async |count, frame| Ok(count + lines_in(&frame))).await
            })
        });
        counts
            .buffer_unordered(at_once)
            .map(Result::unwrap)
            .try_fold(0, async |sum, count| Ok(sum + count))
            .await
    })
}

fn read(folder: &str) -> usize {
    let count = pipeline! { source(at(folder).lines()).at_end().count().collect() };
    count.run().unwrap()[0] as usize
}

/// Runs the contenders in turn, ours first, and gives each its best round.
fn compare(task: &str, size: usize, contenders: &[(&str, &dyn Fn() -> usize)]) {
    let mut best = vec![0.0_f64; contenders.len()];
    for _ in 0..ROUNDS {
        for ((_, run), best) in contenders.iter().zip(&mut best) {
            let start = Instant::now();
            assert_eq!(run(), size / LINE);
            *best = best.max(size as f64 / 1e6 / start.elapsed().as_secs_f64());
        }
    }
    contenders
        .iter()
        .zip(&best)
        .for_each(|((name, _), rate)| println!("{task}: {name:<28} {rate:>6.0} MB/s"));
    println!("{task}: {:.2} of the best bare rate", best[0] / best[1..].iter().fold(0.0, |a, &b| b.max(a)));
}

fn main() {
    let task = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let is_wanted = |name| task.as_deref().is_none_or(|task| task == name);
    let mut random = fastrand::Rng::with_seed(1);
    let lines: Vec<String> =
        (0..SIZE / LINE).map(|_| (1..LINE).map(|_| random.alphanumeric()).collect()).collect();
    let text = (lines.join("\n") + "\n").into_bytes();

    if is_wanted("write") {
        let ours = || {
            pipeline! { source(&lines[..]).sink(at("bench/large.txt").lines()) }.run().unwrap();
            lines.len()
        };
        let bare = |part_size, at_once| bare_write(&text, part_size, at_once).unwrap();
        compare(
            "write",
            SIZE,
            &[
                ("streamflow", &ours),
                ("5 MiB parts, 4 at once", &|| bare(5 << 20, 4)),
                ("8 MiB parts, 8 at once", &|| bare(8 << 20, 8)),
                ("16 MiB parts, 4 at once", &|| bare(16 << 20, 4)),
            ],
        );
    }
    if is_wanted("read") {
        bare_write(&text, 8 << 20, 8).unwrap();
        let bare = |range_size, at_once| bare_read("bench", range_size, at_once).unwrap();
        compare(
            "read",
            SIZE,
            &[
                ("streamflow", &|| read("bench")),
                ("one request", &|| bare(SIZE, 1)),
                ("8 MiB ranges, 2 at once", &|| bare(8 << 20, 2)),
                ("8 MiB ranges, 8 at once", &|| bare(8 << 20, 8)),
                ("32 MiB ranges, 4 at once", &|| bare(32 << 20, 4)),
            ],
        );
    }
    if is_wanted("many") {
        let (runtime, store) = (Runtime::new().unwrap(), bare());
        for (index, object) in text.chunks(OBJECT_SIZE).take(OBJECTS).enumerate() {
            runtime.block_on(store.put(&format!("many/{index}.txt").into(), object.to_vec().into())).unwrap();
        }
        compare(
            "many",
            OBJECTS * OBJECT_SIZE,
            &[
                ("streamflow", &|| read("many")),
                ("8 at once", &|| bare_read("many", OBJECT_SIZE, 8).unwrap()),
                ("32 at once", &|| bare_read("many", OBJECT_SIZE, 32).unwrap()),
            ],
        );
    }
}
