//! An expression whose names are resolved.
//!
//! A projection is no step of its own: a name stands for the expression that defines it. So an expression is made
//! of the *columns* of the node below it, until lowering replaces those with [`Slot`]s of a Rust value.

use super::place::Place;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use proc_macro2::{Ident, TokenStream};
use syn::Result;

/// As the name of a field: the record itself if it is a number, text or the like, and otherwise its element 0.
pub(super) const ONLY: &str = "(only)";

#[derive(Clone, PartialEq)]
pub(super) enum Expr {
    Literal(Literal),
    /// A Rust value.
    Variable(Tokens),
    Apply(Operator, Vec<Expr>, Place),
    Field(Box<Expr>, String, Place),
    /// The whole record of a stream.
    Record,
    /// An expression of one side of a join.
    Side(usize, Box<Expr>),
    /// An expression of each side of a union.
    Either(Box<[Expr; 2]>, Place),
    Key(usize),
    Aggregate(usize),
    /// `ROW_NUMBER`, or an edge of a window, by the height of the node that adds it.
    Number(usize),
    Edge(usize, Edge),
    /// The number of a row among those with the same values of these, by arrival. It is never part of an expression.
    Serial(Vec<Expr>),
    Slot(Slot),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Edge {
    Start,
    End,
    /// The last millisecond.
    Time,
}

#[derive(Clone, PartialEq)]
pub(super) enum Literal {
    Null,
    Boolean(bool),
    Integer(i128),
    Float(f64),
    Text(String),
    Time(i64),
    /// Text that spells this time. What it is compared with decides which of the two it is.
    TextOrTime(String, i64),
    Date(jiff::civil::Date),
    Millis(i64),
    Months(i64),
}

#[derive(Clone)]
pub(super) struct Tokens(pub(super) TokenStream);

impl PartialEq for Tokens {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_string() == other.0.to_string()
    }
}

#[derive(Clone, PartialEq)]
pub(super) enum Operator {
    /// Of any number of conditions.
    And,
    Or,
    If,
    Coalesce,
    Array,
    Library(Library),
    Rust(Tokens),
}

/// An impl of the library's `Function`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Library {
    pub(super) name: &'static str,
    /// The type that a cast gives.
    pub(super) target: Option<&'static str>,
    /// Whether it is NULL if any argument is.
    pub(super) is_strict: bool,
    pub(super) can_fail: bool,
    /// Whether it is NULL where it would fail.
    pub(super) is_tried: bool,
    /// Whether it gives a `String`, which needs a variable to live in.
    pub(super) allocates: bool,
}

/// A part of the Rust value that holds a row.
#[derive(Clone, PartialEq)]
pub(super) struct Slot {
    /// `row`, or in a join `left` or `right`.
    pub(super) root: &'static str,
    pub(super) path: Vec<String>,
    /// Whether it is the user's record, and not a value that a step has stored.
    pub(super) is_foreign: bool,
    /// Whether the root is an `Option`.
    pub(super) is_padded: bool,
}

impl Library {
    pub(super) const fn new(name: &'static str) -> Self {
        Self { name, target: None, is_strict: true, can_fail: false, is_tried: false, allocates: false }
    }

    pub(super) const fn fallible(self) -> Self {
        Self { can_fail: true, ..self }
    }

    pub(super) const fn allocating(self) -> Self {
        Self { allocates: true, ..self }
    }

    pub(super) const fn lenient(self) -> Self {
        Self { is_strict: false, ..self }
    }

    pub(super) fn of<const N: usize>(self, arguments: [Expr; N], place: &Place) -> Expr {
        Expr::Apply(Operator::Library(self), arguments.into(), place.clone())
    }
}

impl Literal {
    pub(super) fn number(digits: &str, place: &Place) -> Result<Self> {
        let number = match digits.contains(['.', 'e', 'E']) {
            true => digits.parse().ok().filter(|float: &f64| float.is_finite()).map(Self::Float),
            false => digits.parse().ok().map(Self::Integer),
        };
        number.ok_or_else(|| place.error(format!("`{digits}` is too large a number"), "write a smaller one"))
    }

    /// `text` as a value of the SQL type `kind`.
    pub(super) fn time(kind: &str, text: &str) -> Option<Self> {
        // jiff would skip a zone.
        let is_plain = text.get(10..)?.bytes().all(|byte| byte.is_ascii_digit() || b" T:.".contains(&byte));
        let time = text
            .parse::<DateTime>()
            .ok()
            .filter(|time| is_plain && time.subsec_nanosecond() % 1_000_000 == 0)?;
        match kind {
            "DATE" if text.len() == 10 => Some(Self::Date(time.date())),
            "TIMESTAMP" | "TIMESTAMP(3)" => {
                Some(Self::Time(Offset::UTC.to_timestamp(time).ok()?.as_millisecond()))
            }
            _ => None,
        }
    }

    /// One of the unit of time that is called `name`.
    pub(super) fn unit(name: &str, place: &Place) -> Result<Self> {
        Ok(match name.to_uppercase().trim_end_matches('S') {
            "MILLISECOND" => Self::Millis(1),
            "SECOND" => Self::Millis(1000),
            "MINUTE" => Self::Millis(60_000),
            "HOUR" => Self::Millis(3_600_000),
            "DAY" => Self::Millis(86_400_000),
            "WEEK" => Self::Millis(604_800_000),
            "MONTH" => Self::Months(1),
            "QUARTER" => Self::Months(3),
            "YEAR" => Self::Months(12),
            _ => {
                let help = "write MILLISECOND, SECOND, MINUTE, HOUR, DAY, WEEK, MONTH, QUARTER or YEAR";
                return Err(place.error(format!("`{name}` is not a unit of time"), help));
            }
        })
    }
}

