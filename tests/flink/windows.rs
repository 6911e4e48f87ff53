//! The jobs that put one input into windows.

use crate::case::{Outcome, Run};
use crate::row::{contents, ids, pane, sorted_pane, stamp};
use serde_json::json;
use streamflow::prelude::*;

pub fn tumbling_process(run: Run<'_>) -> Outcome {
    job!(run, [main], |events| {
        events.key_by(|e| &e.key).window(run.tumbling()).process(pane).process((), stamp).collect()
    })
}

pub fn tumbling_reduce(run: Run<'_>) -> Outcome {
    job!(run, [main], |events| {
        events.key_by(|e| &e.key).window(run.tumbling()).reduce(|a, b| a.mix(b)).process((), stamp).collect()
    })
}

pub fn tumbling_aggregates(run: Run<'_>) -> Outcome {
    job!(run, [sum, min, max, min_by, max_by], |events| {
        let windows = events.key_by(|e| &e.key).window(run.tumbling());
        (
            windows.sum(value).process((), stamp).collect(),
            windows.min(value).process((), stamp).collect(),
            windows.max(value).process((), stamp).collect(),
            windows.min_by(value).process((), stamp).collect(),
            windows.max_by(value).process((), stamp).collect(),
        )
    })
}

pub fn sliding_apply(run: Run<'_>) -> Outcome {
    job!(run, [main], |events| {
        events
            .key_by(|e| &e.key)
            .window(run.sliding())
            .apply(|key, window, events, out| {
                out.emit(json!([key, window.start().as_millis(), window.end().as_millis(), ids(events)]));
            })
            .process((), stamp)
            .collect()
    })
}

pub fn sliding_average(run: Run<'_>) -> Outcome {
    job!(run, [main], |events| {
        events
            .key_by(|e| &e.key)
            .window(run.sliding())
            .aggregate((count(), sum(|e| e.value)))
            .process((), stamp)
            .collect()
    })
}

pub fn session_process(run: Run<'_>) -> Outcome {
    job!(run, [main], |events| {
        events.key_by(|e| &e.key).window(run.session()).process(sorted_pane).process((), stamp).collect()
    })
}

pub fn session_dynamic_gap(run: Run<'_>) -> Outcome {
    let max_gap = run.number("max_gap");
    job!(run, [main], |events| {
        events
            .key_by(|e| &e.key)
            .window(session_by(|e| millis(1 + e.value.rem_euclid(max_gap))))
            .aggregate((count(), sum(|e| e.value)))
            .process((), stamp)
            .collect()
    })
}

pub fn tumbling_lateness(run: Run<'_>) -> Outcome {
    job!(run, [main, late], |events| {
        let windows = events.key_by(|e| &e.key).window(run.tumbling());
        let (main, late) = windows.allowed_lateness(run.millis("lateness")).with_late().process(pane);
        (main.process((), stamp).collect(), late.process((), stamp).collect())
    })
}

pub fn sliding_lateness(run: Run<'_>) -> Outcome {
    job!(run, [main, late], |events| {
        let windows = events.key_by(|e| &e.key).window(run.sliding());
        let (main, late) = windows.allowed_lateness(run.millis("lateness")).with_late().process(pane);
        (main.process((), stamp).collect(), late.process((), stamp).collect())
    })
}

pub fn session_lateness(run: Run<'_>) -> Outcome {
    job!(run, [main, late], |events| {
        let windows = events.key_by(|e| &e.key).window(run.session());
        let (main, late) = windows.allowed_lateness(run.millis("lateness")).with_late().process(sorted_pane);
        (main.process((), stamp).collect(), late.process((), stamp).collect())
    })
}

pub fn tumbling_triggers(run: Run<'_>) -> Outcome {
    job!(run, [count, purging], |events| {
        let windows =
            events.key_by(|e| &e.key).window(run.tumbling()).allowed_lateness(run.millis("lateness"));
        (
            windows.trigger(count_trigger(run.count("every"))).process(pane).process((), stamp).collect(),
            windows.trigger(purging(end_trigger())).process(pane).process((), stamp).collect(),
        )
    })
}

