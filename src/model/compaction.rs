//! Making a compact model: how many of the weights fit.
//!
//! A weight's importance is |w| × scale × count^¼, for a feature of that scale seen `count` times.
//! The least important weights are dropped, up to a share of the sum of squared importances.

use super::Model;
use crate::Result;
use crate::error::require;
use crate::learners::{Body, Pruning};
use crate::pruned::Importances;

/// Unless a size is given, a model is not cut below this many bytes.
const SMALL_ENOUGH: usize = 1 << 17;
/// The features whose frequencies it keeps, for its reasons.
const MARGINALS: usize = 512;
/// The header may take 1 / `HEADER_PARTS` of the file. If it is larger, what only reasons and
/// intervals need is dropped.
const HEADER_PARTS: usize = 3;
/// Then the table of inverse document frequencies is coarsened in at most this many steps, the rarest words first.
const IDF_STEPS: u8 = 16;
/// Bisection steps in the search for the share to drop.
const BISECTIONS: usize = 16;

impl Model {
    /// A model that only predicts, in a file of at most `max_bytes`.
    pub fn compacted(&self, max_bytes: Option<usize>) -> Result<Self> {
        let Some(Pruning { tables, usual_share, build }) =
            self.body.predictor()?.pruning(&self.problem)?
        else {
            let size = self.to_bytes()?.len();
            require(max_bytes.is_none_or(|most| most >= size), || {
                format!(
                    "this model is compact already, and its smallest size is {size} bytes; start from the whole model"
                )
            })?;
            return self.try_clone();
        };
        let importances = [&tables[0], &tables[1]].map(|own| Importances::of(own));
        // A row's scale has the importance of its largest hidden weight.
        let thresholds = |share| [0, 1, 1].map(|kind| importances[kind].threshold(share));
        let size = |share| -> usize {
            let sizes = tables.iter().zip(thresholds(share));
            sizes.flat_map(|(own, least)| own.iter().map(move |table| table.size(least))).sum()
        };
        let body = |share| {
            let least: [f32; 3] = thresholds(share);
            let pack = |kind: usize| tables[kind].iter().map(|own| own.pack(least[kind])).collect();
            build([0, 1, 2].map(pack)).map(Body::Fixed)
        };
        let mut model = Self { sketches: Vec::new(), ..self.with_body(body(1.0)?) };
        model.problem.options.keep_names = false;
        model.statistics.marginals.thin(MARGINALS);
        let mut smallest = model.to_bytes()?.len();
        if max_bytes.is_some_and(|most| smallest > most / HEADER_PARTS) {
            (model.statistics.marginals, model.statistics.calibration.spread) = Default::default();
            smallest = model.to_bytes()?.len();
        }
        for rarities in 1..=IDF_STEPS {
            let wanted = max_bytes.is_some_and(|most| smallest > most / HEADER_PARTS);
            if wanted && model.layout.as_mut().is_some_and(|layout| layout.coarsen_idf(rarities)) {
                smallest = model.to_bytes()?.len();
            }
        }
        let fixed = smallest - size(1.0);
        let share = match max_bytes {
            Some(most) => {
                require(most >= smallest, || {
                    format!(
                        "this model cannot be made as small as {most} bytes; the smallest size is {smallest} bytes"
                    )
                })?;
                least_share(1.0, |share| fixed + size(share) <= most)
            }
            None => least_share(usual_share, |share| size(share) <= SMALL_ENOUGH),
        };
        Self { body: body(share)?, ..model }.expecting_dense()
    }
}

/// The least share that `fits`, or else `most`.
fn least_share(most: f64, fits: impl Fn(f64) -> bool) -> f64 {
    if fits(0.0) {
        return 0.0;
    }
    let (mut low, mut high) = (0.0, most);
    for _ in 0..if fits(most) { BISECTIONS } else { 0 } {
        let middle = (low + high) / 2.0;
        *(if fits(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}
