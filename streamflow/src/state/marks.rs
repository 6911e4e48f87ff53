//! Which entries of a table have changed since the last checkpoint.

/// A bit for each id. While it is off, every entry counts as changed, and marking one costs a single test.
#[derive(Default)]
pub struct Marks {
    is_on: bool,
    words: Vec<u64>,
}

impl Marks {
    #[inline(always)]
    pub(crate) fn mark(&mut self, id: usize) {
        if self.is_on {
            self.set(id);
        }
    }

    #[cold]
    #[inline(never)]
    fn set(&mut self, id: usize) {
        if id / 64 >= self.words.len() {
            self.words.resize(id / 64 + 1, 0);
        }
        self.words[id / 64] |= 1 << (id % 64);
    }

    pub(crate) fn is_on(&self) -> bool {
        self.is_on
    }

    /// For a change that marks cannot describe, such as entries that have moved or gone.
    #[inline]
    pub(crate) fn give_up(&mut self) {
        self.is_on = false;
    }

    pub(crate) fn restart(&mut self) {
        self.is_on = true;
        self.words.clear();
    }

    pub(crate) fn has(&self, id: usize) -> bool {
        !self.is_on || self.words.get(id / 64).is_some_and(|word| word >> (id % 64) & 1 == 1)
    }

    /// The ids below `count` that have changed, in order.
    pub(crate) fn ids(&self, count: usize) -> impl Iterator<Item = usize> {
        let word = |index| if self.is_on { self.words.get(index).copied().unwrap_or(0) } else { u64::MAX };
        let ids = (0..count.div_ceil(64)).flat_map(move |index| {
            let rests =
                std::iter::successors(Some(word(index)), |rest: &u64| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| index * 64 + rest.trailing_zeros() as usize)
        });
        ids.take_while(move |&id| id < count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_every_id_until_it_is_started_and_after_it_gives_up() {
        let mut marks = Marks::default();
        marks.mark(1);
        assert!(marks.ids(70).eq(0..70));
        marks.restart();
        [200, 3, 64, 3].into_iter().for_each(|id| marks.mark(id));
        assert!(marks.ids(1000).eq([3, 64, 200]) && marks.has(64) && !marks.has(65));
        marks.give_up();
        assert!(marks.ids(3).eq(0..3) && marks.has(65));
    }
}
