//! Queues whose memory outlives the type of their items.
//!
//! Records may borrow from their round, so a `Vec` of them cannot be kept for the next. Its
//! allocation can: a pool keeps that, and knows only the layout of an item.
#![allow(unsafe_code)]

use crate::cpu;
use std::alloc::{Layout, dealloc};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::panic::Location;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A larger allocation came from a burst, and is not worth keeping.
const MAX_SPARE_BYTES: usize = 8 << 20;

/// How many bytes ahead memory that two threads share is fetched.
pub(super) const SHARED_AHEAD: usize = 1536;

#[derive(Default)]
pub(crate) struct Pool(Mutex<Vec<Spare>>);

/// The allocation of an empty `Vec` whose items had the layout `item`. It is not of size zero.
struct Spare {
    start: *mut u8,
    capacity: usize,
    item: Layout,
    purpose: &'static Location<'static>,
}

// SAFETY: a spare owns its allocation, which holds no value.
unsafe impl Send for Spare {}

impl Drop for Spare {
    fn drop(&mut self) {
        // SAFETY: this is the layout that a `Vec` of that capacity allocated `start` with.
        unsafe {
            let size = self.item.size() * self.capacity;
            dealloc(self.start, Layout::from_size_align_unchecked(size, self.item.align()));
        }
    }
}

impl Pool {
    /// An empty queue, in the memory that was given back first.
    ///
    /// Each caller has spares of its own. Otherwise the many small queues would take turns at being
    /// the one large one, and all end up that large.
    #[track_caller]
    pub(crate) fn take<T>(&self) -> Buffer<'_, T> {
        self.take_or_borrow([])
    }

    /// As [`take`](Self::take), for queues that [move](Buffer::move_to) between pools. Before it starts a
    /// new one, it looks in the `others`, where spares would otherwise pile up.
    #[track_caller]
    pub(crate) fn take_or_borrow<'a, T>(
        &'a self,
        others: impl IntoIterator<Item = &'a Self>,
    ) -> Buffer<'a, T> {
        let purpose = Location::caller();
        let found = [self].into_iter().chain(others).find_map(|pool| pool.reuse(purpose));
        Buffer { items: found.unwrap_or_default(), head: 0, home: self, purpose }
    }

    fn reuse<T>(&self, purpose: &'static Location<'static>) -> Option<Vec<MaybeUninit<T>>> {
        let mut spares = self.spares();
        let fits = |spare: &Spare| std::ptr::eq(spare.purpose, purpose) && spare.item == Layout::new::<T>();
        let index = spares.iter().position(fits)?;
        let spare = ManuallyDrop::new(spares.remove(index));
        // SAFETY: a `Vec` allocated this for `capacity` items of the same size and alignment.
        Some(unsafe { Vec::from_raw_parts(spare.start.cast(), 0, spare.capacity) })
    }

    fn spares(&self) -> MutexGuard<'_, Vec<Spare>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A first-in, first-out queue that gives its memory back to its pool.
pub(crate) struct Buffer<'pool, T> {
    /// Those from `head` on are initialized, and `head` is at most the length.
    items: Vec<MaybeUninit<T>>,
    head: usize,
    home: &'pool Pool,
    purpose: &'static Location<'static>,
}

impl<'pool, T> Buffer<'pool, T> {
    /// Makes `pool` the one that gets the memory.
    pub(crate) fn move_to(&mut self, pool: &'pool Pool) {
        self.home = pool;
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) {
        self.items.push(MaybeUninit::new(item));
    }

    /// Pushes to a queue that another thread reads, and so has in its cache from the last round.
    #[inline(always)]
    pub(crate) fn send(&mut self, item: T) {
        if self.is_full() {
            std::hint::cold_path();
            self.items.reserve(1);
        }
        let length = self.items.len();
        // SAFETY: there is room for one more, and the length covers it once it has been written.
        unsafe {
            let place = self.items.as_mut_ptr().add(length);
            cpu::prefetch_for_writing::<SHARED_AHEAD>(place.cast());
            place.write(MaybeUninit::new(item));
            self.items.set_len(length + 1);
        }
    }

