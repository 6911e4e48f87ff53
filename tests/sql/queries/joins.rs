//! Regular and interval joins.

cases! {
    inner_join(orders, customers) "
        SELECT o.id, c.name, c.city, o.cents FROM orders AS o JOIN customers AS c ON o.customer = c.id"

    left_join(orders, customers) "
        SELECT o.id, c.id AS known, c.name FROM orders o LEFT JOIN customers c ON c.id = o.customer"

    null_keys_never_match(orders, shipments) "
        SELECT o.customer, s.carrier FROM orders o INNER JOIN shipments s ON o.customer = s.customer"

    null_keys_stay_in_a_left_join(orders, shipments) "
        SELECT s.id AS shipment, o.id
        FROM shipments s LEFT OUTER JOIN orders o ON s.order_id = o.id AND s.customer = o.customer"

    conditions_in_on_keep_left_rows(orders, customers) "
        SELECT c.name, o.id FROM customers c
        LEFT JOIN orders o ON c.id = o.customer AND o.cents > 400 AND c.city = 'Oslo' AND o.quantity < c.id + 3"

    conditions_in_where_drop_left_rows(orders, customers) "
        SELECT c.name, o.id FROM customers c LEFT JOIN orders o ON c.id = o.customer WHERE o.cents > 400"

    rows_without_a_match(orders, shipments) "
        SELECT o.id FROM orders o LEFT JOIN shipments s ON o.id = s.order_id WHERE s.id IS NULL"

    self_join_on_text(customers) "
        SELECT a.*, b.name AS neighbour FROM customers a JOIN customers b ON a.city = b.city AND a.id <= b.id"

    join_on_expressions_of_two_widths(orders, customers) "
        SELECT o.id, c.name FROM orders o JOIN customers c ON o.quantity + 1 = c.id"

    join_condition_in_where(orders, customers) "
        SELECT o.id, c.name FROM orders o, customers c WHERE o.customer = c.id AND (o.paid OR c.city = 'Oslo')"

    three_tables(orders, customers, shipments) "
        SELECT c.name, o.id, s.carrier FROM customers c
        LEFT JOIN orders o ON o.customer = c.id LEFT JOIN shipments s ON s.order_id = o.id"

    inner_join_with_empty_table(customers, no_orders) "
        SELECT c.name, o.id FROM customers c JOIN no_orders o ON o.customer = c.id"

    left_join_with_empty_table(customers, no_orders) "
        SELECT c.name, o.id, o.marker, COALESCE(o.cents, 0) AS cents
        FROM customers c LEFT JOIN (SELECT *, 1 AS marker FROM no_orders) o ON o.customer = c.id"

    interval_join_includes_bounds(orders by ts, shipments by ts) "
        SELECT o.id, s.id AS shipment, s.ts FROM orders o, shipments s
        WHERE o.id = s.order_id AND s.ts BETWEEN o.ts AND o.ts + INTERVAL '5' SECOND"

    interval_join_with_strict_bounds(orders by ts, shipments by ts) "
        SELECT o.id, s.id AS shipment FROM orders o JOIN shipments s
        ON o.id = s.order_id AND s.ts > o.ts AND s.ts < o.ts + INTERVAL '5' SECOND"

    interval_join_around_the_left_time(orders by ts, shipments by ts) "
        SELECT o.id, s.id AS shipment FROM orders o JOIN shipments s
        ON o.customer = s.customer AND o.ts >= s.ts - INTERVAL '2' SECOND AND o.ts - INTERVAL '4' SECOND <= s.ts"

    left_interval_join(orders by ts, shipments by ts) "
        SELECT o.id, s.id AS shipment, s.carrier FROM orders o LEFT JOIN shipments s
        ON o.customer = s.customer AND s.ts BETWEEN o.ts AND o.ts + INTERVAL '5' SECOND AND s.carrier <> 'bike'"

    window_above_interval_join(orders by ts, shipments by ts) "
        WITH shipped AS (
            SELECT o.ts, o.cents FROM orders o JOIN shipments s
            ON o.id = s.order_id AND s.ts BETWEEN o.ts - INTERVAL '1' SECOND AND o.ts + INTERVAL '20' SECOND)
        SELECT window_start, COUNT(*) AS n, SUM(cents) AS total
        FROM TABLE(TUMBLE(TABLE shipped, DESCRIPTOR(ts), INTERVAL '10' SECOND)) GROUP BY window_start, window_end"

    right_join(orders, customers) "
        SELECT o.id, c.name FROM orders o RIGHT JOIN customers c ON o.customer = c.id AND o.cents > 1000"

    full_join(orders, shipments) "
        SELECT o.id, s.id AS shipment FROM orders o FULL JOIN shipments s ON o.id = s.order_id AND s.carrier = 'post'"

    cross_join(customers, truths) "SELECT c.id, t.p FROM customers c CROSS JOIN truths t WHERE t.q"

    full_interval_join(orders by ts, shipments by ts) "
        SELECT o.id, s.id AS shipment FROM orders o FULL JOIN shipments s
        ON o.id = s.order_id AND s.ts BETWEEN o.ts AND o.ts + INTERVAL '2' SECOND"
}
