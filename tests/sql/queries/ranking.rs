//! Top-N and deduplication by `ROW_NUMBER`.

cases! {
    top_two_of_each_group(orders) "
        SELECT customer, id, cents, place
        FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY customer ORDER BY cents DESC, id) AS place FROM orders)
        WHERE place <= 2"

    top_of_all_without_the_number(orders) "
        SELECT id, weight
        FROM (SELECT id, weight, ROW_NUMBER() OVER (ORDER BY weight DESC, id DESC) AS place FROM orders)
        WHERE place < 5"

    earlier_row_wins_a_tie(orders) "
        SELECT id, place FROM (SELECT id, ROW_NUMBER() OVER (ORDER BY cents DESC) AS place FROM orders)
        WHERE place <= 4"

    null_sorts_lowest(orders) "
        SELECT paid, id, quantity, place
        FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY paid ORDER BY quantity, id) AS place FROM orders)
        WHERE place <= 2"

    nulls_first_and_last(orders) "
        SELECT id, place
        FROM (SELECT id, ROW_NUMBER() OVER (ORDER BY product DESC NULLS FIRST, quantity NULLS LAST, id) AS place
            FROM orders)
        WHERE place <= 6"

    second_and_third(orders) "
        SELECT product, id, place
        FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY product ORDER BY cents, id) AS place FROM orders)
        WHERE place BETWEEN 2 AND 3 AND id <> 1"

    top_of_empty_table(no_orders) "
        SELECT id FROM (SELECT id, ROW_NUMBER() OVER (ORDER BY cents) AS place FROM no_orders) WHERE place <= 3"

    first_row_of_each_key(orders by ts) "
        SELECT customer, product, id
        FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY customer, product ORDER BY ts) AS place FROM orders)
        WHERE place = 1"

    last_row_of_each_key(orders by ts) "
        SELECT customer, id, ts
        FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY customer ORDER BY ts DESC) AS place FROM orders)
        WHERE place = 1"

    top_rows_of_each_window(orders by ts) "
        SELECT window_start, id, place
        FROM (SELECT *,
                ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY cents DESC, id) AS place
            FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '10' SECOND)))
        WHERE place <= 2"

    top_group_of_each_window(orders by ts) "
        SELECT window_end, customer, total
        FROM (SELECT *,
                ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY total DESC, customer) AS place
            FROM (SELECT window_start, window_end, customer, SUM(cents) AS total
                FROM TABLE(HOP(TABLE orders, DESCRIPTOR(ts), INTERVAL '10' SECOND, INTERVAL '20' SECOND))
                GROUP BY window_start, window_end, customer))
        WHERE place = 1"

    first_row_wins_at_equal_times(orders by ts) "
        SELECT id FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY customer ORDER BY ts) AS place
            FROM orders WHERE id > 16)
        WHERE place = 1"

    order_by_with_limit(orders) "
        SELECT customer, SUM(cents) AS total FROM orders GROUP BY customer ORDER BY total DESC LIMIT 3"
}
