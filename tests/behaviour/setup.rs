//! A job that cannot work is refused before its source is opened.

use crate::assert_mentions;
use crate::script::Untouchable;
use streamflow::ErrorKind;
use streamflow::prelude::*;

const BOUNDED: Untouchable = Untouchable { is_bounded: true };
const ENDLESS: Untouchable = Untouchable { is_bounded: false };

#[track_caller]
fn assert_refused(job: impl Job<Output = ()>, parts: &[&str]) {
    let error = job.run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Setup, "{error}");
    assert_mentions(error, parts);
}

/// Each chain starts from a keyed stream with event time, and its error must mention the text after it.
macro_rules! refused {
    ($source:expr, |$keyed:ident| $({ $($chain:tt)* } => $text:expr,)+) => {$(
        let job = pipeline! {
            let $keyed = source($source).event_time(|time| *time).key_by(|time| *time);
            $($chain)*.discard()
        };
        assert_refused(job, &[$text, file!()]);
    )+};
}

#[test]
fn settings_of_steps() {
    refused! { BOUNDED, |keyed|
        { keyed.window(tumbling(secs(0))).count() } => "size",
        { keyed.window(sliding(secs(1), secs(-1))).count() } => "slide",
        { keyed.window(session(secs(0))).count() } => "gap",
        { keyed.window(count_window(0)).count() } => "count",
        { keyed.window(calendar_days("Europe/Atlantis")).count() } => "Europe/Atlantis",
        { keyed.window(tumbling(secs(1))).allowed_lateness(secs(-1)).count() } => "lateness",
        { keyed.window(tumbling(secs(1))).early(secs(0)).count() } => "early",
        { keyed.window(global()).trigger(count_trigger(0)).count() } => "trigger",
        { keyed.interval_join(keyed, secs(2), secs(1), |l, r| l + r) } => "lower",
        { keyed.state_ttl(secs(0)).distinct() } => "state_ttl",
        { keyed.watermark(secs(-1), Late::Fail) } => "delay",
        { keyed.watermark(secs(1), Late::Fail).idle_after(secs(-1)) } => "idle_after",
        { keyed.watermark(secs(1), Late::Fail).max_ahead(secs(-1)) } => "max_ahead",
    }
}

#[test]
fn settings_of_the_job() {
    let job = || pipeline! { source(BOUNDED).discard() };
    assert_refused(job().parallelism(0), &["parallelism"]);
    assert_refused(job().parallelism(usize::MAX), &["parallelism"]);
    assert_refused(job().batch_size(0), &["batch size"]);
}

#[test]
fn waiting_for_event_time_on_an_endless_source_needs_a_watermark() {
    const ADVICE: &str = "add `.watermark(";
    refused! { ENDLESS, |keyed|
        { keyed.window(tumbling(secs(1))).count() } => ADVICE,
        { keyed.count().window_all(session(secs(1))).count() } => ADVICE,
        { keyed.interval_join(keyed, secs(0), secs(1), |l, r| l + r) } => ADVICE,
        { keyed.process((), |_, time, ctx| ctx.set_timer(time)).on_timer(|_, _, ctx| ctx.emit(0)) } => ADVICE,
        { keyed.watermark(secs(1), Late::Fail).union(keyed).window_all(tumbling(secs(1))).count() } => ADVICE,
        {
            let retimed = keyed.watermark(secs(1), Late::Fail).event_time(|time| time + 1);
            retimed.window(session(secs(1))).count()
        } => ADVICE,
    }
}

#[test]
fn steps_that_do_not_wait_for_event_time_need_none() {
    let job = pipeline!({
        let keyed = source(ENDLESS).event_time(|time| *time).key_by(|time| *time);
        keyed.count().discard();
        keyed.window(count_window(2)).count().discard();
        keyed.window(tumbling(secs(1)).processing_time()).count().discard()
    });
    assert_mentions(job.run().unwrap_err(), &["the source was opened"]);
}
