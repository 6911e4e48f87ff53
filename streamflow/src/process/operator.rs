//! Runs a process function over one partition.
//!
//! Timers fire by time, then by the stamp of the record that set them. A timer set by a timer
//! inherits its stamp, so no stamp is shared between keys and the order holds at any parallelism.

use super::context::{Context, Requests};
use super::function::{Closures, Process};
use super::keyed::{Entry, KeyedState};
use super::rules::{SharedRules, update_shares};
use super::timers::{Alarms, Covered, DOMAINS, Due, TimerList, TimerSlot, Timers};
use super::ttl::Ttl;
use crate::error::{Error, Flow};
use crate::key::{Probe, Seed, Stored};
use crate::operator::{
    Census, Domain, END, Emitted, Moment, NO_TIME, Operator, Outlet, Rank, Sweep, Timing, Type,
    with_collector,
};
use crate::state::{Listing, Marks, Row, Stock};
use crate::time::Timestamp;

/// The function `P` on records `T`, with the timing `M`. `A` says whether keys have timers.
pub struct Processor<'a, K, T, M, L, B, S, R, P, A> {
    function: P,
    ttl: L,
    initial_rules: &'a B,
    _types: Type<(K, T, M, S, R, A)>,
}

pub struct ProcessState<K, V, L: Ttl, B, A> {
    pub(super) keys: KeyedState<K, V, L, A>,
    pub(super) rules: SharedRules<B>,
    pub(super) alarms: Alarms,
    /// The greatest rank so far in a sweep that is under way.
    reached: Option<Rank>,
}

/// The circumstances of one call of the function.
struct Call<'a> {
    id: usize,
    moment: &'a mut Moment,
    firing: Option<Domain>,
    covered: Covered,
}

impl<'a, K, T, M, L, B, S, R, P, A> Processor<'a, K, T, M, L, B, S, R, P, A> {
    #[inline(always)]
    pub(super) fn new(ttl: L, initial_rules: &'a B, function: P) -> Self {
        Self { function, ttl, initial_rules, _types: Type::UNKNOWN }
    }
}

