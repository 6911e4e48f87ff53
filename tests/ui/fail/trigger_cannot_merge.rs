use streamflow::prelude::*;
use streamflow::window::{Action, Trigger, TriggerContext};

struct Always;

impl Trigger<i64> for Always {
    type State = ();

    fn on_record(&self, _: &mut (), _: &i64, _: &mut TriggerContext<'_>) -> Action {
        Action::Fire
    }
}

fn main() {
    let _ = pipeline! {
        source(1..9_i64).event_time(|n| *n).window_all(session(secs(5))).trigger(Always).count().print()
    }
    .run();
}
