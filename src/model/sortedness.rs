//! Noticing input that is sorted by label. Its progressive loss looks excellent, and its model
//! answers the last class for everything.

/// Counts how often the class changes from one example to the next.
#[derive(Clone, Default)]
pub struct Sortedness {
    examples_by_class: Vec<u64>,
    last: usize,
    changes: u64,
}

impl Sortedness {
    /// Counts the next example.
    #[inline]
    pub fn add(&mut self, class: usize) {
        if class >= self.examples_by_class.len() {
            self.examples_by_class.resize(class + 1, 0);
        }
        self.examples_by_class[class] += 1;
        self.changes += u64::from(std::mem::replace(&mut self.last, class) != class);
    }

    /// Counts the examples of a later run. Streams often come in batches of one class each.
    pub fn absorb(&mut self, later: &Self) {
        let len = self.examples_by_class.len().max(later.examples_by_class.len());
        self.examples_by_class.resize(len, 0);
        self.examples_by_class.iter_mut().zip(&later.examples_by_class).for_each(|(a, b)| *a += b);
        self.changes += later.changes;
        self.last = later.last;
    }

    /// Ready for the examples that follow these.
    pub fn successor(&self) -> Self {
        Self { last: self.last, ..Self::default() }
    }

    /// Whether shuffled input would have had many changes, and twenty times as many as this.
    pub fn is_sorted(&self) -> bool {
        let counts = || self.examples_by_class.iter().map(|&count| count as f64);
        let examples: f64 = counts().sum();
        let expected = examples - counts().map(|count| count * count).sum::<f64>() / examples;
        expected >= 100.0 && 20.0 * (self.changes as f64) < expected
    }
}
