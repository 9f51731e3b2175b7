//! Noticing input that is sorted by label. Its progressive loss looks excellent, and its model
//! answers the last class for everything.

/// Short runs, such as `partial_fit` calls, are pooled into a window of this many examples.
const WINDOW: u64 = 64;
/// A window, and the examples before it, must each number this many to be compared.
const FEWEST: u64 = 20;
/// A class surges if a window has at least `SURGE_EXAMPLES` of it, and its share there is at least
/// `SURGE_FACTOR` times its share before.
const SURGE_EXAMPLES: u64 = 10;
const SURGE_FACTOR: f64 = 5.0;
/// Earlier classes are crowded out once surging ones make up this percentage of a window.
const CROWDING_PERCENT: u64 = 80;
/// Input is sorted if shuffling would give at least `LEAST_CHANGES` changes of class, and more than
/// `SORTED_FACTOR` times as many as it has.
const LEAST_CHANGES: f64 = 100.0;
const SORTED_FACTOR: f64 = 20.0;

/// Counts how often the class changes from one example to the next.
#[derive(Clone, Default)]
pub struct Sortedness {
    examples_by_class: Vec<u64>,
    last: usize,
    changes: u64,
    /// The examples of the latest runs, which are among `examples_by_class` too.
    window: Vec<u64>,
    /// The examples that a loaded model came with, and its number of classes then.
    inherited: (u64, usize),
}

impl Sortedness {
    #[inline]
    pub fn add(&mut self, class: usize) {
        if class >= self.examples_by_class.len() {
            self.examples_by_class.resize(class + 1, 0);
        }
        self.examples_by_class[class] += 1;
        self.changes += u64::from(std::mem::replace(&mut self.last, class) != class);
    }

    /// Notes the examples of a loaded model, whose classes were not counted in this process.
    pub fn inherit(&mut self, examples: u64, classes: usize) {
        if self.examples_by_class.is_empty() && examples > 0 {
            self.inherited = (examples, classes);
        }
    }

    /// Counts the examples of a later run. Streams often come in batches of one class each.
    pub fn absorb(&mut self, later: &Self) {
        if self.window.iter().sum::<u64>() >= WINDOW || self.earlier_examples() < FEWEST {
            self.window.clear();
        }
        for counts in [&mut self.examples_by_class, &mut self.window] {
            counts.resize(counts.len().max(later.examples_by_class.len()), 0);
            counts.iter_mut().zip(&later.examples_by_class).for_each(|(a, b)| *a += b);
        }
        self.changes += later.changes;
        self.last = later.last;
    }

    /// Empty counts for the next run, which remember the last class seen.
    pub fn successor(&self) -> Self {
        Self { last: self.last, ..Self::default() }
    }

    fn earlier_examples(&self) -> u64 {
        let all = self.inherited.0 + self.examples_by_class.iter().sum::<u64>();
        all - self.window.iter().sum::<u64>()
    }

    /// Whether most of the window is of classes that were new or rare before it.
    pub fn crowds_out_earlier_classes(&self) -> bool {
        let (earlier, latest) = (self.earlier_examples(), self.window.iter().sum::<u64>());
        // Inherited examples may all be of any one of the inherited classes.
        let at_most_before = |class: usize| {
            let inherited = if class < self.inherited.1 { self.inherited.0 } else { 0 };
            let count = |counts: &[u64]| counts.get(class).copied().unwrap_or(0);
            inherited + count(&self.examples_by_class) - count(&self.window)
        };
        let surges = |&(class, &count): &(usize, &u64)| {
            let share_before = at_most_before(class) as f64 / earlier as f64;
            count >= SURGE_EXAMPLES && count as f64 / latest as f64 >= SURGE_FACTOR * share_before
        };
        let surging: u64 = self.window.iter().enumerate().filter(surges).map(|(_, n)| n).sum();
        let classes = 0..self.examples_by_class.len().max(self.inherited.1);
        earlier.min(latest) >= FEWEST
            && 100 * surging >= CROWDING_PERCENT * latest
            && classes.filter(|&class| at_most_before(class) > 0).count() > 1
    }

    /// In shuffled input, the expected number of changes is n - Σ count² / n.
    pub fn is_sorted(&self) -> bool {
        let counts = || self.examples_by_class.iter().map(|&count| count as f64);
        let examples: f64 = counts().sum();
        let expected = examples - counts().map(|count| count * count).sum::<f64>() / examples;
        expected >= LEAST_CHANGES && SORTED_FACTOR * (self.changes as f64) < expected
    }
}
