//! How often a class with a given score was the true one, over all classes alike.

/// Nodes per doubling of a score's distance from -1 or 1. Under the squared loss a score is about
/// 2p - 1, so that is where rare events differ.
const PER_OCTAVE: usize = 3;
/// The nodes from one whole score to the next: five doublings.
const PER_UNIT: usize = 5 * PER_OCTAVE;
/// The nodes cover scores from -2 to 2.
const NODES: usize = 4 * PER_UNIT + 1;
/// The strength, in examples per node, of the prior p = (score + 1) / 2.
const PRIOR_EXAMPLES: f64 = 0.25;
/// The prior's probabilities stay this far from 0 and 1.
const PRIOR_DOUBT: f64 = 0.03;
/// A rare class only gets low scores, where common classes would outnumber it. So a class with less
/// than `RARE_SHARE` of the mean class weight is weighted up, by at most `MAX_BOOST`.
const RARE_SHARE: f64 = 0.25;
const MAX_BOOST: f64 = 4.0;
/// Maps a distance d in [0, 1] to 1 + 31 d, which spans five doublings.
const STRETCH: f64 = 31.0;
/// Keeps odds finite and above 0.
const LEAST_RATE: f64 = 1e-9;

/// The node at or below a score, and how far the score is on the way to the next.
#[inline]
fn locate(score: f32) -> (usize, f64) {
    let size = f64::from(score.abs().min(2.0));
    // A float's bits are its logarithm, straightened between powers of two and exact everywhere.
    let bits = (1.0 + STRETCH * (size - 1.0).abs()).to_bits() - 1f64.to_bits();
    let steps = bits as i64 as f64 * (PER_OCTAVE as f64 / (1u64 << 52) as f64);
    let from_zero = PER_UNIT as f64 + steps.copysign(size - 1.0);
    let place = (2 * PER_UNIT) as f64 + from_zero.copysign(f64::from(score));
    let node = (place as u32).min(NODES as u32 - 2);
    (node as usize, place - f64::from(node))
}

/// The prior probability at each node.
const PRIOR_RATES: [f64; NODES] = {
    let (mut rates, mut node) = ([PRIOR_DOUBT; NODES], 0);
    while node <= NODES / 2 {
        let steps = node.saturating_sub(PER_UNIT);
        let within = 1.0 + (steps % PER_OCTAVE) as f64 / PER_OCTAVE as f64;
        let distance = ((1 << (steps / PER_OCTAVE)) as f64 * within - 1.0) / STRETCH;
        rates[node] = PRIOR_DOUBT + (0.5 - PRIOR_DOUBT) * distance;
        rates[NODES - 1 - node] = 1.0 - rates[node];
        node += 1;
    }
    rates
};

/// Weights by score. Each score is shared between the two nodes around it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram {
    /// Per node: the weight of all scores, that of the true classes', and the weighted sum of all
    /// scores' places, since in a tail most lie to one side. Empty until the first example.
    pub nodes: Vec<[f64; 3]>,
    /// The weight of each class's examples, by position, from when there are three.
    pub classes: Vec<f64>,
    pub weight: f64,
    /// The sum of the squared weights. The effective sample size is weight² / squares.
    pub squares: f64,
}

impl Histogram {
    /// Whether it has the nodes that scores are looked up in.
    pub fn is_whole(&self) -> bool {
        [0, NODES].contains(&self.nodes.len())
    }

    /// Counts an example whose true classes are at these positions.
    #[inline]
    pub fn add(&mut self, weight: f64, scores: &[f32], truth: &[u32]) {
        self.nodes.resize(NODES, [0.0; 3]);
        if scores.len() > 2 {
            self.classes.resize(self.classes.len().max(scores.len()), 0.0);
        }
        let rare = RARE_SHARE * self.classes.iter().sum::<f64>() / scores.len() as f64;
        for (position, &score) in scores.iter().enumerate() {
            let seen = self.class_weight(position);
            let weight = if seen < rare { weight * (rare / seen).min(MAX_BOOST) } else { weight };
            let (node, onward) = locate(score);
            let own = [1.0, f64::from(truth.contains(&(position as u32))), node as f64 + onward];
            for (sums, share) in self.nodes[node..node + 2].iter_mut().zip([1.0 - onward, onward]) {
                *sums = std::array::from_fn(|at| sums[at] + weight * share * own[at]);
            }
        }
        for &class in truth {
            self.classes.get_mut(class as usize).into_iter().for_each(|own| *own += weight);
        }
        self.weight += weight;
        self.squares += weight * weight;
    }

