//! Sorts the conditions of a join into keys, bounds in time and the rest, and chooses its operator.

use super::expr::{Edge, Expr, Literal, columns};
use super::place::Place;
use super::relation::{Relation, Timing, Windows};

pub(super) struct Join {
    pub(super) sides: [Relation; 2],
    /// For each side, whether a row with no partner is in the result. The right never keeps them alone.
    pub(super) keeps: [bool; 2],
    conditions: Vec<Expr>,
    pub(super) keys: Vec<Key>,
    /// What the keys and the strategy do not see to.
    pub(super) residue: Vec<Expr>,
    pub(super) strategy: Strategy,
}

#[derive(Clone)]
pub(super) struct Key {
    pub(super) sides: [Expr; 2],
    /// From `IS NOT DISTINCT FROM`.
    pub(super) matches_null: bool,
    pub(super) place: Place,
}

pub(super) enum Strategy {
    Regular,
    /// Both have one lag, and tumble alike or not at all.
    InWindows([Windows; 2]),
    /// `left + lower <= right <= left + upper`, of each side's time and its lag.
    Interval {
        times: [(Expr, i64); 2],
        lower: i64,
        upper: i64,
    },
}

/// The one side that `expr` reads, and the expression in its terms.
fn of_one_side(expr: &Expr) -> Option<(usize, Expr)> {
    let read = columns([expr]);
    let side =
        (0..2).find(|side| read.iter().all(|column| matches!(column, Expr::Side(own, _) if own == side)))?;
    let mut inner = expr.clone();
    inner.replace(&mut |part| if let Expr::Side(_, inner) = part { Some((**inner).clone()) } else { None });
    (!read.is_empty()).then_some((side, inner))
}

/// The two, left first, and whether that swaps them.
fn across(a: &Expr, b: &Expr) -> Option<([Expr; 2], bool)> {
    match (of_one_side(a)?, of_one_side(b)?) {
        ((0, left), (1, right)) => Some(([left, right], false)),
        ((1, right), (0, left)) => Some(([left, right], true)),
        _ => None,
    }
}

fn as_key(condition: &Expr) -> Option<Key> {
    let Expr::Apply(_, _, place) = condition else { return None };
    let (a, b, matches_null) = match condition.as_call()? {
        ("Equal", [a, b]) => (a, b, false),
        ("Not", [inner]) if let Some(("IsDistinct", [a, b])) = inner.as_call() => (a, b, true),
        _ => return None,
    };
    Some(Key { sides: across(a, b)?.0, matches_null, place: place.clone() })
}

/// A time, the milliseconds that are added to it, and whether those are surely an interval.
fn offset(expr: &Expr) -> Option<(Expr, i64, bool)> {
    let (base, sign, amount) = match expr.as_call() {
        Some(("Plus", [base, Expr::Literal(amount)] | [Expr::Literal(amount), base])) => (base, 1, amount),
        Some(("Minus", [base, Expr::Literal(amount)])) => (base, -1, amount),
        _ => return Some((expr.clone(), 0, true)),
    };
    let (time, earlier, is_sure) = offset(base)?;
    let (amount, is_interval) = match *amount {
        Literal::Millis(count) => (count, true),
        Literal::Integer(count) => (count.try_into().ok()?, false),
        _ => return None,
    };
    Some((time, earlier.checked_add(amount.checked_mul(sign)?)?, is_sure && is_interval))
}

/// A limit on the right time less the left.
struct Bound {
    times: [(Expr, i64); 2],
    is_upper: bool,
    millis: i64,
    /// If not, rustc has yet to check the condition.
    is_well_typed: bool,
}

fn as_bound(condition: &Expr, sides: &[Relation; 2]) -> Option<Bound> {
    let (name, [a, b]) = condition.as_call()? else { return None };
    let is_less =
        ["Greater", "GreaterOrEqual", "Less", "LessOrEqual"].iter().position(|known| *known == name)? > 1;
    let ([left, right], is_swapped) = across(a, b)?;
    let (left, right, is_upper) = (offset(&left)?, offset(&right)?, is_less == is_swapped);
    let [Timing::Lags(left_lag), Timing::Lags(right_lag)] =
        [sides[0].timing(&left.0), sides[1].timing(&right.0)]
    else {
        return None;
    };
    let margin = i64::from(!name.ends_with("Equal")) * if is_upper { -1 } else { 1 };
    let millis =
        left.1.checked_sub(right.1)?.checked_add(margin).filter(|millis| millis.unsigned_abs() < 1 << 53)?;
    Some(Bound {
        times: [(left.0, left_lag), (right.0, right_lag)],
        is_upper,
        millis,
        is_well_typed: left.2 && right.2,
    })
}

