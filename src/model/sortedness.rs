//! Noticing input that is sorted by label. Its progressive loss looks excellent, and its model
//! answers the last class for everything.

/// Runs shorter than this are judged together with those that follow.
const WINDOW: u64 = 64;
/// Fewer examples than this, before a window or in it, show nothing.
const FEWEST: u64 = 20;
/// A class surges if a window has at least so many of its examples,
const SURGE_EXAMPLES: u64 = 10;
/// and its share there is at least so many times its share before.
const SURGE_FACTOR: f64 = 5.0;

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

    /// Notes what the model has learned, if that was not counted here.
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

    /// Ready for the examples that follow these.
    pub fn successor(&self) -> Self {
        Self { last: self.last, ..Self::default() }
    }

    fn earlier_examples(&self) -> u64 {
        let all = self.inherited.0 + self.examples_by_class.iter().sum::<u64>();
        all - self.window.iter().sum::<u64>()
    }

    /// Whether four fifths of the latest examples are of classes that were new or rare until then.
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
            && 5 * surging >= 4 * latest
            && classes.filter(|&class| at_most_before(class) > 0).count() > 1
    }

    /// Whether shuffled input would have had many changes, and twenty times as many as this.
    pub fn is_sorted(&self) -> bool {
        let counts = || self.examples_by_class.iter().map(|&count| count as f64);
        let examples: f64 = counts().sum();
        let expected = examples - counts().map(|count| count * count).sum::<f64>() / examples;
        expected >= 100.0 && 20.0 * (self.changes as f64) < expected
    }
}
