//! What a query is refused for, and which steps it becomes.

use crate::graph::{self, Graph};
use crate::parse;
use proc_macro2::TokenStream;
use quote::quote;

fn built(chain: TokenStream) -> (Graph, Vec<String>) {
    let body = quote! {
        krate;
        let t = source(x).event_time(|row| row.ts).watermark(delay, policy);
        let u = source(y).event_time(|row| row.ts).watermark(delay, policy);
        t.discard();
        u.discard();
        #chain
    };
    let mut errors = Vec::new();
    let graph = graph::build(&parse::body(body, &mut errors), &mut errors);
    (graph, errors.iter().map(ToString::to_string).collect())
}

#[track_caller]
fn assert_refused(chain: TokenStream, wanted: &str) {
    let (_, errors) = built(chain.clone());
    assert!(matches!(&errors[..], [only] if only.contains(wanted)), "{chain}\n{errors:#?}");
}

const TUMBLE: &str = "TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' SECOND)";

#[test]
fn an_error_quotes_its_line_and_marks_its_place() {
    let (_, errors) = built(quote!(sql("SELECT k,\n   'é', CAST(a AS DECIMAL(5, 2))\n FROM t").print()));
    assert!(
        errors[0].contains("\n| 'é', CAST(a AS DECIMAL(5, 2))\n|      ^^^^^^^^^^^^^^^^^^^^^^^"),
        "{errors:?}"
    );
}

