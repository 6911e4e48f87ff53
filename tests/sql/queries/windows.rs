//! `TUMBLE`, `HOP` and `SESSION`, with aggregates and joins above them.

cases! {
    tumble_bounds(orders by ts) "
        SELECT id, window_start, window_end, window_time
        FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '10' SECOND))"

    tumble_by_key(orders by ts) "
        SELECT customer, window_start, window_end, COUNT(*) AS n, SUM(quantity) AS items, AVG(cents) AS mean,
            MIN(product) AS first_name, MAX(weight) AS heaviest
        FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '10' SECOND))
        GROUP BY customer, window_start, window_end"

    tumble_without_key(orders by ts) "
        SELECT window_end, COUNT(DISTINCT customer) AS buyers, SUM(cents) FILTER (WHERE paid) AS settled
        FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end"

    tumble_with_offset(orders by ts) "
        SELECT window_start, window_end, COUNT(*) AS n
        FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '10' SECOND, INTERVAL '4' SECOND))
        GROUP BY window_start, window_end"

    tumble_with_where_and_having(orders by ts) "
        SELECT product, window_start, SUM(cents) AS total
        FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '20' SECOND))
        WHERE cents > 0 GROUP BY window_start, window_end, product HAVING COUNT(*) > 1"

    where_on_window_bounds(orders by ts) "
        SELECT window_start, COUNT(*) AS n
        FROM TABLE(HOP(TABLE orders, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '10' SECOND))
        WHERE ts < window_start + INTERVAL '7' SECOND GROUP BY window_start, window_end"

    tumble_of_empty_table(no_orders by ts) "
        SELECT window_start, COUNT(*) AS n
        FROM TABLE(TUMBLE(TABLE no_orders, DESCRIPTOR(ts), INTERVAL '10' SECOND)) GROUP BY window_start, window_end"

    tumble_of_union(orders by ts, shipments by ts) "
        WITH events AS (SELECT customer, ts FROM orders UNION ALL SELECT customer, ts FROM shipments)
        SELECT customer, window_start, COUNT(*) AS n
        FROM TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '15' SECOND))
        GROUP BY customer, window_start, window_end"

    tumble_of_tumble(orders by ts) "
        WITH fine AS (
            SELECT window_time AS closed, SUM(cents) AS total
            FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '5' SECOND))
            GROUP BY window_start, window_end, window_time)
        SELECT window_start, MAX(total) AS best, COUNT(*) AS n
        FROM TABLE(TUMBLE(TABLE fine, DESCRIPTOR(closed), INTERVAL '20' SECOND)) GROUP BY window_start, window_end"

    hop_repeats_rows(shipments by ts) "
        SELECT id, window_start, window_end
        FROM TABLE(HOP(TABLE shipments, DESCRIPTOR(ts), INTERVAL '4' SECOND, INTERVAL '10' SECOND))"

    hop_by_key(orders by ts) "
        SELECT paid, window_start, window_end, COUNT(*) AS n, MAX(cents) AS dearest, AVG(quantity) AS mean,
            COUNT(DISTINCT product) AS products
        FROM TABLE(HOP(TABLE orders, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '15' SECOND))
        GROUP BY paid, window_start, window_end"

    sessions_merge(orders by ts) "
        SELECT customer, window_start, window_end, COUNT(*) AS n, SUM(cents) AS total,
            COUNT(DISTINCT product) AS products
        FROM TABLE(SESSION(TABLE orders PARTITION BY customer, DESCRIPTOR(ts), INTERVAL '4' SECOND))
        GROUP BY customer, window_start, window_end"

    sessions_without_key(orders by ts) "
        SELECT window_start, window_end, COUNT(*) AS n, MIN(cents) AS lowest
        FROM TABLE(SESSION(TABLE orders, DESCRIPTOR(ts), INTERVAL '2' SECOND)) GROUP BY window_start, window_end"

    aggregate_of_windows(orders by ts) "
        SELECT customer, COUNT(*) AS active, MAX(n) AS busiest
        FROM (SELECT customer, COUNT(*) AS n
            FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '10' SECOND))
            GROUP BY customer, window_start, window_end)
        GROUP BY customer"

    window_join(orders by ts, shipments by ts) "
        SELECT o.id, s.id AS shipment, o.window_start
        FROM (SELECT * FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '10' SECOND))) o
        JOIN (SELECT * FROM TABLE(TUMBLE(TABLE shipments, DESCRIPTOR(ts), INTERVAL '10' SECOND))) s
        ON o.customer = s.customer AND o.window_start = s.window_start AND o.window_end = s.window_end"

    left_window_join(orders by ts, shipments by ts) "
        SELECT o.id, s.id AS shipment, o.window_end, s.window_end AS shipment_end
        FROM (SELECT * FROM TABLE(HOP(TABLE orders, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '10' SECOND))) o
        LEFT JOIN
            (SELECT * FROM TABLE(HOP(TABLE shipments, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '10' SECOND))) s
        ON o.id = s.order_id AND o.window_start = s.window_start AND o.window_end = s.window_end
            AND s.carrier = 'post'"

    join_of_window_aggregates(orders by ts, shipments by ts) "
        SELECT o.window_start, o.n AS ordered, s.n AS shipped
        FROM (SELECT window_start, window_end, COUNT(*) AS n
            FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '10' SECOND))
            GROUP BY window_start, window_end) o
        LEFT JOIN (SELECT window_start, window_end, COUNT(*) AS n
            FROM TABLE(TUMBLE(TABLE shipments, DESCRIPTOR(ts), INTERVAL '10' SECOND))
            GROUP BY window_start, window_end) s
        ON o.window_start = s.window_start AND o.window_end = s.window_end"

    full_window_join(orders by ts, shipments by ts) "
        SELECT o.id, s.id AS shipment, COALESCE(o.window_end, s.window_end) AS closed
        FROM (SELECT * FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '10' SECOND))) o
        FULL JOIN (SELECT * FROM TABLE(TUMBLE(TABLE shipments, DESCRIPTOR(ts), INTERVAL '10' SECOND))) s
        ON o.id = s.order_id AND o.window_start = s.window_start AND o.window_end = s.window_end"

    where_comes_before_sessions(orders by ts) "
        SELECT window_start, window_end, COUNT(*) AS n
        FROM TABLE(SESSION(TABLE orders, DESCRIPTOR(ts), INTERVAL '2' SECOND))
        WHERE id <> 8 GROUP BY window_start, window_end"

    hop_in_group_by(orders by ts) "
        SELECT paid, HOP_START(ts, INTERVAL '10' SECOND, INTERVAL '20' SECOND) AS opened,
            HOP_END(ts, INTERVAL '10' SECOND, INTERVAL '20' SECOND) AS closed, COUNT(*) AS n
        FROM orders GROUP BY paid, HOP(ts, INTERVAL '10' SECOND, INTERVAL '20' SECOND)"

    session_in_group_by(orders by ts) "
        SELECT customer, SESSION_START(ts, INTERVAL '4' SECOND) AS opened,
            SESSION_ROWTIME(ts, INTERVAL '4' SECOND) AS last_moment, SUM(cents) AS total
        FROM orders GROUP BY customer, SESSION(ts, INTERVAL '4' SECOND)"
}
