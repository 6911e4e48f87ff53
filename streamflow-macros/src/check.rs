//! The rules of a chain's shape. Each error is on the user's token, and says what to write.

use crate::graph::value::{Stream, Value};
use crate::parse::Call;
use crate::steps::{self, Place, Shape, Signature};
use crate::suggest;
use proc_macro2::{Ident, Span};
use syn::{Error, Expr, Result};

pub(crate) const EXPECTED_A_STREAM: &str = "expected `source(..)` or the name of a stream\n\
    help: a pipeline holds only chains of steps; compute anything else before it";

const SINKS: &str = "`.collect()`, `.for_each(..)`, `.print()`, `.sink(..)` or `.discard()`";

pub(crate) fn error(span: Span, problem: impl AsRef<str>, help: impl AsRef<str>) -> Error {
    Error::new(span, format!("{}\nhelp: {}", problem.as_ref(), help.as_ref()))
}

/// The form of the step that fits both what it is called on and its arguments.
///
/// `key_lost_in` is the step that made a plain stream of a keyed one, if there was one.
pub(crate) fn step_fits(
    call: &Call,
    value: &Value,
    key_lost_in: Option<&Ident>,
) -> Result<&'static Signature> {
    let (name, span) = (call.name.to_string(), call.name.span());
    let shape = match value {
        Value::Tuple(parts) => {
            let names = if parts.len() == 2 { "first, second" } else { "first, second, .." };
            let problem = format!("`{name}` needs one stream, but there are {} here", parts.len());
            return Err(error(span, problem, format!("name them first: `let ({names}) = ..;`")));
        }
        Value::Ended(_) => {
            let help = suggest::job_method(&name).unwrap_or_else(|| {
                "move it before the sink, or name the stream with `let` and use it twice".into()
            });
            return Err(error(
                span,
                format!("`{name}` comes after a sink, where the stream has ended"),
                help,
            ));
        }
        value => value.shape(),
    };
    let forms = steps::named(&name);
    let Some(first) = forms.clone().next() else {
        return Err(error(span, format!("there is no step called `{name}`"), suggest::step(&name, shape)));
    };
    let mut fitting = forms.filter(|form| form.is_on(shape)).peekable();
    if fitting.peek().is_none() {
        let (problem, mut help) = misplaced(first, shape);
        if let Some(step) = key_lost_in.filter(|_| first.is_on(Shape::Keyed)) {
            help = format!("what `{step}` gives has no key any more; {help}");
        }
        return Err(error(span, problem, help));
    }
    let form = arguments_fit(call, fitting)?;
    takes_no_closure(call).map(|()| form)
}

/// Nothing says what such a closure's parameters are, so rustc would only ask for their types.
fn takes_no_closure(call: &Call) -> Result<()> {
    match (call.arguments.first(), suggest::in_place_of_a_closure(&call.name.to_string())) {
        (Some(given), Some(help)) if matches!(given.expression, Ok(Expr::Closure(_))) => {
            Err(error(given.span(), format!("`{}` does not take a closure", call.name), help))
        }
        _ => Ok(()),
    }
}

pub(crate) fn arguments_fit(
    call: &Call,
    forms: impl Iterator<Item = &'static Signature> + Clone,
) -> Result<&'static Signature> {
    if let Some(form) = forms.clone().find(|form| form.accepts(call.arguments.len())) {
        return Ok(form);
    }
    if let Some(unreadable) = call.arguments.iter().find_map(|argument| argument.expression.as_ref().err()) {
        return Err(unreadable.clone());
    }
    let usages = forms.map(|form| form.usage().replace(".source", "source")).collect::<Vec<_>>().join(" or ");
    Err(error(
        call.name.span(),
        format!("`{}` has the wrong number of arguments", call.name),
        match call.name.to_string().as_str() {
            "watermark" => {
                format!("write {usages} to stop at a late record, or `Late::Drop` to count and drop it")
            }
            _ => format!("write {usages}"),
        },
    ))
}

fn misplaced(step: &Signature, shape: Shape) -> (String, String) {
    let name = step.name;
    let needs = |what: &str, help: &str| (format!("`{name}` needs {what}"), help.to_owned());
    match (shape, &step.place) {
        _ if name == "queryable" => needs(
            "a step with state for each key straight before it",
            "move it after a rolling aggregate, `map_with_state` or `process`; `.reduce(|_, latest| latest)` keeps \
             each key's latest record",
        ),
        (_, Place::After([])) => {
            needs("a step straight before it", "move it after the step that it is about")
        }
        (_, Place::After(owners)) => {
            let owners = format!("`{}`", owners.join("` or `"));
            let help = match name {
                "on_timer" => "write `.process(initial, |state, record, ctx| ..)` before it".to_owned(),
                _ => format!("move it to follow {owners}"),
            };
            (format!("`{name}` must come straight after {owners}"), help)
        }
        (Shape::Plain | Shape::Keyed, _) if step.is_on(Shape::Windowed) && !step.is_on(Shape::Keyed) => {
            let window = if shape == Shape::Keyed { "`.window(..)`" } else { "`.key_by(..).window(..)`" };
            needs("a windowed stream", &format!("add {window} or `.window_all(..)` before it"))
        }
        (Shape::Plain, _) if name == "window" => {
            needs("a keyed stream", "add `.key_by(..)` before it, or use `.window_all(..)`")
        }
        (Shape::Plain, _) if steps::is_aggregate(name) => needs(
            "a keyed stream or a window",
            "add `.key_by(..)` before it for a running result per key, or `.at_end()` for one result in all",
        ),
        (Shape::Plain, _) => needs("a keyed stream", "add `.key_by(..)` before it"),
        _ => {
            let (what, help) = unfinished(shape);
            (format!("`{name}` cannot come here: {what}"), help)
        }
    }
}

