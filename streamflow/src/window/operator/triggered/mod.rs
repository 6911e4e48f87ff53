//! Any window in time, under any trigger, as Flink's window operator runs it.
//!
//! [`Triggered`] says what happens to one key in one window. [`ByWindow`] and [`ByKey`] keep those panes, in the way
//! that suits the layout of the windows. On each clock, a pane has one alarm that is no later than the next thing it
//! waits for.

mod by_key;
mod by_window;
mod support;

pub(in crate::window) use by_key::ByKey;
pub(in crate::window) use by_window::ByWindow;
pub(in crate::window) use support::Supports;

use super::Over;
use crate::error::{Error, Flow};
use crate::key::Stored;
use crate::operator::{Domain, Moment, Outlet, Stamp, Sweep};
use crate::state::{Agenda, Alarm};
use crate::time::{Interval, Timestamp};
use crate::window::assign::Assign;
use crate::window::clock::{self, Clock};
use crate::window::function::{Cursor, Firing, Function, Unlimited};
use crate::window::trigger::{Early, Reminders};
use crate::window::{Action, Placed, TimeWindow, Trigger, TriggerContext};
use std::marker::PhantomData;

const DOMAINS: [Domain; 2] = [Domain::Event, Domain::Processing];

/// When windows fire, and how long they are kept.
pub struct Policy<'a, G> {
    pub(crate) trigger: &'a G,
    pub(crate) lateness: Interval,
    pub(crate) early: Early,
}

/// What one key has in one window.
pub struct Pane<C, S> {
    /// `None` after a purge.
    contents: Option<C>,
    trigger: S,
    reminders: Reminders,
    early: Option<i64>,
    has_ended: bool,
    /// Whether it may need an alarm that it does not have.
    is_stale: bool,
}

/// What a checkpoint keeps beside a pane's values: its place, its timers, `early` and `has_ended`.
type Note = (Placed, [Vec<i64>; 2], Option<i64>, bool);

impl<C, S: Default + PartialEq> Pane<C, S> {
    fn new() -> Self {
        let (contents, trigger, reminders, early) = Default::default();
        Self { contents, trigger, reminders, early, has_ended: false, is_stale: true }
    }

    fn restored((_, timers, early, has_ended): Note, contents: Option<C>, trigger: Option<S>) -> Self {
        let reminders = Reminders::of(timers);
        Self { contents, trigger: trigger.unwrap_or_default(), reminders, early, has_ended, is_stale: true }
    }

    /// Whether nothing would be lost with it.
    #[inline(always)]
    fn is_void(&self) -> bool {
        self.contents.is_none()
            && DOMAINS.iter().all(|&domain| self.reminders.first(domain).is_none())
            && self.trigger == S::default()
    }
}

impl<C, S> Pane<C, S> {
    fn note(&self, window: TimeWindow, stamp: Stamp) -> Note {
        ((window.start, window.last, stamp), self.reminders.list(), self.early, self.has_ended)
    }
}

/// Which pane is meant: its window, when its first record arrived, and its key's id.
#[derive(Clone, Copy)]
struct Place {
    window: TimeWindow,
    stamp: Stamp,
    id: usize,
}

impl Place {
    #[inline]
    fn alarm(self, time: i64) -> Alarm {
        Alarm { time, stamp: self.stamp, anchor: self.window.start, id: self.id }
    }
}

/// An alarm whose trigger has spoken.
#[derive(Clone, Copy)]
struct Ringing {
    alarm: Alarm,
    action: Action,
    is_last: bool,
    /// How far its firing has got, if the outlet has interrupted it.
    resume: Option<Cursor>,
}

/// The alarms of one partition.
#[derive(Default)]
struct Alarms {
    /// By [`Domain`].
    agendas: [Agenda; 2],
    paused: Option<Ringing>,
}

impl Alarms {
    #[inline(always)]
    fn tidy(&mut self, mut review: impl FnMut(Alarm, Domain) -> Option<Alarm>) {
        for domain in DOMAINS {
            self.agendas[domain as usize].tidy(|alarm| review(alarm, domain));
        }
    }

    #[inline(always)]
    fn are_all_after(&self, time: i64) -> bool {
        self.agendas.iter().all(|agenda| agenda.earliest().is_none_or(|earliest| earliest > time))
    }

    /// The first that `sweep` passes, on either clock. It stays set.
    #[inline]
    fn next_due(
        &mut self,
        sweep: Sweep,
        mut review: impl FnMut(Alarm, Domain) -> Option<Alarm>,
    ) -> Option<(Alarm, Domain)> {
        let due = DOMAINS.into_iter().filter_map(|domain| {
            let (agenda, passed) = (&mut self.agendas[domain as usize], clock::swept(domain, sweep)?);
            agenda.earliest().filter(|&earliest| earliest <= passed)?;
            Some((agenda.next_due(passed, |alarm| review(alarm, domain))?, domain))
        });
        due.min_by_key(|&(alarm, _)| alarm)
    }

