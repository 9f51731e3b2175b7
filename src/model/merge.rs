//! Combining models that were trained apart from a common base. The learner merges the weights.

use super::curves::{Purpose, common_curves};
use super::units::common_unit;
use super::{Calibration, Marginals, Model, Priors, Progress, Statistics};
use crate::error::require;
use crate::example::{ClassName, Classes, Policy};
use crate::learners::linear::{Online, Part};
use crate::learners::{Alignment, Base, Body, MergeWeighting, add_increments};
use crate::options::{Options, as_tree, difference};
use crate::reductions::{Counters, Problem};
use crate::{Error, Result};

fn check_alike(first: &Model, other: &Model) -> Result<()> {
    first.body.mergeable().and(other.body.mergeable())?;
    let reads_columns =
        |model: &Model| model.layout.as_ref().is_some_and(|own| !own.columns().is_empty());
    let described = |model: &Model| {
        // The models may differ in their seeds, and in whether they average weights.
        let mut options = Options { seed: 0, ..model.options().clone() };
        options.rule.average = false;
        if !(reads_columns(first) && reads_columns(other)) {
            options.features = options.features.for_text_alone();
        }
        as_tree(&options)
    };
    let Some((name, a, b)) = difference(&described(first), &described(other)) else {
        return Ok(());
    };
    Err(Error::Options(format!("cannot merge models that differ in {name}: {a} and {b}")))
}

/// The classes of all models: those of the first, then newcomers.
fn united_classes(models: &[&Model]) -> Result<Classes> {
    let all = || models.iter().map(|model| model.classes());
    let settled = all().find(|classes| classes.policy() != Policy::Numbered);
    let mut united = settled.unwrap_or(models[0].classes()).clone();
    let most = models[0].options().most_classes();
    let refuse =
        |cause| Error::Options(format!("cannot merge models that differ in classes: {cause}"));
    for classes in all() {
        let closed = classes.policy() != Policy::Open;
        // The last class of an unsettled numbering goes by either name.
        let named = classes.len() - usize::from(classes.policy() == Policy::Numbered);
        for name in &classes.names()[..named] {
            if united.position(name).is_none() {
                united.admit(name, most).map_err(refuse)?;
            }
        }
        if closed && classes.len() != united.len() {
            return Err(refuse(format!("{} and {} of them", classes.len(), united.len())));
        }
    }
    Ok(united)
}

/// Merges `parts`, which all started as `base`, or from nothing.
pub fn merge(parts: &[&Model], base: Option<&Model>, weighting: MergeWeighting) -> Result<Model> {
    require(!parts.is_empty(), || "merging needs at least one model".into())?;
    let all: Vec<&Model> = base.into_iter().chain(parts.iter().copied()).collect();
    all.iter().try_for_each(|model| check_alike(all[0], model))?;
    let started_at = base.map_or(0, |base| base.counters().examples);
    let has_increments = parts.iter().any(|part| part.body.base().is_some());
    let fingerprint = base.filter(|_| has_increments).map(Model::fingerprint).transpose()?;
    for part in parts {
        let fits = match (part.body.base(), base) {
            (Some(own), _) => {
                own.examples == started_at
                    && (started_at == 0
                        || own.fingerprint.is_none()
                        || own.fingerprint == fingerprint)
            }
            (None, Some(base)) => {
                part.counters().examples >= started_at
                    && part.body.mergeable()?.extends(base.as_part()?)?
            }
            (None, None) => true,
        };
        require(fits, || "cannot merge: base is not the model that these started from".into())?;
    }
    // Where the base has other curves or units, the parts have revised them since.
    let (curves, unit) = (common_curves(parts)?, common_unit(parts));
    // An increment's marginals are completed first, while they are still in its base's terms.
    let whole = |model: &Model| match model.body.base().and(base) {
        Some(base) => model.statistics.marginals.on_top_of(&base.statistics.marginals),
        None => model.statistics.marginals.clone(),
    };
    let in_common_terms = |model: &&Model| {
        let unit = unit.filter(|&unit| Some(unit) != model.counters().target_unit);
        if unit.is_none() && model.other_curves(&curves).is_empty() {
            return Ok(None);
        }
        let mut copy = model.try_clone()?;
        copy.statistics.marginals = whole(model);
        copy.set_curves(&curves, Purpose::Merging)?;
        unit.map_or(Ok(()), |unit| copy.set_target_unit(unit)).map(|()| Some(copy))
    };
    let copies = all.iter().map(in_common_terms).collect::<Result<Vec<_>>>()?;
    let marginals = copies.iter().zip(&all).skip(usize::from(base.is_some())).map(|(new, old)| {
        new.as_ref().map_or_else(|| whole(old), |new| new.statistics.marginals.clone())
    });
    let marginals: Vec<_> = marginals.collect();
    let all: Vec<_> =
        copies.iter().zip(all).map(|(new, old)| new.as_ref().unwrap_or(old)).collect();
    let (base, parts) = all.split_at(usize::from(base.is_some()));
    let features =
        &all.iter().find(|own| own.layout.is_some()).unwrap_or(&all[0]).options().features;
    let options = Options { features: features.clone(), ..all[0].options().clone() };
    combine(parts, &marginals, base.first().copied(), options, |problem, base, parts| {
        Online::merged(problem, base, parts, weighting)
    })
}

