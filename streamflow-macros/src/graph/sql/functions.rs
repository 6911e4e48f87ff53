//! The one table of operators and scalar functions, and those that are short for others.

use super::expr::{Expr, Library, Literal, Operator};
use super::place::Place;
use std::ops::RangeInclusive;
use syn::Result;

const fn plain(name: &'static str) -> Library {
    Library::new(name)
}

const fn fallible(name: &'static str) -> Library {
    plain(name).fallible()
}

const fn text(name: &'static str) -> Library {
    plain(name).allocating()
}

const fn cast(target: &'static str) -> Library {
    Library { target: Some(target), ..fallible("ToNumber") }
}

const ANY: usize = usize::MAX;
pub(super) const IS_NULL: Library = plain("IsNull").lenient();
pub(super) const NOT: Library = plain("Not");
const EQUAL: Library = plain("Equal");

/// Its names, how many arguments it takes, and the library's function unless it is only short for others.
#[rustfmt::skip]
const FUNCTIONS: &[(&str, RangeInclusive<usize>, Option<Library>)] = &[
    ("=", 2..=2, Some(EQUAL)), ("<>", 2..=2, Some(plain("NotEqual"))),
    ("<", 2..=2, Some(plain("Less"))), ("<=", 2..=2, Some(plain("LessOrEqual"))),
    (">", 2..=2, Some(plain("Greater"))), (">=", 2..=2, Some(plain("GreaterOrEqual"))),
    ("AND OR", 2..=2, None), ("NOT", 1..=1, Some(NOT)), ("IN", 2..=ANY, None), ("BETWEEN", 3..=3, None),
    ("IS_NULL", 1..=1, Some(IS_NULL)), ("IS_NOT_NULL", 1..=1, None),
    ("IS_TRUE", 1..=1, Some(plain("IsTrue").lenient())), ("IS_FALSE", 1..=1, Some(plain("IsFalse").lenient())),
    ("IS_DISTINCT_FROM", 2..=2, Some(plain("IsDistinct").lenient())),
    ("IF", 3..=3, None), ("COALESCE", 1..=ANY, None), ("IFNULL NULLIF", 2..=2, None),
    ("GREATEST", 1..=ANY, Some(plain("Greatest"))), ("LEAST", 1..=ANY, Some(plain("Least"))),

    ("+", 2..=2, Some(fallible("Plus"))), ("-", 2..=2, Some(fallible("Minus"))),
    ("*", 2..=2, Some(fallible("Times"))), ("/", 2..=2, Some(fallible("Divide"))),
    ("% MOD", 2..=2, Some(fallible("Modulo"))),
    ("-x", 1..=1, Some(fallible("Negate"))), ("+x", 1..=1, Some(plain("Positive"))),
    ("ABS", 1..=1, Some(fallible("Abs"))), ("SIGN", 1..=1, Some(plain("Sign"))),
    ("FLOOR", 1..=1, Some(plain("Floor"))), ("CEIL CEILING", 1..=1, Some(plain("Ceil"))),
    ("ROUND", 1..=2, Some(fallible("Round"))), ("TRUNCATE", 1..=2, Some(fallible("Truncate"))),
    ("POWER", 2..=2, Some(plain("Power"))), ("SQRT", 1..=1, Some(plain("Sqrt"))), ("EXP", 1..=1, Some(plain("Exp"))),
    ("LN", 1..=1, Some(plain("Log"))), ("LOG", 1..=2, Some(plain("Log"))),
    ("LOG10", 1..=1, Some(plain("Log10"))), ("LOG2", 1..=1, Some(plain("Log2"))),
    ("SIN", 1..=1, Some(plain("Sin"))), ("COS", 1..=1, Some(plain("Cos"))), ("TAN", 1..=1, Some(plain("Tan"))),
    ("ASIN", 1..=1, Some(plain("Asin"))), ("ACOS", 1..=1, Some(plain("Acos"))), ("ATAN", 1..=1, Some(plain("Atan"))),
    ("ATAN2", 2..=2, Some(plain("Atan2"))), ("PI E", 0..=0, None),
    ("DEGREES", 1..=1, Some(plain("Degrees"))), ("RADIANS", 1..=1, Some(plain("Radians"))),

    ("|| CONCAT", 1..=ANY, Some(text("Concat"))), ("CONCAT_WS", 2..=ANY, Some(text("ConcatWs"))),
    ("UPPER", 1..=1, Some(text("Upper"))), ("LOWER", 1..=1, Some(text("Lower"))),
    ("INITCAP", 1..=1, Some(text("InitCap"))), ("REVERSE", 1..=1, Some(text("Reverse"))),
    ("CHAR_LENGTH CHARACTER_LENGTH", 1..=1, Some(plain("CharLength"))),
    ("SUBSTRING SUBSTR", 2..=3, Some(plain("Substring"))),
    ("LEFT", 2..=2, Some(plain("Left"))), ("RIGHT", 2..=2, Some(plain("Right"))),
    ("TRIM BTRIM", 1..=2, Some(plain("Trim"))),
    ("LTRIM", 1..=2, Some(plain("TrimStart"))), ("RTRIM", 1..=2, Some(plain("TrimEnd"))),
    ("LPAD", 3..=3, Some(text("PadStart").fallible())), ("RPAD", 3..=3, Some(text("PadEnd").fallible())),
    ("REPLACE", 3..=3, Some(text("Replace"))), ("REPEAT", 2..=2, Some(text("Repeat").fallible())),
    ("LOCATE", 2..=3, Some(plain("Locate"))), ("POSITION INSTR", 2..=2, Some(plain("Locate"))),
    ("SPLIT_INDEX", 3..=3, Some(plain("SplitIndex"))), ("LIKE", 2..=3, Some(plain("Like"))),
    ("STARTSWITH", 2..=2, Some(plain("StartsWith"))), ("ENDSWITH", 2..=2, Some(plain("EndsWith"))),

    ("YEAR", 1..=1, Some(fallible("Year"))), ("QUARTER", 1..=1, Some(fallible("Quarter"))),
    ("MONTH", 1..=1, Some(fallible("Month"))), ("WEEK", 1..=1, Some(fallible("Week"))),
    ("DAYOFMONTH", 1..=1, Some(fallible("Day"))), ("DAYOFYEAR", 1..=1, Some(fallible("DayOfYear"))),
    ("DAYOFWEEK", 1..=1, Some(fallible("DayOfWeek"))), ("HOUR", 1..=1, Some(plain("Hour"))),
    ("MINUTE", 1..=1, Some(plain("Minute"))), ("SECOND", 1..=1, Some(plain("Second"))),
    ("(millisecond)", 1..=1, Some(plain("Millisecond"))), ("(epoch)", 1..=1, Some(plain("Epoch"))),
    ("(floor)", 2..=2, Some(fallible("FloorTime"))), ("(ceil)", 2..=2, Some(fallible("CeilTime"))),
    ("TIMESTAMPADD", 3..=3, None), ("TIMESTAMPDIFF", 3..=3, Some(fallible("Between"))),
    ("DATE_FORMAT", 2..=2, Some(text("FormatTime").fallible())), ("TO_TIMESTAMP", 1..=2, Some(plain("ParseTime"))),
    ("TO_TIMESTAMP_LTZ", 1..=2, Some(fallible("FromEpoch"))), ("TO_DATE UNIX_TIMESTAMP FROM_UNIXTIME", 1..=2, None),
    ("PROCTIME", 0..=0, None), (GROUP_WINDOWS, 0..=ANY, None),

    ("(i8)", 1..=1, Some(cast("i8"))), ("(i16)", 1..=1, Some(cast("i16"))), ("(i32)", 1..=1, Some(cast("i32"))),
    ("(i64)", 1..=1, Some(cast("i64"))), ("(f32)", 1..=1, Some(cast("f32"))), ("(f64)", 1..=1, Some(cast("f64"))),
    ("(u8)", 1..=1, Some(cast("u8"))), ("(u16)", 1..=1, Some(cast("u16"))), ("(u32)", 1..=1, Some(cast("u32"))),
    ("(u64)", 1..=1, Some(cast("u64"))), ("(usize)", 1..=1, Some(cast("usize"))),
    ("(String)", 1..=1, Some(text("ToText").fallible())), ("(bool)", 1..=1, Some(fallible("ToBoolean"))),
    ("(Timestamp)", 1..=1, Some(fallible("ToTime"))), ("(Date)", 1..=1, Some(fallible("ToDate"))),
    ("(try)", 1..=1, None),
];