#[test]
fn each_mistake_in_a_query_is_one_error() {
    let mistakes = [
        ("", "does not parse"),
        ("SELECT 'a FROM t", "does not parse"),
        ("SELECT a FROM t; SELECT b FROM t", "expected the end of the query"),
        ("SELECT a FROM v", "no table called `v`"),
        ("SELECT 1", "has no `FROM`"),
        ("SELECT pirce FROM (SELECT price FROM t)", "did you mean `price`?"),
        ("SELECT a FROM t JOIN u ON t.k = u.k", "write `t.a` or `u.a`"),
        ("SELECT v.* FROM t", "names no table"),
        ("SELECT `a b` FROM t", "not a name in Rust"),
        ("SELECT a, COUNT(*) FROM t GROUP BY b", "`a` is not in `GROUP BY`"),
        ("SELECT * FROM t GROUP BY b", "`*` is not in `GROUP BY`"),
        ("SELECT a FROM t GROUP BY 1", "does not take a position"),
        ("SELECT a FROM t GROUP BY ROLLUP (a)", "`ROLLUP (a)` is not supported"),
        ("SELECT a FROM t WHERE SUM(a) > 1", "`SUM(a)` cannot come here"),
        ("SELECT MAX(SUM(a)) FROM t", "`SUM(a)` cannot come here"),
        ("SELECT COUNT(DISTINCT a, b) FROM t", "takes one argument"),
        ("SELECT UPPER(DISTINCT a) FROM t", "take `DISTINCT`"),
        ("SELECT UPER(a) FROM t", "did you mean `UPPER`?"),
        ("SELECT UPPER(a, b) FROM t", "it takes 1"),
        ("SELECT SUM(a) OVER (ORDER BY ts) FROM t", "only use of `OVER`"),
        ("SELECT ROW_NUMBER() OVER (ORDER BY ts) FROM t", "needs a limit"),
        ("SELECT a FROM t WHERE a IN (SELECT a FROM u)", "a subquery can only"),
        ("SELECT a FROM t ORDER BY a", "needs a `LIMIT`"),
        ("SELECT a FROM (SELECT a FROM t ORDER BY a) LIMIT 1", "needs a `LIMIT`"),
        ("SELECT a FROM t ORDER BY 2 LIMIT 1", "not the position of a listed column"),
        ("SELECT *, a FROM t ORDER BY 2 LIMIT 1", "not the position of a listed column"),
        ("SELECT DISTINCT a FROM t ORDER BY b LIMIT 1", "no column called `b`"),
        ("SELECT a FROM t LIMIT 1 OFFSET 1", "is not supported"),
        ("SELECT a FROM t FETCH FIRST 1 ROWS ONLY", "`FETCH` is not supported"),
        ("SELECT a FROM t FOR UPDATE", "`FOR` is not supported"),
        ("SELECT /*+ STATE_TTL('t' = '1d') */ a FROM t", "remove the hint"),
        ("SELECT a FROM t EXCEPT SELECT a FROM u", "`EXCEPT` is not supported"),
        ("SELECT a FROM t UNION ALL SELECT a, b FROM u", "different columns"),
        ("SELECT t.a FROM t JOIN u USING (a)", "needs `ON`"),
        ("SELECT a FROM t TABLESAMPLE (10 PERCENT)", "is not supported"),
        ("WITH w AS (SELECT a FROM t) SELECT a FROM t", "`w` is never used"),
        ("INSERT INTO u SELECT * FROM t", "is not supported"),
        ("SELECT a ILIKE 'x' FROM t", "is not supported"),
        ("SELECT a LIKE 'x!y' ESCAPE '!' FROM t", "can only escape"),
        ("SELECT DATE_FORMAT(ts, 'yyyy QQ') FROM t", "`QQ` is not supported"),
        ("SELECT TIMESTAMP '2024-02-30 00:00:00' FROM t", "is not a time"),
        ("SELECT TIMESTAMP '2024-02-03 00:00:00+01:00' FROM t", "is not a time"),
        (
            "SELECT * FROM TUMBLE(TABLE t, DESCRIPTOR(other), INTERVAL '1' DAY)",
            "not the time that the watermark",
        ),
        ("SELECT * FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '0' DAY)", "above zero"),
        ("SELECT * FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MONTH)", "not a fixed length"),
        ("SELECT * FROM CUMULATE(TABLE t, DESCRIPTOR(ts), :a, :b)", "is not supported"),
        ("SELECT * FROM TUMBLE((SELECT MAX(ts) AS ts FROM t), DESCRIPTOR(ts), :size)", "whose rows change"),
        ("SELECT TUMBLE_END(ts, :a) FROM t GROUP BY TUMBLE(ts, :b)", "matches no window"),
    ];
    mistakes.into_iter().for_each(|(query, wanted)| assert_refused(quote!(sql(#query).print()), wanted));
}

#[test]
fn names_that_expand_without_end_are_refused() {
    let query = (0..4).fold("SELECT a FROM t".to_owned(), |inner, _| {
        format!("SELECT a + a + a + a + a + a AS a FROM ({inner})")
    });
    assert_refused(quote!(sql(#query).print()), "more than 1000 operations");
    let query = format!("SELECT a{} FROM t", " + a".repeat(3000));
    assert_refused(quote!(sql(#query).print()), "may have 400 operators");
}

#[test]
fn each_mistake_around_a_table_is_one_error() {
    let counts = quote!(sql("SELECT k, COUNT(*) AS n FROM t GROUP BY k"));
    assert_refused(quote!(#counts.for_each(f)), "`for_each` cannot take rows back");
    assert_refused(quote!(#counts.sink(database.insert("n").schema("s"))), "`insert` cannot take rows back");
    assert_refused(quote!(t.union(#counts).print()), "a stream cannot take rows back");
    assert_refused(quote!(let _unused = #counts;), "reaches no sink");
    assert_refused(quote!(let v = t.mapp(f); sql("SELECT a FROM v").print()), "no step called `mapp`");
    assert_refused(quote!(sql(query).print()), "fixed when it is compiled");
    assert_refused(quote!(sql::<Named>("SELECT a + 1 FROM t").print()), "add `AS field`");
    assert_refused(quote!(sql::<Named>("SELECT *, a FROM t").print()), "cannot list the fields of `t`");
    assert_refused(quote!(sql("SELECT a FROM t ORDER BY a").select(a).collect()), "needs a `LIMIT`");
    assert_refused(quote!(t.select(a).print()), "add `.table()`");
    assert_refused(quote!(t.table().group_by(a).print()), "no `select` yet");
    assert_refused(quote!(t.table().map(f).print()), "add `.to_stream()`");
    assert_refused(quote!(t.table().join(u).print()), "write `.join(table, condition)`");
    assert_refused(quote!(t.table().select(a[0]).print()), "is not supported");
}

#[test]
fn a_query_gets_the_steps_that_keep_least() {
    let join = "SELECT t.a FROM t JOIN u ON t.k = u.k";
    let plans = [
        ("SELECT a + 1 FROM (SELECT * FROM t WHERE b)".to_owned(), ""),
        ("SELECT DISTINCT a FROM t".to_owned(), "distinct"),
        (format!("SELECT SUM(a) FROM {TUMBLE} GROUP BY window_start, window_end"), "accumulators in"),
        (format!("SELECT SUM(a) FROM {TUMBLE} GROUP BY window_start"), "group_by"),
        (join.to_owned(), "join"),
        (format!("{join} WHERE u.ts > t.ts"), "join"),
        (format!("{join} WHERE u.ts BETWEEN t.ts AND t.ts + INTERVAL '1' DAY"), "interval_join"),
        (
            format!(
                "SELECT a.a FROM {TUMBLE} a, {TUMBLE} b WHERE a.window_start = b.window_start AND b.window_end = a.window_end"
            ),
            "join in",
        ),
        (
            "WITH c AS (SELECT k, COUNT(*) n FROM t GROUP BY k) SELECT a.k FROM c a JOIN c b ON a.n = b.n"
                .to_owned(),
            "group_by, updating_join",
        ),
    ];
    for (query, wanted) in plans {
        let (graph, errors) = built(quote!(sql(#query).print()));
        let steps: Vec<_> =
            graph.nodes.iter().filter(|node| node.keeps_state()).map(|node| node.shape()).collect();
        assert_eq!((steps.join(", "), errors), (wanted.to_owned(), Vec::new()), "{query}");
    }
}