/// Makes one network with these options of members that were trained on the same encodings. Its
/// scores are the mean of theirs, and it has learned and skipped so many `rows`.
pub fn join(members: &[&Model], options: Options, rows: [u64; 2]) -> Result<Model> {
    let units = |own: &Options| own.network.map(|own| own.hidden as usize);
    let fits = |own: &&Model| {
        units(own.options()).is_some_and(|own| Some(own * members.len()) == units(&options))
    };
    require(!members.is_empty() && members.iter().all(fits), || {
        "the members do not make this network".into()
    })?;
    let marginals: Vec<_> = members.iter().map(|own| own.statistics.marginals.clone()).collect();
    let mut joined = combine(members, &marginals, None, options, |problem, _, parts| {
        Online::joined(problem, parts)
    })?;
    [joined.statistics.examples, joined.statistics.skipped] = rows;
    Ok(joined)
}

/// All that is the same in merging and joining. `weights` gets the problem, the base and the parts.
fn combine(
    parts: &[&Model],
    marginals: &[Marginals],
    base: Option<&Model>,
    options: Options,
    weights: impl FnOnce(&Problem, Part, &[Part]) -> Result<Online>,
) -> Result<Model> {
    let all: Vec<&Model> = base.into_iter().chain(parts.iter().copied()).collect();
    let mut merged = Model::new(options, united_classes(&all)?)?;
    merged.metadata.clone_from(&parts[0].metadata);
    for layout in all.iter().filter_map(|model| model.layout.as_ref()) {
        merged.layout.get_or_insert_with(|| layout.clone()).unite(layout)?;
    }
    if merged.layout == parts[0].layout {
        merged.sketches.clone_from(&parts[0].sketches);
    }
    let nothing = Model::new(merged.options().clone(), merged.classes().clone())?;
    let base = base.unwrap_or(&nothing);
    merged.problem.labels.counters = merge_counters(base, parts, &merged.problem);
    merged.statistics = merge_statistics(&base.statistics, parts, marginals, merged.classes());
    let parts = parts.iter().map(|part| part.as_part()).collect::<Result<Vec<_>>>()?;
    let mut online = weights(&merged.problem, base.as_part()?, &parts)?;
    online
        .arrange(&merged.problem, merged.layout.as_ref().and_then(|own| merged.columns_of(own)))?;
    Ok(Model { body: Body::Online(Box::new(online)), ..merged })
}