impl Expr {
    pub(super) fn stored(path: impl IntoIterator<Item: ToString>) -> Self {
        let path = path.into_iter().map(|part| part.to_string()).collect();
        Self::Slot(Slot { root: "row", path, is_foreign: false, is_padded: false })
    }

    pub(super) fn side(self, side: usize) -> Self {
        Self::Side(side, Box::new(self))
    }

    /// It is read as far down as can be, so that the steps between keep the field and not the record.
    pub(super) fn field(self, name: &str, place: &Place) -> Self {
        match self {
            Self::Side(side, inner) => inner.field(name, place).side(side),
            Self::Either(sides, _) => {
                Self::Either(Box::new(sides.map(|side| side.field(name, place))), place.clone())
            }
            outer => Self::Field(Box::new(outer), name.to_owned(), place.clone()),
        }
    }

    /// A time that is `millis` later.
    pub(super) fn shifted(self, millis: i64, place: &Place) -> Self {
        match millis {
            0 => self,
            _ => Library::new("Shift").of([self, Self::Literal(Literal::Millis(millis))], place),
        }
    }

    /// The name and arguments of a library function.
    pub(super) fn as_call(&self) -> Option<(&'static str, &[Self])> {
        let Self::Apply(Operator::Library(function), arguments, _) = self else { return None };
        Some((function.name, arguments))
    }

    pub(super) fn conjuncts(self) -> Vec<Self> {
        match self {
            Self::Apply(Operator::And, parts, _) => parts.into_iter().flat_map(Self::conjuncts).collect(),
            condition => vec![condition],
        }
    }

    pub(super) fn is_column(&self) -> bool {
        match self {
            Self::Field(outer, ..) => outer.is_column(),
            expr => !matches!(expr, Self::Literal(_) | Self::Variable(_) | Self::Apply(..)),
        }
    }

    pub(super) fn is_record(&self) -> bool {
        match self {
            Self::Side(_, inner) => inner.is_record(),
            Self::Either(sides, _) => sides[0].is_record(),
            expr => *expr == Self::Record,
        }
    }

    /// Whether `wanted` holds for it or for a part of it. It does not look into the nodes below.
    pub(super) fn any(&self, wanted: &impl Fn(&Self) -> bool) -> bool {
        wanted(self)
            || match self {
                Self::Apply(_, arguments, _) => arguments.iter().any(|argument| argument.any(wanted)),
                Self::Field(outer, ..) => outer.any(wanted),
                _ => false,
            }
    }

    pub(super) fn operations(&self) -> usize {
        match self {
            Self::Apply(_, arguments, _) => 1 + arguments.iter().map(Self::operations).sum::<usize>(),
            Self::Field(outer, ..) => outer.operations(),
            _ => 0,
        }
    }

    pub(super) fn can_fail(&self) -> bool {
        self.any(&|part| match part {
            Self::Apply(Operator::Library(function), ..) => function.can_fail && !function.is_tried,
            Self::Side(_, inner) => inner.can_fail(),
            Self::Either(sides, _) => sides.iter().any(Self::can_fail),
            part => matches!(part, Self::Apply(Operator::Rust(_), ..)),
        })
    }

    /// Replaces the outermost parts for which `change` gives something.
    pub(super) fn replace(&mut self, change: &mut impl FnMut(&Self) -> Option<Self>) {
        match (change(self), &mut *self) {
            (Some(changed), _) => *self = changed,
            (None, Self::Apply(_, arguments, _)) => {
                arguments.iter_mut().for_each(|part| part.replace(change))
            }
            (None, Self::Field(outer, ..)) => outer.replace(change),
            (None, _) => {}
        }
    }

    /// Replaces each of `from` with the expression at the same index of `to`.
    pub(super) fn substitute(&mut self, from: &[Self], to: &[Self]) {
        self.replace(&mut |part| Some(to[from.iter().position(|known| known == part)?].clone()));
    }

    /// The same value, once the row has been put at `prefix` in another.
    pub(super) fn nest(&mut self, prefix: &str) {
        self.replace(&mut |part| {
            let Self::Slot(slot) = part else { return None };
            Some(Self::Slot(Slot { path: [&[prefix.to_owned()], &slot.path[..]].concat(), ..slot.clone() }))
        });
    }
}

/// The index of `item` in `list`, to which it is added if it is new.
pub(super) fn intern<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// The different columns that `exprs` read.
pub(super) fn columns<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<Expr> {
    let mut found = Vec::new();
    for expr in exprs {
        expr.clone().replace(&mut |part| {
            part.is_column().then(|| intern(&mut found, part.clone())).map(|_| Expr::Record)
        });
    }
    found
}

/// `name` as the user would have written it in Rust.
pub(super) fn identifier(name: &str, place: &Place) -> Result<Ident> {
    let parsed = syn::parse_str::<Ident>(name).or_else(|_| syn::parse_str(&format!("r#{name}")));
    let mut identifier = match parsed {
        _ if ["self", "super", "crate", "Self"].contains(&name) => Ident::new(name, place.span),
        Ok(identifier) if name.trim() == name => identifier,
        _ => {
            return Err(place
                .error(format!("`{name}` is not a name in Rust"), "write the name that Rust knows it by"));
        }
    };
    identifier.set_span(place.span);
    Ok(identifier)
}
