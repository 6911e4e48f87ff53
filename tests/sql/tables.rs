//! The tables of the recorded queries. `recorder/tables.sql` declares the same to Flink.

use serde::{Deserialize, Serialize};
use streamflow::prelude::*;

macro_rules! tables {
    ($($name:ident: $row:ty,)+) => {$(
        pub fn $name() -> Vec<$row> {
            let lines = include_str!(concat!("tables/", stringify!($name), ".jsonl")).lines();
            lines.map(|line| serde_json::from_str(line).unwrap()).collect()
        }
    )+};
}

tables! {
    orders: Order,
    no_orders: Order,
    shipments: Shipment,
    customers: Customer,
    numbers: Numbers,
    texts: Texts,
    truths: Truths,
    moments: Moments,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub id: i64,
    pub customer: Option<i64>,
    pub product: Option<String>,
    pub quantity: Option<i32>,
    pub cents: i64,
    pub weight: Option<f64>,
    pub paid: Option<bool>,
    pub ts: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Shipment {
    pub id: i64,
    pub order_id: Option<i64>,
    pub customer: Option<i64>,
    pub carrier: String,
    pub ts: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Customer {
    pub id: i64,
    pub name: String,
    pub city: Option<String>,
    pub referrer: Option<i64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Numbers {
    pub id: i32,
    pub a: Option<i32>,
    pub b: Option<i32>,
    pub big: i64,
    pub x: Option<f64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Texts {
    pub id: i32,
    pub s: Option<String>,
    pub part: Option<String>,
    pub n: Option<i32>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Truths {
    pub p: Option<bool>,
    pub q: Option<bool>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    pub id: i32,
    pub ts: Timestamp,
    pub other: Option<Timestamp>,
}
