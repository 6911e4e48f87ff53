-- The tables as Flink sees them. `tables.rs` has the same in Rust.

CREATE TABLE orders (
    id BIGINT NOT NULL, customer BIGINT, product STRING, quantity INT, cents BIGINT NOT NULL, weight DOUBLE,
    paid BOOLEAN, ts TIMESTAMP(3) NOT NULL, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);

CREATE TABLE no_orders (
    id BIGINT NOT NULL, customer BIGINT, product STRING, quantity INT, cents BIGINT NOT NULL, weight DOUBLE,
    paid BOOLEAN, ts TIMESTAMP(3) NOT NULL, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);

CREATE TABLE shipments (
    id BIGINT NOT NULL, order_id BIGINT, customer BIGINT, carrier STRING NOT NULL,
    ts TIMESTAMP(3) NOT NULL, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);

CREATE TABLE customers (id BIGINT NOT NULL, name STRING NOT NULL, city STRING, referrer BIGINT);

CREATE TABLE numbers (id INT NOT NULL, a INT, b INT, big BIGINT NOT NULL, x DOUBLE);

CREATE TABLE texts (id INT NOT NULL, s STRING, part STRING, n INT);

CREATE TABLE truths (p BOOLEAN, q BOOLEAN);

CREATE TABLE moments (id INT NOT NULL, ts TIMESTAMP(3) NOT NULL, other TIMESTAMP(3));
