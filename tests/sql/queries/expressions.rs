//! Projections, filters, operators and NULL.

cases! {
    every_column(orders) "SELECT * FROM orders"

    aliases_and_quoted_names(customers) "
        SELECT c.id AS `key`, `name`, c.`city` town, 'it''s' AS quoted, 42 AS answer, TRUE AS yes -- a comment
        FROM customers AS c /* another */ WHERE c.id <> 2"

    filter_of_empty_table(no_orders) "SELECT id, cents + 1 AS more FROM no_orders WHERE cents > 0"

    filter_drops_unknown(orders) "SELECT id FROM orders WHERE NOT (quantity > 2 OR paid) OR product = 'jam'"

    three_valued_logic(truths) "
        SELECT p, q, p AND q AS p_and_q, p OR q AS p_or_q, NOT p AS not_p, p = q AS same, p <> q AS differ,
            NOT p AND q OR p AS precedence, p IS NULL AS missing, p IS NOT NULL AS present
        FROM truths"

    truth_tests(truths) "
        SELECT p, q, p IS TRUE AS is_true, p IS NOT TRUE AS not_true, p IS FALSE AS is_false,
            p IS NOT FALSE AS not_false, p IS UNKNOWN AS is_unknown,
            p IS DISTINCT FROM q AS differ, p IS NOT DISTINCT FROM q AS same
        FROM truths"

    comparisons_across_types(numbers) "
        SELECT id, a = b AS eq, a <> b AS ne, a < b AS lt, a <= b AS le, a > b AS gt, a >= b AS ge,
            a < big AS with_bigint, a > x AS with_double, x = 16 AS with_literal, a > 0.5 AS with_fraction
        FROM numbers"

    text_comparisons(texts) "
        SELECT id, s = part AS eq, s < part AS lt, s >= 'a' AS from_a, s > 'Z' AS after_z,
            s BETWEEN 'a' AND 'abc' AS inside, s = '' AS blank
        FROM texts"

    arithmetic(numbers) "
        SELECT id, a + b AS added, a - b AS taken, a * b AS times, -a AS negated, a + big AS widened,
            a * x AS mixed, a + b * 2 - 1 AS precedence, (a + b) * 2 AS grouped, a - b - 1 AS from_left,
            big + 3000000000 AS long_literal
        FROM numbers"

    integer_division_truncates(numbers) "
        SELECT id, a / b AS quotient, a % b AS remainder, MOD(a, b) AS modulus, big / b AS long_quotient,
            MOD(big, 7) AS long_modulus, x / b AS fraction, CAST(a AS DOUBLE) / b AS exact, a / 2 * 2 AS even
        FROM numbers WHERE b <> 0 OR b IS NULL"

    guards_prevent_division_by_zero(numbers) "
        SELECT id, CASE WHEN b = 0 THEN -1 ELSE a / b END AS by_case, a / NULLIF(b, 0) AS by_nullif,
            b <> 0 AND a / b > 0 AS by_and, b = 0 OR a / b > 0 AS by_or
        FROM numbers"

    decimal_literals(numbers) "
        SELECT id, a * 0.5 AS half, a / 4.0 AS quarter, a + 0.25 AS more, x * 1.5 AS scaled, a * 1e2 AS hundreds
        FROM numbers"

    case_expressions(numbers) "
        SELECT id,
            CASE WHEN a > 0 THEN 'positive' WHEN a < 0 THEN 'negative' ELSE 'neither' END AS searched,
            CASE WHEN a > 0 THEN a END AS no_else,
            CASE b WHEN 2 THEN 'two' WHEN -2 THEN 'minus two' ELSE 'other' END AS by_value,
            CASE WHEN a > 5 THEN 1 WHEN a > 0 THEN 2 ELSE NULL END AS first_wins,
            CASE WHEN a > b THEN a ELSE big END AS widened,
            CASE WHEN a IS NULL THEN x ELSE CASE WHEN b > 0 THEN b ELSE 0 END END AS nested
        FROM numbers"

    coalesce_and_nullif(orders) "
        SELECT id, COALESCE(product, 'none') AS product, COALESCE(quantity, customer, -1) AS first_known,
            COALESCE(quantity, customer) AS maybe, COALESCE(weight, 0) AS weight,
            NULLIF(product, 'tea') AS not_tea, NULLIF(quantity, 2) AS not_two, NULLIF(id, customer) AS own
        FROM orders"

    if_and_extremes(numbers) "
        SELECT id, IF(a > b, a, b) AS chosen, IFNULL(a, 0) AS filled, GREATEST(a, b, 1) AS highest,
            LEAST(a, b) AS lowest
        FROM numbers"

    in_lists(orders) "
        SELECT id, quantity IN (1, 2, -4) AS listed, quantity NOT IN (1, 2) AS unlisted,
            product IN ('tea', '抹茶') AS brewed, id IN (customer, quantity) AS in_columns,
            id NOT IN (customer, quantity) AS not_in_columns
        FROM orders"

    in_list_with_null(numbers) "
        SELECT id, a IN (7, NULL) AS listed, a NOT IN (7, NULL) AS unlisted FROM numbers"

    not_in_with_null_keeps_nothing(numbers) "SELECT id FROM numbers WHERE a NOT IN (7, 0, NULL)"

    between_bounds(numbers) "
        SELECT id, a BETWEEN -7 AND 4 AS inside, a NOT BETWEEN 0 AND 7 AS outside, a BETWEEN 7 AND 0 AS reversed,
            a BETWEEN b AND 5 AS null_bound, a NOT BETWEEN b AND 3 AS not_null_bound, x BETWEEN 0 AND 2.5 AS doubles
        FROM numbers"

    casts_between_numbers(numbers) "
        SELECT id, CAST(x AS INT) AS truncated, CAST(x AS BIGINT) AS long_truncated, CAST(a AS BIGINT) AS widened,
            CAST(a AS DOUBLE) AS floating, CAST(big AS DOUBLE) AS nearest, CAST(big / 10000000 AS INT) AS narrowed,
            CAST(NULL AS INT) AS nothing
        FROM numbers"

    casts_to_and_from_text(numbers) "
        SELECT id, CAST(a AS STRING) AS digits, CAST(big AS VARCHAR) AS long_digits,
            CAST(CAST(a AS STRING) AS BIGINT) AS back, CAST(' 12 ' AS INT) + id AS spaced,
            CAST('-1.5e1' AS DOUBLE) AS parsed
        FROM numbers"

    casts_of_doubles_to_text(numbers) "
        SELECT id, CAST(x AS STRING) AS plain, CAST(CAST(big AS DOUBLE) AS STRING) AS huge FROM numbers"

    casts_of_booleans(numbers) "
        SELECT id, CAST(a > 0 AS INT) AS digit, CAST(a > 0 AS STRING) AS word, CAST(a AS BOOLEAN) AS nonzero,
            CAST('true' AS BOOLEAN) AS parsed
        FROM numbers"

    try_cast_gives_null(texts) "
        SELECT id, TRY_CAST(s AS INT) AS whole, TRY_CAST(SUBSTRING(s, 1, 3) AS INT) AS start_of FROM texts"
}