    #[inline(always)]
    fn deadline(&self, domain: Domain) -> i64 {
        clock::deadline(self.agendas[domain as usize].earliest(), domain)
    }
}

pub struct Triggered<'a, K, T, A, G, F> {
    windows: A,
    function: F,
    policy: Policy<'a, G>,
    /// Whether records have an event time.
    is_timed: bool,
    over: Over<K, T>,
}

impl<'a, K, T, A, G, F> Triggered<'a, K, T, A, G, F> {
    #[inline(always)]
    pub(crate) fn new(windows: A, policy: Policy<'a, G>, function: F, is_timed: bool) -> Self {
        Self { windows, function, policy, is_timed, over: PhantomData }
    }
}

#[inline(always)]
fn earliest(a: Option<i64>, b: Option<i64>) -> Option<i64> {
    a.zip(b).map(|(a, b)| a.min(b)).or(a).or(b)
}

type PaneOf<K, T, G, F> = Pane<<F as Function<K, T>>::Contents, <G as Trigger<T>>::State>;

impl<K: Stored, T, A, G: Trigger<T>, F: Function<K, T>> Triggered<'_, K, T, A, G, F>
where
    A: Assign<T, Layout: Supports<K, T, F, G>>,
{
    fn check(&self) -> Flow {
        let Policy { trigger, lateness, early } = self.policy;
        self.windows.check()?;
        if lateness.as_millis() < 0 {
            return Err(Error::setup(format!("`allowed_lateness` must not be negative, but is {lateness}")));
        }
        trigger.check()?;
        early.check()?;
        self.function.check()
    }

    fn reads_clock(&self) -> bool {
        let is_early_by_the_clock = self.policy.early.0.is_some() && !self.is_timed;
        A::Clock::DOMAIN == Domain::Processing
            || is_early_by_the_clock
            || self.policy.trigger.may_ask_the_time()
    }

    fn shape(&self) -> String {
        // With more lateness, a window that has been forgotten would open again without its records.
        let (windows, function) = (self.windows.shape(), self.function.shape());
        let (trigger, lateness) = (self.policy.trigger.shape(), self.policy.lateness.as_millis());
        format!("{windows} {function} under {trigger}, with a lateness of {lateness} ms")
    }

    #[inline(always)]
    fn repeats_by(&self) -> Domain {
        if self.is_timed { A::Clock::DOMAIN } else { Domain::Processing }
    }

    /// The millisecond whose passing removes a window that ends with `last`.
    #[inline]
    fn expiry(&self, last: i64) -> i64 {
        match A::Clock::DOMAIN {
            Domain::Event => last.saturating_add(self.policy.lateness.as_millis()),
            Domain::Processing => last,
        }
    }

    #[inline(always)]
    fn context<'t>(
        &self,
        window: TimeWindow,
        (time, watermark, now): (i64, i64, i64),
        (reminders, is_stale): (&'t mut Reminders, &'t mut bool),
    ) -> TriggerContext<'t> {
        let (ends_by, repeats_by) = (A::Clock::DOMAIN, self.repeats_by());
        TriggerContext { window, ends_by, repeats_by, time, watermark, now, reminders, is_stale }
    }

    /// When a pane of a window that ends with `last` next needs an alarm in `domain`.
    #[inline]
    fn due(&self, pane: &PaneOf<K, T, G, F>, last: i64, domain: Domain) -> Option<i64> {
        let end = if pane.has_ended { self.expiry(last) } else { last };
        let end = (domain == A::Clock::DOMAIN && !A::Layout::ENDS_TOGETHER).then_some(end);
        // No early result comes once the window has ended, which only a session may put off.
        let may_come = |early: i64| A::Layout::MERGES || domain != A::Clock::DOMAIN || early < last;
        let early = pane.early.filter(|&early| domain == self.repeats_by() && may_come(early));
        earliest(earliest(pane.reminders.first(domain), early), end)
    }

    #[inline]
    fn review(
        &self,
        pane: &mut PaneOf<K, T, G, F>,
        last: i64,
        alarm: Alarm,
        domain: Domain,
    ) -> Option<Alarm> {
        pane.reminders.alarm(domain).filter(|&time| time == alarm.time)?;
        let due = self.due(pane, last, domain);
        pane.reminders.set_alarm(domain, due);
        Some(Alarm { time: due?, ..alarm })
    }

    /// Tells the trigger of a record. [`take`](Self::take) follows.
    #[inline(always)]
    fn announce(
        &self,
        pane: &mut PaneOf<K, T, G, F>,
        window: TimeWindow,
        record: &T,
        moment: &Moment,
    ) -> Action {
        let times = (self.time_of(moment), moment.watermark, moment.now);
        let mut ctx = self.context(window, times, (&mut pane.reminders, &mut pane.is_stale));
        let action = self.policy.trigger.on_record(&mut pane.trigger, record, &mut ctx);
        let had_ended = std::mem::replace(&mut pane.has_ended, ctx.has_ended());
        if let Some(sooner) = self.policy.early.due_before(pane.early, &ctx) {
            (pane.early, pane.is_stale) = (Some(sooner), true);
        }
        // A session that had ended may have grown, and have an end to come before its old expiry.
        pane.is_stale |= A::Layout::MERGES && had_ended;
        action
    }

    #[inline(always)]
    fn time_of(&self, moment: &Moment) -> i64 {
        if self.is_timed { moment.time } else { moment.now }
    }

    /// Has `add` put a record into a pane, and does what the trigger has said. Returns whether the pane is still needed.
    #[inline(always)]
    fn take(
        &self,
        (key, pane, place): (&K, &mut PaneOf<K, T, G, F>, Place),
        (action, moment, alarms): (Action, &Moment, &mut Alarms),
        add: impl FnOnce(&mut F::Contents, i64),
        emit: impl FnMut(F::Output, i64) -> Flow,
    ) -> Result<bool, Error> {
        let contents = pane.contents.get_or_insert_with(|| self.function.empty());
        add(contents, self.time_of(moment));
        if action.fires() {
            let firing = Firing::by_record(place.window, moment);
            self.function.fire(key, contents, firing, None, &mut Unlimited(emit))?;
        }
        Ok(action == Action::Continue && !pane.is_stale || self.settle(pane, place, action, alarms))
    }

    /// Tells the trigger of all that is due by the time of `alarm`.
    #[inline]
    fn ring(
        &self,
        (pane, window): (&mut PaneOf<K, T, G, F>, TimeWindow),
        (alarm, domain): (Alarm, Domain),
        sweep: Sweep,
    ) -> Ringing {
        let (trigger, time, is_own) = (self.policy.trigger, alarm.time, domain == A::Clock::DOMAIN);
        let times = (time, sweep.watermark, sweep.now);
        let mut ctx = self.context(window, times, (&mut pane.reminders, &mut pane.is_stale));
        let mut action = Action::Continue;
        if ctx.reminders.first(domain) == Some(time) {
            ctx.reminders.remove(domain, time);
            let time = Timestamp::from_millis(time);
            action = match domain {
                Domain::Event => trigger.on_timer(&mut pane.trigger, time, &mut ctx),
                Domain::Processing => trigger.on_processing_timer(&mut pane.trigger, time, &mut ctx),
            };
        }
        if domain == ctx.repeats_by && pane.early.take_if(|early| *early == time).is_some() {
            action = action | Early::on_due(&ctx);
        }
        if is_own && time == window.last && !std::mem::replace(&mut pane.has_ended, true) {
            action = action | trigger.on_end(&mut pane.trigger, &mut ctx);
        }
        pane.reminders.set_alarm(domain, None);
        Ringing { alarm, action, is_last: is_own && time == self.expiry(window.last), resume: None }
    }

    /// Does what the trigger has said, or else leaves it paused. Returns whether the pane is still needed.
    #[inline]
    fn obey(
        &self,
        (key, pane, window): (&K, &mut PaneOf<K, T, G, F>, TimeWindow),
        (ringing, sweep, alarms): (Ringing, Sweep, &mut Alarms),
        outlet: &mut impl Outlet<F::Output>,
    ) -> Result<bool, Error> {
        let Ringing { alarm: alarm @ Alarm { stamp, id, .. }, action, is_last, resume } = ringing;
        alarms.paused = None;
        if let Some(contents) = pane.contents.as_mut().filter(|_| action.fires()) {
            let firing = Firing { rank: alarm.rank(), ..Firing::at_end(window, stamp, sweep) };
            if let resume @ Some(_) = self.function.fire(key, contents, firing, resume, outlet)? {
                alarms.paused = Some(Ringing { resume, ..ringing });
                return Ok(true);
            }
        }
        Ok(!is_last && self.settle(pane, Place { window, stamp, id }, action, alarms))
    }

    /// Completes `action` on a pane and sets the alarms it lacks. Returns whether it is still needed.
    #[inline]
    fn settle(
        &self,
        pane: &mut PaneOf<K, T, G, F>,
        place: Place,
        action: Action,
        alarms: &mut Alarms,
    ) -> bool {
        if action != Action::Continue {
            pane.early = None;
            pane.contents.take_if(|contents| action.purges() || self.function.is_spent(contents));
        }
        // An empty session still joins the records on either side of it.
        if !A::Layout::MERGES && pane.is_void() {
            return false;
        }
        pane.is_stale = false;
        for domain in DOMAINS {
            if let Some(time) = self.due(pane, place.window.last, domain)
                && pane.reminders.alarm(domain).is_none_or(|set| time < set)
            {
                pane.reminders.set_alarm(domain, Some(time));
                alarms.agendas[domain as usize].set(place.alarm(time));
            }
        }
        true
    }
}