/// What is missing after a step that is only the first half of something.
fn unfinished(shape: Shape) -> (&'static str, String) {
    let (problem, help) = match shape {
        Shape::Plain | Shape::Keyed => {
            return ("this stream reaches no sink", format!("end it with {SINKS}"));
        }
        Shape::Windowed => (
            "the window has no function yet",
            "follow it with an aggregate such as `.count()` or `.sum(..)`, or with `.apply(..)` or `.process(..)`",
        ),
        Shape::AtEnd => {
            ("`at_end` has no aggregate yet", "follow it with one, such as `.count()` or `.sum(..)`")
        }
        Shape::Joining => (
            "the join has no window yet",
            "follow it with `.window(..).apply(..)`, or join without windows: `.join(stream, |left, right| result)`",
        ),
        Shape::JoiningInWindows => ("the join has no function yet", "follow its window with `.apply(..)`"),
        Shape::Connected => {
            return (
                "the streams are only connected so far",
                format!("follow `connect` with one of {}", suggest::list(shape)),
            );
        }
        Shape::Ruled => (
            "the stream is only connected to its broadcast so far",
            "follow `connect` with `.process(initial, |state, record, ctx| ..)`, and read `ctx.broadcast()`",
        ),
        Shape::Broadcast => (
            "a broadcast is used by connecting a stream to it",
            "name it with `let`, and write `stream.connect(name).process(..)`",
        ),
    };
    (problem, help.to_owned())
}

/// `value` is at the end of a statement, or has a name that is never used.
pub(crate) fn has_ended(value: &Value, span: Span) -> Result<()> {
    match value {
        Value::Ended(_) | Value::Unknown => Ok(()),
        Value::Tuple(parts) => parts.iter().try_for_each(|part| has_ended(part, span)),
        value => {
            let (problem, help) = unfinished(value.shape());
            Err(error(span, problem, help))
        }
    }
}

/// `value` is an argument of `call`.
pub(crate) fn is_a_stream(value: Value, call: &Call, span: Span) -> Result<Stream> {
    let (problem, help) = match value {
        Value::Stream(stream) => return Ok(stream),
        Value::Ended(_) => ("this one has ended in a sink", "remove the sink".to_owned()),
        Value::Tuple(_) => {
            ("there are several here", "name them first: `let (first, second) = ..;`".to_owned())
        }
        value => unfinished(value.shape()),
    };
    Err(error(span, format!("`{}` needs a stream, but {problem}", call.name), help))
}

pub(crate) fn is_keyed(stream: &Stream, call: &Call, span: Span) -> Result<()> {
    match stream.key {
        Some(_) => Ok(()),
        None => Err(error(
            span,
            format!("`{}` needs both streams to be keyed", call.name),
            "add `.key_by(..)` to this one",
        )),
    }
}

pub(crate) fn is_timed(stream: &Stream, call: &Call, span: Span) -> Result<()> {
    if stream.time.is_timed {
        return Ok(());
    }
    let problem = format!("`{}` needs event time, and this stream has none", call.name);
    Err(error(span, problem, "add `.event_time(|record| time)` before it"))
}

pub(crate) fn watermark_comes_first(stream: &Stream, call: &Call) -> Result<()> {
    if !stream.time.is_past_state {
        return Ok(());
    }
    let help = "move `.event_time(..).watermark(..)` up to the source; later steps keep both";
    Err(error(
        call.name.span(),
        "`watermark` must come before any step that keeps state, loops or starts a new chain",
        help,
    ))
}

/// A `state_ttl` that is followed by a step that has no use for it would promise what does not happen.
pub(crate) fn has_no_ttl(stream: &Stream, call: &Call) -> Result<()> {
    let Some(ttl) = &stream.ttl else { return Ok(()) };
    let help = "put it straight before a rolling aggregate, `distinct`, `map_with_state`, `process` or a join \
                without windows";
    Err(error(ttl.step, format!("`state_ttl` has no effect on `{}`", call.name), help))
}