    /// Whether it has to grow for the next item.
    #[inline(always)]
    pub(crate) fn is_full(&self) -> bool {
        self.items.len() == self.items.capacity()
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<T> {
        let item = self.items.get(self.head)?;
        self.head += 1;
        // SAFETY: the item was at `head`, so it is initialized, and it is now behind it.
        Some(unsafe { item.assume_init_read() })
    }

    /// Pops items for as long as `is_due` and `take` go on, which is also shown the items that remain.
    #[inline(always)]
    pub(crate) fn pop_while<C, E>(
        &mut self,
        context: &mut C,
        is_due: impl Fn(&C, &T) -> bool,
        mut take: impl FnMut(&mut C, T, &[T]) -> Result<(), E>,
    ) -> Result<(), E> {
        /// Keeps the head in a register, yet stores it even if `take` panics.
        struct Rest<'a, T>(&'a [MaybeUninit<T>], usize, &'a mut usize);
        impl<T> Drop for Rest<'_, T> {
            #[inline(always)]
            fn drop(&mut self) {
                *self.2 = self.1 - self.0.len();
            }
        }
        let mut rest = Rest(&self.items[self.head..], self.items.len(), &mut self.head);
        while let [first, later @ ..] = rest.0 {
            // SAFETY: `rest` starts at the head, so all of it is initialized.
            if !is_due(context, unsafe { first.assume_init_ref() }) {
                break;
            }
            rest.0 = later;
            // SAFETY: as above, and the head has moved past `first`, so that is read only once.
            let (item, later) = unsafe { (first.assume_init_read(), later.assume_init_ref()) };
            take(context, item, later)?;
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn as_slice(&self) -> &[T] {
        // SAFETY: `head` is in range, and the items from there on are initialized.
        unsafe { self.items.get_unchecked(self.head..).assume_init_ref() }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.items.len() - self.head
    }

    /// How many items have been pushed since it was last compacted.
    #[inline(always)]
    pub(crate) fn written(&self) -> usize {
        self.items.len()
    }

    /// Reuses the room of the items that were popped.
    pub(crate) fn compact(&mut self) {
        self.items.drain(..std::mem::take(&mut self.head));
    }
}

impl<T> Drop for Buffer<'_, T> {
    fn drop(&mut self) {
        while self.pop().is_some() {}
        if (1..=MAX_SPARE_BYTES).contains(&(self.items.capacity() * size_of::<T>())) {
            let mut items = ManuallyDrop::new(std::mem::take(&mut self.items));
            let (start, capacity) = (items.as_mut_ptr().cast(), items.capacity());
            self.home.spares().push(Spare {
                start,
                capacity,
                item: Layout::new::<T>(),
                purpose: self.purpose,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::VecDeque;
    use std::rc::Rc;

    #[test]
    fn behaves_as_a_deque_and_drops_each_item_once() {
        let (pool, mut rng, alive) = (Pool::default(), fastrand::Rng::with_seed(1), Rc::new(()));
        for _ in 0..20 {
            let (mut buffer, mut model) = (pool.take::<(u32, Rc<()>)>(), VecDeque::new());
            for n in 0..rng.u32(..300) {
                match rng.u8(..8) {
                    0 => buffer.compact(),
                    1 => {
                        let take = |model: &mut VecDeque<_>, item, later: &[_]| {
                            assert_eq!(Some(item), model.pop_front());
                            if later.len() % 3 == 0 { Err(()) } else { Ok(()) }
                        };
                        let _ = buffer.pop_while(&mut model, |_, item| item.0 % 4 != 0, take);
                    }
                    2..4 => assert_eq!(buffer.pop(), model.pop_front()),
                    _ => {
                        if n % 2 == 0 {
                            buffer.push((n, alive.clone()))
                        } else {
                            buffer.send((n, alive.clone()))
                        }
                        model.push_back((n, alive.clone()));
                    }
                }
                assert!(buffer.as_slice().iter().eq(&model));
            }
        }
        assert_eq!(Rc::strong_count(&alive), 1);
    }

    #[test]
    fn memory_that_has_moved_is_borrowed_back() {
        let pools = [Pool::default(), Pool::default()];
        for round in 0..3 {
            let mut buffer = pools[0].take_or_borrow(&pools);
            assert_eq!(buffer.items.capacity() > 0, round > 0);
            buffer.push(1u64);
            buffer.move_to(&pools[1]);
        }
        assert_eq!(pools.each_ref().map(|pool| pool.spares().len()), [0, 1]);
    }

    #[test]
    fn memory_is_reused_only_for_the_same_layout_and_caller() {
        fn take<T>(pool: &Pool) -> Buffer<'_, T> {
            pool.take()
        }
        let pool = Pool::default();
        take(&pool).push(1u64);
        take(&pool).push(());
        assert_eq!(take::<[u32; 2]>(&pool).items.capacity(), 0);
        assert_eq!(pool.take::<u64>().items.capacity(), 0);
        assert!(take::<f64>(&pool).items.capacity() > 0);
    }
}