impl<'a, K: Stored, T, M, L, B, S, R, V, O, F, N>
    Processor<'a, K, T, M, L, B, S, R, Closures<'a, V, O, F, N>, ()>
{
    #[inline(always)]
    #[expect(clippy::type_complexity, reason = "only emitted code meets this type")]
    pub fn on_timer<G>(
        self,
        on_timer: G,
    ) -> Processor<'a, K, T, M, L, B, S, R, Closures<'a, V, O, F, G>, Timers>
    where
        G: Fn(&mut V, Timestamp, &mut Context<'_, K::Key, O, B, S, R>) + Sync,
    {
        let Closures { initial, on_record, output, .. } = self.function;
        Processor::new(self.ttl, self.initial_rules, Closures { initial, on_record, on_timer, output })
    }
}

impl<K: Stored, T, M: Timing, L: Ttl, B, S, R, P, A: TimerSlot> Processor<'_, K, T, M, L, B, S, R, P, A>
where
    P: Process<K::Key, T, B, S, R>,
{
    /// Calls `function` with a key's state and context, then does what it asked for.
    #[inline(always)]
    fn call(
        &self,
        state: &mut ProcessState<K, P::State, L, B, A>,
        Call { id, moment, firing, covered }: Call<'_>,
        function: impl FnOnce(&mut P::State, &mut Context<'_, K::Key, P::Output, B, S, R>),
        mut emit: impl FnMut(Emitted<P::Output, S, R>, i64) -> Flow,
    ) -> Flow {
        let (key, entry) = state.keys.entry(id);
        let value = entry.value.get_or_insert_with(|| self.function.initial());
        let (time, mut requests) = (moment.time, Requests::default());
        let flow = with_collector(
            #[inline(always)]
            |mut out| {
                let (key, rules, timers) = (key.key(), &state.rules, entry.attachment.timers());
                let (out, requests) = (out.reborrow(), &mut requests);
                function(
                    value,
                    &mut Context { out, key, rules, timers, moment, requests, clock: M::DOMAIN, firing },
                );
            },
            #[inline(always)]
            |record| emit(record, time),
        );
        // A state such as `()` cannot differ from the initial one, so it need not keep its key alive.
        if requests.clear || size_of::<P::State>() == 0 {
            entry.value = None;
        }
        state.alarms.cover(&mut state.keys, id, covered);
        flow?;
        if requests.unheard_timer {
            return Err(Error::new(
                "it set a timer, but has no `on_timer`; add `.on_timer(|state, time, ctx| ..)` after it",
            ));
        }
        Ok(())
    }

    /// The next timer to fire. At the end of input those of both clocks are due.
    #[inline]
    fn next_due(state: &mut ProcessState<K, P::State, L, B, A>, sweep: Sweep) -> Option<Due> {
        let mut next_due = |domain, time| state.alarms.next_due(&mut state.keys, domain, time);
        match sweep.domain {
            _ if sweep.watermark == END => {
                DOMAINS.into_iter().filter_map(|domain| next_due(domain, END)).min_by_key(|due| due.rank)
            }
            Domain::Event => next_due(Domain::Event, sweep.watermark),
            Domain::Processing => next_due(Domain::Processing, sweep.now),
        }
    }

    #[inline]
    fn ring(
        &self,
        state: &mut ProcessState<K, P::State, L, B, A>,
        due: Due,
        sweep: Sweep,
        outlet: &mut impl Outlet<Emitted<P::Output, S, R>>,
    ) -> Flow {
        let Due { rank, domain, id } = due;
        let timers = state.keys.entry(id).1.attachment.timers().expect("only a key with timers has an alarm");
        let covered = state.alarms.take(due, timers);
        let time = match (M::DOMAIN, domain) {
            (Domain::Processing, _) => NO_TIME,
            (Domain::Event, Domain::Event) => rank.time,
            // The earliest time that is not late for the steps downstream.
            (Domain::Event, Domain::Processing) => sweep.watermark.saturating_add(1),
        };
        state.keys.marks_mut().mark(id);
        state.keys.renew(self.ttl, id, L::horizon(time, sweep.now));
        let moment = &mut Moment::new(time, sweep.watermark, sweep.now, rank.stamp);
        self.call(
            state,
            Call { id, moment, firing: Some(domain), covered },
            |value, ctx| self.function.on_timer(value, Timestamp::from_millis(rank.time), ctx),
            |record, time| outlet.emit(record, time),
        )
    }
}

impl<K: Stored, T, M: Timing, L: Ttl, B, S, R, P, A: TimerSlot> Operator
    for Processor<'_, K, T, M, L, B, S, R, P, A>
where
    B: Clone + Send + Sync,
    P: Process<K::Key, T, B, S, R>,
{
    type Key = K;
    type Input = T;
    type Output = Emitted<P::Output, S, R>;
    type State = ProcessState<K, P::State, L, B, A>;
    type Slot = usize;

    const FIRES: bool = A::HAS_TIMERS || L::EXPIRES;
    const AWAITS_WATERMARK: bool =
        L::AWAITS_WATERMARK || (A::HAS_TIMERS && matches!(M::DOMAIN, Domain::Event));

    fn check(&self) -> Flow {
        self.ttl.check()
    }

    fn state(&self, seed: &Seed) -> Self::State {
        let rules = SharedRules::new(self.initial_rules.clone());
        ProcessState { keys: KeyedState::new(seed), rules, alarms: Alarms::default(), reached: None }
    }

    #[inline(always)]
    fn prefetch(&self, state: &Self::State, sooner: u64, later: u64) {
        state.keys.prefetch(sooner, later);
    }

    #[inline(always)]
    fn locate(
        &self,
        state: &mut Self::State,
        key: impl Probe<Stored = K>,
        hash: u64,
        moment: &mut Moment,
    ) -> usize {
        state.keys.locate(self.ttl, key, hash, moment)
    }

    #[inline(always)]
    fn apply(
        &self,
        state: &mut Self::State,
        id: usize,
        record: T,
        moment: &mut Moment,
        emit: impl FnMut(Self::Output, i64) -> Flow,
    ) -> Result<Option<T>, Error> {
        if P::REFUSES_LATE && moment.time < moment.watermark {
            return Ok(Some(record));
        }
        let covered = state.keys.entry(id).1.attachment.timers().map_or([None; 2], |timers| timers.firsts());
        let call = Call { id, moment, firing: None, covered };
        self.call(
            state,
            call,
            #[inline(always)]
            |value, ctx| self.function.on_record(value, record, ctx),
            emit,
        )?;
        Ok(None)
    }

    #[inline(always)]
    fn deadline(&self, state: &Self::State, domain: Domain) -> i64 {
        state.alarms.deadline(domain).min(state.keys.deadline(domain))
    }

    fn shape(&self) -> String {
        let timers =
            if A::HAS_TIMERS { format!("with timers in {}", M::DOMAIN.name()) } else { String::new() };
        format!("{}{timers} {}", self.function.shape(), self.ttl.shape())
    }

    fn restore(&self, state: &mut Self::State, rows: Vec<Row<Self::State>>, reached: Sweep) {
        for Row { key, hash, note: (expiry, listed), value, .. } in rows {
            let mut attachment = A::default();
            for (domain, listed) in DOMAINS.into_iter().zip(listed) {
                let Some(timers) = attachment.timers() else { break };
                listed.into_iter().for_each(|(time, stamp)| timers.on(domain).set(time, || stamp));
            }
            state.keys.restore_entry((key, hash), Entry { value, expiry, attachment }, reached);
        }
        state.alarms.rebuild(&mut state.keys);
    }

    fn census(&self, state: &mut Self::State, reached: Sweep) -> Census {
        state.keys.census(reached, |slot| slot.timers().map_or(0, |timers| timers.len()))
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, outlet: &mut impl Outlet<Self::Output>) -> Flow {
        while A::HAS_TIMERS
            && let Some(due) = Self::next_due(state, sweep)
        {
            // A timer that a timer set in the past goes on under that one's rank, so ranks never fall.
            let rank = state.reached.map_or(due.rank, |reached| reached.max(due.rank));
            if !outlet.admit(rank) {
                return Ok(());
            }
            state.reached = Some(rank);
            self.ring(state, due, sweep, outlet)?;
        }
        state.reached = None;
        if state.keys.reclaim(sweep) {
            state.alarms.rebuild(&mut state.keys);
        }
        Ok(())
    }
}

impl<K: Stored, V: Send, L: Ttl, B: Clone + Send + Sync, A: TimerSlot> Stock for ProcessState<K, V, L, B, A> {
    type Key = K;
    type Note = (L::Expiry, TimerList);
    type Value = V;
    type Other = B;

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        [self.keys.marks_mut()].into_iter()
    }

    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        self.keys.each_changed(|key, entry| match entry {
            Some(entry) => out.row(key, &(entry.expiry, entry.attachment.list()), entry.value.as_ref(), None),
            None => out.gone(key),
        })
    }

    fn common(&self) -> Option<&B> {
        Some(self.rules.get())
    }

    fn restore_common<'a>(partitions: impl Iterator<Item = &'a mut Self>, common: B)
    where
        Self: 'a,
    {
        update_shares(partitions.map(|state| &mut state.rules), |rules| *rules = common);
    }
}