const GROUP_WINDOWS: &str = "TUMBLE TUMBLE_START TUMBLE_END TUMBLE_ROWTIME HOP HOP_START HOP_END HOP_ROWTIME \
                             SESSION SESSION_START SESSION_END SESSION_ROWTIME";

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().flat_map(|(names, ..)| names.split(' '))
}

/// `value` where SQL wants a condition.
pub(super) fn condition(value: Expr, place: &Place) -> Expr {
    const CONDITIONS: &str = "Equal NotEqual Less LessOrEqual Greater GreaterOrEqual In Not Truth IsNull IsTrue \
                              IsFalse IsDistinct Like StartsWith EndsWith Contains";
    let is_known = matches!(value, Expr::Apply(Operator::And | Operator::Or, ..))
        || value.as_call().is_some_and(|(name, _)| CONDITIONS.split(' ').any(|known| known == name));
    if is_known { value } else { plain("Truth").of([value], place) }
}

/// `name` is one of [`names`].
pub(super) fn call(name: &str, mut arguments: Vec<Expr>, place: &Place) -> Result<Expr> {
    let (_, arity, function) = FUNCTIONS
        .iter()
        .find(|(names, ..)| names.split(' ').any(|known| known == name))
        .ok_or_else(|| place.unsupported("docs/sql.md lists the functions and types"))?;
    if !arity.contains(&arguments.len()) {
        let wanted = match (*arity.start(), *arity.end()) {
            (least, ANY) => format!("at least {least}"),
            (least, most) if least == most => least.to_string(),
            (least, most) => format!("{least} or {most}"),
        };
        return Err(
            place.error(format!("`{name}` has the wrong number of arguments"), format!("it takes {wanted}"))
        );
    }
    let Some(function) = *function else { return shorthand(name, arguments, place) };
    let literal = Expr::Literal;
    let apply = |arguments: Vec<Expr>| Expr::Apply(Operator::Library(function), arguments, place.clone());
    let (mut guards, mirrored) = (Vec::new(), mirrored(name));
    match (name, &mut arguments[..]) {
        // The library takes a NULL, and text that may be a time, only on the right.
        (_, [a, b])
            if let Some(mirrored) = mirrored
                && *b != literal(Literal::Null)
                && (*a == literal(Literal::Null) || as_time(a).is_some() && as_time(b).is_none()) =>
        {
            return call(mirrored, vec![b.clone(), a.clone()], place);
        }
        (_, [_, b])
            if mirrored.is_some()
                && let Some(time) = as_time(b) =>
        {
            *b = time
        }
        ("-x", [Expr::Literal(Literal::Integer(number))]) => return Ok(literal(Literal::Integer(-*number))),
        ("-x", [Expr::Literal(Literal::Float(number))]) => return Ok(literal(Literal::Float(-*number))),
        ("-x", [Expr::Literal(Literal::Millis(count))]) => return Ok(literal(Literal::Millis(-*count))),
        ("||" | "CONCAT", [_]) => arguments.push(literal(Literal::Text(String::new()))),
        ("GREATEST" | "LEAST" | "||" | "CONCAT", _) => {
            return Ok(arguments.into_iter().reduce(|a, b| apply(vec![a, b])).expect("there is an argument"));
        }
        ("CONCAT_WS", _) => {
            let parts = arguments.drain(1..).filter(|part| *part != literal(Literal::Null));
            let parts = parts.map(|part| plain("MaybeText").lenient().of([part], place)).collect();
            arguments.push(Expr::Apply(Operator::Array, parts, place.clone()));
        }
        ("TRIM" | "BTRIM" | "LTRIM" | "RTRIM", [_]) => arguments.push(literal(Literal::Text(" ".to_owned()))),
        ("INSTR", _) => arguments.swap(0, 1),
        ("SUBSTRING" | "SUBSTR", [_, _, length]) => guards.extend(is_not_negative(length, place)),
        ("LPAD" | "RPAD", [_, length, filler]) => {
            guards.extend(is_not_negative(length, place));
            if !matches!(filler, Expr::Literal(Literal::Text(text)) if !text.is_empty()) {
                guards.push(call("<>", vec![filler.clone(), literal(Literal::Text(String::new()))], place)?);
            }
        }
        ("LIKE", [text, Expr::Literal(Literal::Text(pattern))])
            if let Some((name, part)) = simple_pattern(pattern) =>
        {
            return Ok(plain(name).of([text.clone(), literal(Literal::Text(part.to_owned()))], place));
        }
        ("LIKE", [_, pattern, escape]) => check_escapes(pattern, escape, place)?,
        ("DATE_FORMAT" | "TO_TIMESTAMP", [_, format]) => {
            let Expr::Literal(Literal::Text(format)) = format else {
                return Err(
                    place.error("the format of a time is fixed", "write it in quotes, as in 'yyyy-MM-dd'")
                );
            };
            *format = strftime(format, place)?;
        }
        ("TO_TIMESTAMP_LTZ", [_]) => arguments.push(literal(Literal::Integer(1))),
        ("TO_TIMESTAMP_LTZ", [_, Expr::Literal(Literal::Integer(digits @ (0 | 3)))]) => {
            *digits = if *digits == 0 { 1000 } else { 1 }
        }
        ("TO_TIMESTAMP_LTZ", _) => {
            return Err(place.unsupported("write 0 for seconds, or 3 for milliseconds"));
        }
        _ => {}
    }
    let unless_null =
        |value, guard| Expr::Apply(Operator::If, vec![guard, value, literal(Literal::Null)], place.clone());
    Ok(guards.into_iter().fold(apply(arguments), unless_null))
}

