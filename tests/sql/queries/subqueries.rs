//! `UNION ALL`, subqueries in `FROM`, and `WITH`.

cases! {
    union_keeps_duplicates(orders, shipments) "
        SELECT customer FROM orders UNION ALL SELECT customer FROM shipments UNION ALL SELECT customer FROM orders"

    union_goes_by_position_and_widens(orders, customers) "
        SELECT quantity AS amount, product AS label FROM orders WHERE id < 6
        UNION ALL SELECT id, name FROM customers"

    union_with_empty_table(orders, no_orders) "
        SELECT * FROM no_orders UNION ALL SELECT * FROM orders WHERE cents < 0"

    aggregate_of_union(orders, shipments) "
        SELECT customer, SUM(change) AS waiting
        FROM (SELECT customer, 1 AS change FROM orders UNION ALL SELECT customer, -1 FROM shipments)
        GROUP BY customer"

    nested_subqueries(orders) "
        SELECT t.id, t.cents + 1 AS cents
        FROM (SELECT id, cents * 2 AS cents FROM (SELECT * FROM orders WHERE paid) WHERE cents > 300) AS t
        WHERE t.cents < 5000"

    with_builds_on_with(orders) "
        WITH settled AS (SELECT customer, cents FROM orders WHERE paid),
            totals (who, total) AS (SELECT customer, SUM(cents) FROM settled GROUP BY customer)
        SELECT who, total FROM totals WHERE total > 0"

    with_hides_a_table(orders) "
        WITH orders AS (SELECT id, -cents AS cents FROM orders WHERE cents < 0)
        SELECT id, cents FROM orders UNION ALL SELECT id + 100, cents FROM orders"

    union_drops_duplicates(orders, shipments) "SELECT customer FROM orders UNION SELECT customer FROM shipments"
}
