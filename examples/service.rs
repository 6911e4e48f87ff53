//! A tokio service: orders come in on a channel, are priced by an async call, and add up to totals that other
//! tasks can read. It shuts down without losing an order.
//!
//!     cargo run --example service

use std::time::Duration;
use streamflow::prelude::*;
use tokio::sync::mpsc;

#[derive(Clone)]
struct Order {
    customer: &'static str,
    product: u64,
}

/// Stands for a request to another service.
async fn price_of(product: u64) -> Result<u64, std::io::Error> {
    tokio::time::sleep(Duration::from_millis(product % 5)).await;
    Ok(100 + product % 7 * 25)
}

#[tokio::main]
async fn main() -> Result<(), streamflow::Error> {
    let (orders, incoming) = mpsc::channel::<Order>(256);
    let (alerts, mut big_spenders) = mpsc::channel(256);
    let spent = queryable::<String, u64>();

    let job = pipeline!({
        source(incoming)
            .try_map_async(|order| async move {
                price_of(order.product).await.map(|cents| (order.customer, cents))
            })
            .capacity(32)
            .timeout(secs(2))
            .retry(3)
            .key_by(|sale| sale.0)
            .sum(|sale| sale.1)
            .queryable(&spent)
            .filter(|(_, cents)| *cents > 10_000)
            .key_by(|total| &total.0)
            .distinct()
            .sink(alerts)
    })
    .spawn()?;

    let notifier = tokio::spawn(async move {
        while let Some((customer, cents)) = big_spenders.recv().await {
            println!("{customer} has passed 100.00, with {cents} cents");
        }
    });
    for product in 0..400 {
        let customer = ["ada", "grace", "ada", "edsger"][product as usize % 4];
        orders
            .send(Order { customer, product })
            .await
            .map_err(|_| streamflow::Error::new("the job has stopped"))?;
    }
    println!("so far, ada has spent {:?}", spent.get("ada")?);

    // A real service would wait for a signal first. Orders that are queued or being priced still count.
    job.drain();
    job.await?;
    notifier.await.map_err(streamflow::Error::new)?;
    println!("in all, ada has spent {:?}", spent.get("ada")?);
    Ok(())
}