/// A function that has no impl of its own.
fn shorthand(name: &str, mut arguments: Vec<Expr>, place: &Place) -> Result<Expr> {
    let apply = |operator, arguments| Expr::Apply(operator, arguments, place.clone());
    let of =
        |name, arguments: &[&Expr]| call(name, arguments.iter().map(|&part| part.clone()).collect(), place);
    Ok(match (name, &arguments[..]) {
        ("AND" | "OR", _) => {
            let operator = if name == "AND" { Operator::And } else { Operator::Or };
            apply(operator, arguments.into_iter().map(|part| condition(part, place)).collect())
        }
        ("BETWEEN", [value, low, high]) => {
            of("AND", &[&of(">=", &[value, low])?, &of("<=", &[value, high])?])?
        }
        ("IN", [value, list @ ..]) if is_of_one_type(list) => {
            plain("In").of([value.clone(), apply(Operator::Array, list.to_vec())], place)
        }
        ("IN", [value, list @ ..]) => {
            apply(Operator::Or, list.iter().map(|item| of("=", &[value, item])).collect::<Result<_>>()?)
        }
        ("IS_NOT_NULL", [value]) => NOT.of([of("IS_NULL", &[value])?], place),
        ("IF", [test, ..]) => {
            arguments[0] = condition(test.clone(), place);
            apply(Operator::If, arguments)
        }
        ("COALESCE" | "IFNULL", _) => {
            let last_first = arguments.into_iter().rev();
            last_first
                .reduce(|rest, first| apply(Operator::Coalesce, vec![first, rest]))
                .expect("there is one")
        }
        ("NULLIF", [a, b]) => of("IF", &[&of("=", &[a, b])?, &Expr::Literal(Literal::Null), a])?,
        ("PI", _) => Expr::Literal(Literal::Float(std::f64::consts::PI)),
        ("E", _) => Expr::Literal(Literal::Float(std::f64::consts::E)),
        ("TIMESTAMPADD", [unit, count, time]) => of("+", &[time, &of("*", &[unit, count])?])?,
        ("TO_DATE", _) => of("(Date)", &[&call("TO_TIMESTAMP", arguments, place)?])?,
        ("UNIX_TIMESTAMP", _) => of("(epoch)", &[&call("TO_TIMESTAMP", arguments, place)?])?,
        ("FROM_UNIXTIME", [seconds, format @ ..]) => {
            let time = of("TO_TIMESTAMP_LTZ", &[seconds, &Expr::Literal(Literal::Integer(0))])?;
            let usual = Expr::Literal(Literal::Text("yyyy-MM-dd HH:mm:ss".to_owned()));
            of("DATE_FORMAT", &[&time, format.first().unwrap_or(&usual)])?
        }
        ("(try)", [Expr::Apply(Operator::Library(cast), value, _)]) => {
            apply(Operator::Library(Library { is_tried: true, ..*cast }), value.clone())
        }
        ("PROCTIME", _) => {
            return Err(place.unsupported("it can only be the whole `ORDER BY` of a `ROW_NUMBER`"));
        }
        _ => {
            let help =
                "write `FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(time), size))`, and select `window_start`";
            return Err(place.error(format!("`{}` matches no window in `GROUP BY`", place.quote), help));
        }
    })
}

