//! The functions of text, numbers and time.

cases! {
    like_wildcards(texts) "
        SELECT id, s LIKE 'a%' AS starts, s LIKE '%c' AS ends, s LIKE '%o%' AS holds, s LIKE 'a_c' AS any_one,
            s LIKE 'a.c' AS full_stop, s LIKE '%' AS anything, s LIKE '' AS blank, s NOT LIKE '%l%l%' AS few,
            s LIKE 'HELLO%' AS by_case, s LIKE '_本%ト' AS wide, s LIKE 'a_b_c' AS emoji
        FROM texts"

    like_escapes(texts) "
        SELECT id, s LIKE '%!%' ESCAPE '!' AS percent_sign, s LIKE 'a!_c' ESCAPE '!' AS underscore,
            s LIKE '_#__' ESCAPE '#' AS between_wildcards, s LIKE 'aa_c' ESCAPE 'a' AS letter
        FROM texts"

    like_with_backslash(texts) r"
        SELECT id, s LIKE 'a\_c' AS no_escape, s LIKE 'a\_' AS before_wildcard, s LIKE 'a\_c' ESCAPE '\' AS escaped,
            s = 'a\c' AS in_literal
        FROM texts"

    like_pattern_from_column(texts) "SELECT id, s LIKE part AS whole, s LIKE '%' || part || '%' AS held FROM texts"

    letter_case_and_length(texts) "
        SELECT id, UPPER(s) AS raised, LOWER(s) AS lowered, CHAR_LENGTH(s) AS letters,
            CHARACTER_LENGTH(part) AS part_letters
        FROM texts"

    concatenation(texts) "
        SELECT id, s || '-' || part AS piped, CONCAT(s, part, '!') AS joined, CONCAT_WS('/', s, part, 'z') AS parted
        FROM texts"

    substring_bounds(texts) "
        SELECT id, SUBSTRING(s, 2, 3) AS middle, SUBSTRING(s FROM 2) AS tail, SUBSTRING(s FROM 1 FOR 100) AS whole,
            SUBSTRING(s, 0, 2) AS from_zero, SUBSTRING(s, -2) AS from_end, SUBSTRING(s, 2, 0) AS nothing,
            SUBSTRING(s, n, 2) AS from_n, SUBSTRING(s, 2, n) AS for_n, SUBSTR(s, 3, 2) AS short_name
        FROM texts"

    trimming(texts) "
        SELECT id, TRIM(s) AS both_ends, LTRIM(s) AS left_end, RTRIM(s) AS right_end,
            TRIM(LEADING 'a' FROM s) AS no_first_a, TRIM(TRAILING 'a' FROM s) AS no_last_a,
            TRIM(BOTH 'ac' FROM s) AS no_a_or_c
        FROM texts"

    search_and_replace(texts) "
        SELECT id, POSITION(part IN s) AS found_at, POSITION('c' IN s) AS c_at, REPLACE(s, part, '<>') AS replaced,
            REPLACE(s, 'l', '') AS removed
        FROM texts"

    // Flink pads by UTF-16 units, so the emoji are left out.
    ends_and_padding(texts) "
        SELECT id, LEFT(s, n) AS head, RIGHT(s, n) AS tail, LPAD(s, 6, '*-') AS padded_left,
            RPAD(s, 6, '*-') AS padded_right
        FROM texts WHERE id <> 7"

    split_index(texts) "
        SELECT id, SPLIT_INDEX(s, ' ', 0) AS first_word, SPLIT_INDEX(s, ' ', 1) AS second_word,
            SPLIT_INDEX(s, 'l', n) AS nth
        FROM texts"

    rounding(numbers) "
        SELECT id, ROUND(x) AS whole, ROUND(x, 2) AS two_places, ROUND(x, -1) AS tens, ROUND(a, -1) AS int_tens,
            ROUND(big, -2) AS hundreds, ROUND(a, 1) AS unchanged, FLOOR(x) AS down, CEIL(x) AS up,
            FLOOR(a) AS int_down, ABS(a) AS size_of_a, ABS(x) AS size_of_x, SIGN(a) AS sign_of_a, SIGN(x) AS sign_of_x
        FROM numbers"

    powers_and_logarithms(numbers) "
        SELECT id, POWER(a, 2) AS squared, POWER(2, b) AS of_two, SQRT(ABS(x)) AS root, EXP(b) AS grown,
            LN(ABS(a) + 1) AS natural_log, LOG10(ABS(big) + 1) AS digits
        FROM numbers"

    // Flink is wrong before 1970, where it gives negative hours.
    parts_of_a_time(moments) "
        SELECT id, EXTRACT(YEAR FROM ts) AS y, EXTRACT(QUARTER FROM ts) AS q, EXTRACT(MONTH FROM ts) AS mo,
            EXTRACT(DAY FROM ts) AS d, EXTRACT(HOUR FROM ts) AS h, EXTRACT(MINUTE FROM ts) AS mi,
            EXTRACT(SECOND FROM ts) AS s, EXTRACT(DOW FROM ts) AS week_day, EXTRACT(DOY FROM ts) AS year_day,
            EXTRACT(WEEK FROM ts) AS iso_week, YEAR(other) AS other_y, MONTH(other) AS other_mo,
            DAYOFMONTH(other) AS other_d, HOUR(ts) AS short_h, MINUTE(ts) AS short_mi, SECOND(ts) AS short_s
        FROM moments WHERE id NOT IN (2, 6)"

    time_arithmetic(moments) "
        SELECT id, ts + INTERVAL '1' SECOND AS later, ts - INTERVAL '90' MINUTE AS earlier,
            other + INTERVAL '2' DAY AS days_later, ts < other AS is_before, ts = other AS is_same,
            ts >= TIMESTAMP '2021-01-03 06:07:08.090' AS recent,
            other BETWEEN ts AND ts + INTERVAL '11' HOUR AS soon
        FROM moments"

    // The last row is further apart than an `INT` of seconds.
    time_differences(moments) "
        SELECT id, TIMESTAMPDIFF(SECOND, ts, other) AS in_seconds, TIMESTAMPDIFF(HOUR, ts, other) AS in_hours,
            TIMESTAMPDIFF(DAY, ts, other) AS in_days, TIMESTAMPADD(MINUTE, id, ts) AS moved
        FROM moments WHERE id <> 6"

    time_rounding(moments) "
        SELECT id, FLOOR(ts TO MINUTE) AS to_minute, FLOOR(ts TO HOUR) AS to_hour, FLOOR(ts TO DAY) AS to_day,
            CEIL(ts TO HOUR) AS next_hour
        FROM moments"

    time_as_text(moments) "
        SELECT id, DATE_FORMAT(ts, 'yyyy-MM-dd') AS on_day, DATE_FORMAT(other, 'HH:mm:ss.SSS') AS at_time,
            CAST(ts AS STRING) AS in_full, CAST('2024-02-29 01:02:03.004' AS TIMESTAMP(3)) AS parsed
        FROM moments"

    more_text_functions(texts) "
        SELECT id, INITCAP(s) AS titled, BTRIM(s, 'a ') AS trimmed, LOCATE(part, s) AS found_at,
            LOCATE('l', s, 5) AS found_later, INSTR(s, part) AS found_too, REPEAT(part, MOD(n, 3)) AS repeated,
            REVERSE(s) AS reversed, STARTSWITH(s, part) AS begins, ENDSWITH(s, part) AS finishes
        FROM texts WHERE id NOT IN (5, 7)"

    more_maths(numbers) "
        SELECT id, TRUNCATE(x, 1) AS cut, TRUNCATE(big, -1) AS tens, LOG2(id) AS bits, LOG(3, id) AS base_three,
            SIN(id) AS sine, COS(id) AS cosine, ATAN2(a, b) AS angle, DEGREES(x) AS in_degrees,
            RADIANS(a) / PI() AS half_turns
        FROM numbers"

    dates_and_epochs(moments) "
        SELECT id, CAST(ts AS DATE) AS on_day, CAST(ts AS DATE) > DATE '2021-01-03' AS recent,
            EXTRACT(MILLISECOND FROM ts) AS ms, EXTRACT(EPOCH FROM ts) AS since_1970, DAYOFWEEK(ts) AS week_day,
            FLOOR(ts TO WEEK) AS to_week, FLOOR(ts TO MONTH) AS to_month, CEIL(ts TO DAY) AS next_day,
            TIMESTAMPADD(MONTH, 1, ts) AS next_month, TO_TIMESTAMP(DATE_FORMAT(ts, 'yyyy-MM-dd HH:mm:ss')) AS parsed
        FROM moments WHERE id <> 6"
}
