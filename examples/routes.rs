//! The shortest trip from one city to each of the others, as a loop that feeds every better offer back.
//!
//!     cargo run --example routes

use streamflow::prelude::*;

/// From, to and minutes.
const TRAINS: [(&str, &str, u32); 7] = [
    ("Paris", "Lyon", 120),
    ("Paris", "Milan", 480),
    ("Paris", "Zurich", 245),
    ("Lyon", "Milan", 300),
    ("Zurich", "Milan", 200),
    ("Milan", "Rome", 190),
    ("Rome", "Paris", 700),
];

fn main() -> Result<(), streamflow::Error> {
    pipeline!({
        let trains = source(TRAINS).key_by(|train| train.0);
        let arrivals = source([("Paris", 0)]).iterate(|offers| {
            let better = offers.key_by(|offer| offer.0).process(u32::MAX, |best, offer, ctx| {
                if offer.1 < *best {
                    *best = offer.1;
                    ctx.emit(offer);
                }
            });
            let onward =
                better.key_by(|offer| offer.0).join(trains, |offer, train| (train.1, offer.1 + train.2));
            (onward, better)
        });
        arrivals
            .key_by(|arrival| arrival.0)
            .at_end()
            .min(|arrival| arrival.1)
            .map(|(city, minutes)| format!("{city}: {minutes} minutes"))
            .print()
    })
    .run()
}