/// The comparison that gives the same with its two sides swapped.
fn mirrored(name: &str) -> Option<&str> {
    match name {
        "<" => Some(">"),
        "<=" => Some(">="),
        ">" => Some("<"),
        ">=" => Some("<="),
        "=" | "<>" | "IS_DISTINCT_FROM" => Some(name),
        _ => None,
    }
}

/// A text literal that can be compared with a time too.
fn as_time(expr: &Expr) -> Option<Expr> {
    let Expr::Literal(Literal::Text(text)) = expr else { return None };
    let Literal::Time(millis) = Literal::time("TIMESTAMP", text)? else { return None };
    Some(Expr::Literal(Literal::TextOrTime(text.clone(), millis)))
}

fn is_of_one_type(list: &[Expr]) -> bool {
    let are_all = |wanted: fn(&Literal) -> bool| {
        list.iter().all(|item| matches!(item, Expr::Literal(item) if wanted(item)))
    };
    are_all(|item| matches!(item, Literal::Text(_))) && list.iter().any(|item| as_time(item).is_none())
        || are_all(|item| matches!(item, Literal::Float(_)))
        || are_all(|item| matches!(item, Literal::Integer(number) if i64::try_from(*number).is_ok()))
}

/// The test, unless it is sure to pass.
fn is_not_negative(length: &Expr, place: &Place) -> Option<Expr> {
    let test = plain("GreaterOrEqual").of([length.clone(), Expr::Literal(Literal::Integer(0))], place);
    (!matches!(length, Expr::Literal(Literal::Integer(0..)))).then_some(test)
}