fn merge_counters(base: &Model, parts: &[&Model], merged: &Problem) -> Counters {
    let all = || parts.iter().map(|part| part.counters());
    let sum = |field: fn(Counters) -> f64| add_increments(field(base.counters()), all().map(field));
    let mut range = Counters::default().range;
    for part in parts.iter().chain([&base]) {
        let own = part.counters().range;
        let sign = Alignment::new(&part.problem, &base.problem, merged).sign;
        [own.low, own.high].into_iter().for_each(|end| range.widen(sign * end));
    }
    Counters {
        range,
        examples: sum(|own| own.examples as f64) as u64,
        importance: sum(|own| own.importance),
        cost_spread: sum(|own| own.cost_spread),
        cost_size: sum(|own| own.cost_size),
        rate_factor: all().map(|own| own.rate_factor).fold(f32::MAX, f32::min),
        weight_unit: all().filter_map(|own| own.weight_unit).reduce(f32::max),
        target_unit: all().next().and_then(|own| own.target_unit),
    }
}

fn merge_statistics(
    base: &Statistics,
    parts: &[&Model],
    marginals: &[Marginals],
    classes: &Classes,
) -> Statistics {
    let all = || parts.iter().map(|part| &part.statistics);
    let sum = |field: &dyn Fn(&Statistics) -> f64| add_increments(field(base), all().map(field));
    let aligned = |part: &&Model| {
        let mut calibration = part.statistics.calibration.clone();
        calibration
            .histogram
            .align(classes.names().iter().map(|name| part.classes().position(name)));
        calibration
    };
    let calibrations: Vec<_> = parts.iter().map(aligned).collect();
    let prior = |(position, name): (usize, &ClassName)| {
        let of = |own: &Statistics, position: Option<usize>, column: usize| {
            let found = own.priors.as_ref().zip(position).and_then(|(own, at)| own.classes.get(at));
            found.map_or(0.0, |counts| counts[column])
        };
        [0, 1].map(|column| {
            let own = |part: &&Model| of(&part.statistics, part.classes().position(name), column);
            add_increments(of(base, Some(position), column), parts.iter().map(own))
        })
    };
    let priors = || Priors { classes: classes.names().iter().enumerate().map(prior).collect() };
    Statistics {
        priors: parts.iter().all(|part| part.statistics.priors.is_some()).then(priors),
        loss: sum(&|r| r.loss),
        importance: sum(&|r| r.importance),
        examples: sum(&|r| r.examples as f64) as u64,
        skipped: sum(&|r| r.skipped as f64) as u64,
        progress: Progress::merged(&base.progress, &Vec::from_iter(all().map(|own| own.progress))),
        marginals: Marginals::merged(&base.marginals, marginals),
        calibration: Calibration::merged(&base.calibration, &calibrations),
    }
}

impl Model {
    fn as_part(&self) -> Result<(&Problem, &Online)> {
        Ok((&self.problem, self.body.mergeable()?))
    }

    fn fingerprint(&self) -> Result<u32> {
        self.body.mergeable()?.fingerprint(&self.problem)
    }

    /// The same model in fewer slots. Features that come to share one have their weights added.
    pub fn with_fewer_bits(&self, bits: u32) -> Result<Self> {
        require(bits <= self.options().bits, || "these bits cannot be reduced".into())?;
        let mut narrow = self.with_body(Body::Untrained);
        narrow.problem.options.bits = bits;
        narrow.body = Body::Online(Box::new(self.body.online()?.with_fewer_bits(&narrow.problem)?));
        Ok(narrow)
    }

    /// This model with only the rows that differ from `base`. It can only be passed to [`merge`].
    pub fn increment(&self, base: &Self) -> Result<Self> {
        check_alike(self, base)?;
        let changes = self.body.online()?.changes_since(&self.problem, base.as_part()?)?;
        let marginals = self.statistics.marginals.changes_since(&base.statistics.marginals);
        let base =
            Base { examples: base.counters().examples, fingerprint: Some(base.fingerprint()?) };
        let mut increment = self.with_body(Body::Increment(base, Box::new(changes)));
        increment.statistics.marginals = marginals;
        Ok(increment)
    }
}