impl Join {
    pub(super) fn new(mut sides: [Relation; 2], keeps: [bool; 2], on: Vec<Expr>) -> Self {
        let mut conditions = Vec::new();
        for condition in on {
            match of_one_side(&condition) {
                // One that can fail waits, in case the join or an earlier condition guards it.
                Some((side, inner)) if !keeps[side] && !inner.can_fail() => {
                    sides[side] = sides[side].clone().filter(inner)
                }
                _ => conditions.push(condition),
            }
        }
        let keys = conditions.iter().filter_map(as_key).collect();
        let residue = conditions.iter().filter(|condition| as_key(condition).is_none()).cloned().collect();
        let mut join = Self { sides, keeps, conditions, keys, residue, strategy: Strategy::Regular };
        if !keeps[1] && !join.sides.iter().any(|side| side.node.is_updating) {
            join.strategy = join.in_windows().or_else(|| join.by_interval()).unwrap_or(Strategy::Regular);
        }
        join
    }

    /// The join with a `WHERE` condition in it, if that gives the same rows.
    pub(super) fn filtered(&self, condition: &Expr) -> Option<Self> {
        let (mut sides, mut conditions) = (self.sides.clone(), self.conditions.clone());
        match (self.keeps, of_one_side(condition)) {
            ([false, false], _) => conditions.push(condition.clone()),
            ([true, false], Some((0, inner))) => sides[0] = sides[0].clone().filter(inner),
            _ => return None,
        }
        Some(Self::new(sides, self.keeps, conditions))
    }

    fn in_windows(&mut self) -> Option<Strategy> {
        let find = |wanted| {
            self.keys.iter().enumerate().find_map(|(index, key)| {
                let edge =
                    |side: usize| self.sides[side].edge(&key.sides[side]).filter(|edge| edge.0 == wanted);
                Some((index, edge(0)?, edge(1)?))
            })
        };
        let ((start, ..), (end, left, right)) = (find(Edge::Start)?, find(Edge::End)?);
        let tumble = left.1.filter(|tumble| Some(tumble) == right.1.as_ref());
        let windows = [0, 1].map(|side| Windows {
            start: self.keys[start].sides[side].clone(),
            end: self.keys[end].sides[side].clone(),
            tumble: tumble.clone(),
            lag: left.2.max(right.2),
        });
        self.keys.retain(|key| !(0..2).all(|side| windows[side].implies(&key.sides[side])));
        Some(Strategy::InWindows(windows))
    }

    fn by_interval(&mut self) -> Option<Strategy> {
        let bounds: Vec<_> = self.residue.iter().map(|condition| as_bound(condition, &self.sides)).collect();
        let times = bounds.iter().flatten().next()?.times.clone();
        let of = |is_upper| {
            let same = bounds.iter().flatten().filter(|bound| bound.times == times);
            same.filter(move |bound| bound.is_upper == is_upper).map(|bound| bound.millis)
        };
        let (lower, upper) =
            Some((of(false).max()?, of(true).min()?)).filter(|(lower, upper)| lower <= upper)?;
        let mut are_seen_to = bounds
            .iter()
            .map(|bound| bound.as_ref().is_some_and(|bound| bound.times == times && bound.is_well_typed));
        self.residue.retain(|_| are_seen_to.next() != Some(true));
        Some(Strategy::Interval { times, lower, upper })
    }

    /// A pair comes with the later of its two rows, and a row with no partner when its interval has passed.
    pub(super) fn timing(&self, side: usize, column: &Expr) -> Timing {
        match &self.strategy {
            Strategy::Interval { times, lower, upper }
                if times[side].0 == *column && !self.keeps[1 - side] =>
            {
                let ahead = if side == 0 { *upper } else { -lower };
                Timing::Lags(times[side].1.max(times[1 - side].1 + ahead) + 1)
            }
            _ => Timing::Unrelated,
        }
    }
}

impl Windows {
    /// Whether rows that share a window step's window have the same `column`, which is then no part of the key.
    pub(super) fn implies(&self, column: &Expr) -> bool {
        *column == self.end || *column == self.start && self.tumble.is_some()
    }
}
