//! Joins orders to their shipments, and finds the orders that were not shipped within two hours.
//!
//!     cargo run --example shipments

use streamflow::prelude::*;

struct Order {
    id: u32,
    item: &'static str,
    time: Timestamp,
}

struct Shipment {
    order: u32,
    time: Timestamp,
}

fn main() -> Result<(), streamflow::Error> {
    let opening: Timestamp = "2025-03-14T09:00:00Z".parse()?;
    let orders = [(1, "kettle", 0), (2, "teapot", 10), (3, "mug", 25), (4, "tray", 40)]
        .map(|(id, item, minute)| Order { id, item, time: opening + minutes(minute) });
    let shipments = [(3, 55), (1, 90), (2, 200)]
        .map(|(order, minute)| Shipment { order, time: opening + minutes(minute) });

    // A borrowed array gives references, so both joins can read each record without a copy.
    let (shipped, overdue) = pipeline!({
        let orders = source(&orders).event_time(|order| order.time).key_by(|order| order.id);
        let shipments =
            source(&shipments).event_time(|shipment| shipment.time).key_by(|shipment| shipment.order);

        let shipped = orders.interval_join(shipments, secs(0), excluded(hours(2)), |order, shipment| {
            (order.item, shipment.time - order.time)
        });
        let overdue = orders
            .state_ttl(hours(2))
            .left_join(shipments, |order, shipment| shipment.is_none().then_some(order.item))
            .filter_map(|unshipped| unshipped);
        (shipped.collect(), overdue.collect())
    })
    .run()?;

    for (item, wait) in shipped {
        println!("{item}: shipped after {wait}");
    }
    println!("overdue: {}", overdue.join(", "));
    Ok(())
}
