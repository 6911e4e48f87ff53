//! Alerts on a card that makes a tiny payment and then, within a minute, a large one.
//!
//!     cargo run --example fraud
//!
//! What counts as large comes from a second stream, which is broadcast to every card.

use std::collections::HashMap;
use streamflow::prelude::*;

const TINY_CENTS: u64 = 100;

struct Payment {
    card: u32,
    country: &'static str,
    cents: u64,
    time: Timestamp,
}

fn main() -> Result<(), streamflow::Error> {
    let limits = [("NO", 50_000), ("IT", 20_000)];
    let payments = [
        (1, "NO", 50, 0),
        (2, "IT", 99, 5),
        (3, "NO", 10, 10),
        (1, "NO", 30_000, 20), // below the limit
        (2, "IT", 30_000, 30), // an alert
        (4, "IT", 2_500, 80),
        (3, "NO", 90_000, 100), // too long after the tiny one
    ]
    .map(|(card, country, cents, second)| Payment {
        card,
        country,
        cents,
        time: Timestamp::from_millis(second * 1000),
    });

    pipeline!({
        let limits = source(limits)
            .broadcast(HashMap::new(), |limits, (country, cents)| {
                limits.insert(country, cents);
            })
            .preload();

        // A card's state is the time until which it is watched, if it is.
        source(payments)
            .event_time(|payment| payment.time)
            .watermark(secs(0), Late::Fail)
            .key_by(|payment| payment.card)
            .connect(limits)
            .process(None, |watched_until, payment, ctx| {
                if let Some(deadline) = watched_until.take() {
                    ctx.delete_timer(deadline);
                    let limit = ctx.broadcast().get(payment.country);
                    if payment.time <= deadline && limit.is_some_and(|limit| payment.cents > *limit) {
                        ctx.emit(format!(
                            "card {}: {} cents after a tiny payment",
                            payment.card, payment.cents
                        ));
                    }
                }
                if payment.cents < TINY_CENTS {
                    ctx.set_timer(*watched_until.insert(payment.time + minutes(1)));
                } else {
                    ctx.clear();
                }
            })
            .on_timer(|_, _, ctx| ctx.clear())
            .print()
    })
    .run()
}