pub fn continuous_trigger(run: Run<'_>) -> Outcome {
    let trigger = streamflow::window::continuous_trigger(run.millis("interval"));
    job!(run, [keeping, purging], |events| {
        let windows =
            events.key_by(|e| &e.key).window(run.tumbling()).allowed_lateness(run.millis("lateness"));
        (
            windows.trigger(trigger).process(pane).process((), stamp).collect(),
            windows.trigger(purging(trigger)).process(pane).process((), stamp).collect(),
        )
    })
}

pub fn chained_windows(run: Run<'_>) -> Outcome {
    let groups = run.number("groups");
    job!(run, [first, main, late], |events| {
        let windows =
            events.key_by(|e| &e.key).window(run.tumbling()).allowed_lateness(run.millis("lateness"));
        let first = windows.sum(value);
        let (main, late) = first
            .map(|first| first.value.with(|e| e.key = format!("g{}", e.value.rem_euclid(groups))))
            .key_by(|e| &e.key)
            .window(tumbling(run.millis("second_size")))
            .with_late()
            .aggregate((count(), sum(|e| e.value)));
        (
            first.process((), stamp).collect(),
            main.process((), stamp).collect(),
            late.process((), stamp).collect(),
        )
    })
}

pub fn window_all(run: Run<'_>) -> Outcome {
    job!(run, [tumbling, count], |events| {
        let timed = events.window_all(run.tumbling()).apply(|window, events, out| {
            out.emit(json!([null, window.start().as_millis(), window.end().as_millis(), ids(events)]));
        });
        let counted = events.window_all(count_window(run.count("count")).drop_remainder()).sum(value);
        (timed.process((), stamp).collect(), counted.process((), stamp).collect())
    })
}

pub fn count_tumbling(run: Run<'_>) -> Outcome {
    job!(run, [main], |events| {
        events
            .key_by(|e| &e.key)
            .window(count_window(run.count("count")).drop_remainder())
            .reduce(|a, b| a.mix(b))
            .process((), stamp)
            .collect()
    })
}

pub fn count_sliding(run: Run<'_>) -> Outcome {
    job!(run, [main], |events| {
        events
            .key_by(|e| &e.key)
            .window(sliding_count(run.count("count"), run.count("every")).drop_remainder())
            .apply(contents)
            .process((), stamp)
            .collect()
    })
}

pub fn global_count_trigger(run: Run<'_>) -> Outcome {
    let trigger = count_trigger(run.count("every"));
    job!(run, [keeping, purging], |events| {
        let windows = events.key_by(|e| &e.key).window(global());
        (
            windows.trigger(trigger).apply(contents).process((), stamp).collect(),
            windows.trigger(purging(trigger)).apply(contents).process((), stamp).collect(),
        )
    })
}

pub fn global_count_evictor(run: Run<'_>) -> Outcome {
    let evictor = count_evictor(run.count("keep"));
    job!(run, [before, after], |events| {
        let windows = events.key_by(|e| &e.key).window(global()).trigger(count_trigger(run.count("every")));
        (
            windows.evictor(evictor).apply(contents).process((), stamp).collect(),
            windows.evictor(evictor.after_function()).apply(contents).process((), stamp).collect(),
        )
    })
}

pub fn global_time_evictor(run: Run<'_>) -> Outcome {
    let evictor = time_evictor(run.millis("span"));
    job!(run, [before, after], |events| {
        let windows = events.key_by(|e| &e.key).window(global()).trigger(count_trigger(run.count("every")));
        (
            windows.evictor(evictor).apply(contents).process((), stamp).collect(),
            windows.evictor(evictor.after_function()).apply(contents).process((), stamp).collect(),
        )
    })
}
