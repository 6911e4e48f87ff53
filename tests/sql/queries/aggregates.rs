//! `GROUP BY` without windows, and `DISTINCT`.

cases! {
    null_is_a_group(orders) "
        SELECT customer, COUNT(*) AS n, COUNT(quantity) AS known, SUM(quantity) AS items, SUM(cents) AS total,
            MIN(quantity) AS fewest, MAX(cents) AS dearest
        FROM orders GROUP BY customer"

    integer_average_truncates(orders) "
        SELECT product, AVG(cents) AS mean_cents, AVG(quantity) AS mean_quantity, AVG(weight) AS mean_weight,
            AVG(CAST(cents AS DOUBLE)) AS exact, SUM(weight) AS total_weight
        FROM orders GROUP BY product"

    extremes_of_text_time_and_doubles(orders) "
        SELECT paid, MIN(product) AS first_name, MAX(product) AS last_name, MIN(ts) AS earliest, MAX(ts) AS latest,
            MIN(weight) AS lightest, MAX(weight) AS heaviest
        FROM orders GROUP BY paid"

    group_by_two_columns(orders) "SELECT product, COUNT(*) AS n, customer FROM orders GROUP BY customer, product"

    group_by_expressions(orders) "
        SELECT MOD(id, 3) + 1 AS bucket, UPPER(product) AS name, SUM(cents * quantity) / COUNT(*) AS share,
            MAX(cents) - MIN(cents) AS spread
        FROM orders GROUP BY MOD(id, 3), UPPER(product)"

    group_by_a_double(orders) "SELECT weight, COUNT(*) AS n FROM orders GROUP BY weight"

    equal_rows_of_different_groups(orders) "SELECT COUNT(*) AS n FROM orders GROUP BY customer"

    global_aggregates(orders) "
        SELECT COUNT(*) AS n, COUNT(1) AS ones, COUNT(product) AS named, SUM(cents) AS total, AVG(cents) AS mean,
            MIN(cents) AS lowest, MAX(product) AS last_name
        FROM orders"

    global_aggregates_of_empty_table(no_orders) "SELECT COUNT(*) AS n, SUM(cents) AS total FROM no_orders"

    global_aggregates_of_nulls(orders) "
        SELECT COUNT(*) AS n, COUNT(quantity) AS known, SUM(quantity) AS total, AVG(quantity) AS mean,
            MIN(quantity) AS lowest, MAX(weight) AS highest, COUNT(DISTINCT quantity) AS kinds
        FROM orders WHERE quantity IS NULL"

    groups_of_empty_table(no_orders) "SELECT customer, COUNT(*) AS n FROM no_orders GROUP BY customer"

    distinct_aggregates(orders) "
        SELECT customer, COUNT(DISTINCT product) AS products, SUM(DISTINCT cents) AS prices,
            AVG(DISTINCT cents) AS mean_price, MAX(DISTINCT cents) AS dearest, COUNT(*) AS n
        FROM orders GROUP BY customer"

    filtered_aggregates(orders) "
        SELECT customer, COUNT(*) FILTER (WHERE paid) AS settled, SUM(cents) FILTER (WHERE NOT paid) AS owed,
            MIN(cents) FILTER (WHERE quantity > 2) AS bulk, COUNT(DISTINCT product) FILTER (WHERE cents > 300) AS dear,
            SUM(CASE WHEN paid THEN 1 ELSE 0 END) AS by_case
        FROM orders GROUP BY customer"

    having_with_other_aggregates(orders) "
        SELECT product, SUM(cents) AS total FROM orders WHERE id > 1
        GROUP BY product HAVING COUNT(*) >= 2 AND MAX(quantity) > 0 AND product <> 'jam'"

    having_without_group_by(orders) "SELECT SUM(cents) AS total FROM orders HAVING COUNT(*) > 10"

    select_distinct(orders) "SELECT DISTINCT product, paid FROM orders"

    group_by_without_aggregates(customers) "SELECT city FROM customers GROUP BY city"
}