/// The function that does what a `LIKE` pattern with wildcards only at its ends does.
fn simple_pattern(pattern: &str) -> Option<(&'static str, &str)> {
    let name = match (pattern.starts_with('%'), pattern.ends_with('%')) {
        (true, true) => "Contains",
        (true, false) => "EndsWith",
        (false, true) => "StartsWith",
        (false, false) => return None,
    };
    Some((name, pattern.trim_matches('%'))).filter(|(_, part)| !part.contains(['%', '_']))
}

fn check_escapes(pattern: &Expr, escape: &Expr, place: &Place) -> Result<()> {
    let escape =
        if let Expr::Literal(Literal::Text(text)) = escape { text.parse::<char>().ok() } else { None };
    let escape = escape.ok_or_else(|| place.error("`ESCAPE` takes one character", "write `ESCAPE '!'`"))?;
    let Expr::Literal(Literal::Text(pattern)) = pattern else { return Ok(()) };
    let mut letters = pattern.chars();
    while letters.any(|letter| letter == escape) {
        if !letters.next().is_some_and(|next| ['%', '_', escape].contains(&next)) {
            let problem = format!("`{escape}` can only escape `%`, `_` or itself");
            return Err(place.error(problem, format!("write `{escape}{escape}` for the character")));
        }
    }
    Ok(())
}

#[rustfmt::skip]
const PATTERNS: &[(&str, &str)] = &[
    ("yyyy", "%Y"), ("yy", "%y"), ("MMMM", "%B"), ("MMM", "%b"), ("MM", "%m"), ("M", "%-m"), ("dd", "%d"), ("d", "%-d"),
    ("DDD", "%j"), ("EEEE", "%A"), ("EEE", "%a"), ("E", "%a"), ("HH", "%H"), ("H", "%-H"), ("hh", "%I"), ("h", "%-I"),
    ("a", "%p"), ("mm", "%M"), ("m", "%-M"), ("ss", "%S"), ("s", "%-S"), ("SSS", "%3f"),
];

/// Java's format of a time, for strftime.
fn strftime(java: &str, place: &Place) -> Result<String> {
    let (mut format, mut is_quoted) = (String::new(), false);
    for run in java.chars().collect::<Vec<_>>().chunk_by(char::eq) {
        let letters: String = run.iter().collect();
        if run[0] == '\'' {
            format += &letters[..run.len() / 2];
            is_quoted ^= run.len() % 2 == 1;
        } else if is_quoted || !run[0].is_ascii_alphabetic() {
            format += &letters.replace('%', "%%");
        } else if let Some((_, directive)) = PATTERNS.iter().find(|(pattern, _)| *pattern == letters) {
            format += directive;
        } else {
            let known: Vec<_> = PATTERNS.iter().map(|(pattern, _)| *pattern).collect();
            let problem = format!("`{letters}` is not supported in the format of a time");
            return Err(place.error(problem, format!("the patterns are {}", known.join(" "))));
        }
    }
    Ok(format)
}
