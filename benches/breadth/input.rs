//! The records that cases read. A smaller input is the start of a larger one.

use fastrand::Rng;
use std::sync::LazyLock;

pub const SIZES: [usize; 3] = [1_000, 1_000_000, 10_000_000];
pub const MOST: usize = SIZES[2];
/// The watermark's delay in milliseconds, which is twice what any key's clock is off by.
pub const DELAY: i64 = 100;
const KEYS: u64 = 10_000;

/// Ten come in a millisecond. Each key's are in order of time, but those of different keys are not.
#[derive(Clone, Copy)]
pub struct Event<K = u64, P = ()> {
    pub key: K,
    pub value: i64,
    pub time: i64,
    pub payload: P,
}

pub struct Input<T: 'static> {
    pub name: &'static str,
    pub records: &'static LazyLock<Vec<T>>,
}

pub const EVEN: Input<Event> = Input { name: "even", records: &EVEN_EVENTS };
/// One key has a tenth of the records, and a hundred keys have a third.
pub const SKEWED: Input<Event> = Input { name: "skewed", records: &SKEWED_EVENTS };
/// New keys keep coming, so state outgrows every cache.
pub const MANY: Input<Event> = Input { name: "many", records: &MANY_EVENTS };
/// Keys of 10 to 26 bytes.
pub const TEXT: Input<Event<&str>> = Input { name: "text", records: &TEXT_EVENTS };

static EVEN_EVENTS: LazyLock<Vec<Event>> = LazyLock::new(|| events(|random, _| random.u64(..KEYS)));
static SKEWED_EVENTS: LazyLock<Vec<Event>> =
    LazyLock::new(|| events(|random, _| (random.f64().powi(4) * KEYS as f64) as u64));
static MANY_EVENTS: LazyLock<Vec<Event>> = LazyLock::new(|| events(|random, index| random.u64(..=index / 4)));
static TEXT_EVENTS: LazyLock<Vec<Event<&str>>> = LazyLock::new(|| {
    let name = |key| &*format!("user-{key:04}-{}", &"at.example.invalid"[..key % 17]).leak();
    let names = Vec::from_iter((0..KEYS as usize).map(name));
    let named =
        |&Event { key, value, time, payload }| Event { key: names[key as usize], value, time, payload };
    EVEN_EVENTS.iter().map(named).collect()
});

fn events(key: impl Fn(&mut Rng, u64) -> u64) -> Vec<Event> {
    let mut random = Rng::with_seed(1);
    let event = |index| {
        let key = key(&mut random, index);
        Event { key, value: random.i64(0..1_000_000), time: (index / 10 + key % 50) as i64, payload: () }
    };
    (0..MOST as u64).map(event).collect()
}