    fn class_weight(&self, position: usize) -> f64 {
        self.classes.get(position).copied().unwrap_or(0.0)
    }

    /// Reorders the classes. `own` gives the old position of each class in the new order.
    pub fn align(&mut self, own: impl Iterator<Item = Option<usize>>) {
        if !self.classes.is_empty() {
            self.classes = own.map(|own| own.map_or(0.0, |own| self.class_weight(own))).collect();
        }
    }

    /// Builds a merged histogram. `sum` gets a getter for one number, and gives its merged value.
    pub fn from_sums(classes: usize, sum: impl Fn(&dyn Fn(&Self) -> f64) -> f64) -> Self {
        let cell = |node: usize, column: usize| {
            sum(&|own| own.nodes.get(node).map_or(0.0, |cells| cells[column]))
        };
        let weight = sum(&|own| own.weight);
        let nodes = if weight > 0.0 { 0..NODES } else { 0..0 };
        Self {
            nodes: nodes.map(|node| [0, 1, 2].map(|column| cell(node, column))).collect(),
            classes: (0..classes).map(|at| sum(&|own| own.class_weight(at))).collect(),
            weight,
            squares: sum(&|own| own.squares),
        }
    }

    /// The isotonic fit: neighbours whose rates fall are pooled, and the pools' centres joined.
    pub fn curve(&self) -> Curve {
        let per_example = if self.squares > 0.0 { self.weight / self.squares } else { 0.0 };
        // Each pool has its examples, the true ones among them, and the sum of their places.
        let (mut pools, mut count) = ([[0.0; 3]; NODES], 0);
        for (node, prior) in PRIOR_RATES.into_iter().enumerate() {
            let seen = self.nodes.get(node).copied().unwrap_or_default();
            let believed = [1.0, prior, node as f64];
            let mut pool: [f64; 3] =
                std::array::from_fn(|at| seen[at] * per_example + PRIOR_EXAMPLES * believed[at]);
            while count > 0 && pools[count - 1][1] * pool[0] > pool[1] * pools[count - 1][0] {
                count -= 1;
                pool = std::array::from_fn(|at| pool[at] + pools[count][at]);
            }
            pools[count] = pool;
            count += 1;
        }
        let mut centres = pools[..count].iter().map(|[all, right, sum]| (sum / all, right / all));
        let (mut below, mut above) = (None, centres.next());
        Curve(std::array::from_fn(|node| {
            while above.is_some_and(|(place, _)| place <= node as f64) {
                (below, above) = (above, centres.next());
            }
            let rate = match (below, above) {
                (Some((from, low)), Some((to, high))) => {
                    low + (high - low) * (node as f64 - from) / (to - from)
                }
                _ => below.or(above).map_or(0.5, |(_, rate)| rate),
            };
            rate.clamp(LEAST_RATE, 1.0 - LEAST_RATE)
        }))
    }
}

/// The rate of true classes at each node. It never falls.
pub struct Curve([f64; NODES]);

impl Curve {
    /// The odds that a class with this score is the true one.
    #[inline]
    pub fn odds(&self, score: f32) -> f64 {
        let (node, onward) = locate(score);
        let rate = self.0[node] + (self.0[node + 1] - self.0[node]) * onward;
        // The tie-break keeps the order of scores where the curve is flat.
        let score = f64::from(if score.is_nan() { 0.0 } else { score.clamp(f32::MIN, f32::MAX) });
        let scale = 1.0 + score.abs();
        rate * (scale + super::TIE_BREAK * score) / ((1.0 - rate) * scale)
    }
}
