//! Queries above a table whose rows change.

cases! {
    count_of_counts(orders) "
        SELECT n, COUNT(*) AS buyers FROM (SELECT customer, COUNT(*) AS n FROM orders GROUP BY customer) GROUP BY n"

    three_levels_of_counts(orders) "
        SELECT pairs, COUNT(*) AS sizes, SUM(n) AS total
        FROM (SELECT n, COUNT(*) AS pairs
            FROM (SELECT COUNT(*) AS n FROM orders GROUP BY customer, paid) GROUP BY n)
        GROUP BY pairs"

    extremes_are_retracted(orders) "
        SELECT MIN(total) AS lowest, MAX(total) AS highest, MIN(n) AS fewest, MAX(first_name) AS name,
            AVG(total) AS mean, SUM(mass) AS mass
        FROM (SELECT SUM(cents) AS total, COUNT(*) AS n, MIN(product) AS first_name, SUM(weight) AS mass
            FROM orders WHERE customer < 9 GROUP BY customer)"

    distinct_and_filter_are_retracted(orders) "
        SELECT COUNT(DISTINCT n) AS sizes, SUM(DISTINCT n) AS total, COUNT(*) FILTER (WHERE n = 2) AS pairs,
            MAX(n) FILTER (WHERE n < 4) AS small
        FROM (SELECT COUNT(*) AS n FROM orders GROUP BY product)"

    aggregates_return_to_null(orders) "
        SELECT COUNT(*) AS n, COUNT(lone) AS known, SUM(lone) AS total, AVG(lone) AS mean, MAX(lone) AS highest
        FROM (SELECT CASE WHEN COUNT(*) = 1 THEN MAX(cents) END AS lone FROM orders GROUP BY paid)"

    every_row_is_retracted(orders) "
        SELECT COUNT(*) AS n, SUM(total) AS total
        FROM (SELECT SUM(cents) AS total FROM orders GROUP BY paid HAVING COUNT(*) < 3)"

    groups_leave_a_having(orders) "
        SELECT customer, SUM(cents) AS total FROM orders GROUP BY customer HAVING SUM(cents) BETWEEN 0 AND 2400"

    distinct_of_changing_rows(orders) "SELECT DISTINCT n FROM (SELECT COUNT(*) AS n FROM orders GROUP BY product)"

    union_of_changing_and_fixed_rows(orders, customers) "
        SELECT n, COUNT(*) AS times
        FROM (SELECT COUNT(*) AS n FROM orders GROUP BY customer UNION ALL SELECT id FROM customers) GROUP BY n"

    aggregate_of_left_join(orders, customers) "
        SELECT c.city, COUNT(*) AS n, COUNT(o.id) AS bought, SUM(o.cents) AS total, AVG(COALESCE(o.id, 0)) AS mean
        FROM customers c LEFT JOIN orders o ON o.customer = c.id GROUP BY c.city"

    join_on_a_changing_key(orders, customers) "
        SELECT t.product, t.n, c.name
        FROM (SELECT product, COUNT(*) AS n FROM orders GROUP BY product) t JOIN customers c ON t.n = c.id"

    left_join_loses_its_match(orders, customers) "
        SELECT c.id, t.n
        FROM customers c LEFT JOIN (SELECT COUNT(*) AS n FROM orders GROUP BY customer) t ON t.n = c.id"

    join_of_two_aggregates(orders, shipments) "
        SELECT o.customer, o.n AS ordered, s.n AS shipped
        FROM (SELECT customer, COUNT(*) AS n FROM orders GROUP BY customer) o
        LEFT JOIN (SELECT customer, COUNT(*) AS n FROM shipments GROUP BY customer) s
        ON o.customer = s.customer AND s.n < o.n AND s.n <> 3"

    rows_that_hold_their_groups_maximum(orders) "
        SELECT o.id, o.product, o.cents FROM orders o
        JOIN (SELECT product, MAX(cents) AS highest FROM orders GROUP BY product) m
        ON o.product = m.product AND o.cents = m.highest"

    top_of_totals_that_rise_and_fall(orders) "
        SELECT product, total, place
        FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY total DESC, product) AS place
            FROM (SELECT product, SUM(cents * quantity) AS total FROM orders GROUP BY product))
        WHERE place <= 3"

    top_refills_from_below(orders) "
        SELECT customer, n, place
        FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY n, customer) AS place
            FROM (SELECT customer, COUNT(*) AS n FROM orders GROUP BY customer))
        WHERE place <= 2"

    aggregate_of_top_rows(orders) "
        SELECT paid, SUM(cents) AS total, MIN(cents) AS lowest, COUNT(*) AS n
        FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY customer ORDER BY cents DESC, id) AS place FROM orders)
        WHERE place <= 2 GROUP BY paid"

    aggregate_of_join_of_last_rows(orders by ts, customers) "
        SELECT c.city, COUNT(*) AS n, MAX(o.cents) AS dearest
        FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY product ORDER BY ts DESC) AS place FROM orders) o
        JOIN customers c ON o.customer = c.id WHERE o.place = 1 GROUP BY c.city"

    full_join_of_changing_rows(orders, shipments) "
        SELECT o.product, o.n, s.carrier, s.n AS shipped
        FROM (SELECT product, COUNT(*) AS n FROM orders GROUP BY product) o
        FULL JOIN (SELECT carrier, COUNT(*) AS n FROM shipments GROUP BY carrier) s ON o.n = s.n"
}
