//! One example at a time, as VW's Python class takes them. A run would take longer to start.

use std::sync::Arc;

use super::{Form, answered, linked, probabilities_of};
use crate::error::Place;
use crate::example::{ClassName, Expander, LabelKind};
use crate::input::Origin;
use crate::input::text::{Dialect, parse};
use crate::learners::linear::Scratch;
use crate::model::Model;
use crate::options::Options;
use crate::reductions::{Role, class_scores, reduce};
use crate::train::{Admission, Answer, Settings, learn_now};
use crate::{Error, Result};

/// What VW's class returns for each kind of problem.
#[cfg_attr(feature = "python", derive(pyo3::IntoPyObject))]
pub enum Prediction {
    /// A regression's prediction, or -1 or 1.
    Number(f32),
    /// A class; for a name, its place from 1.
    Class(i64),
    /// One per class or candidate.
    Numbers(Vec<f32>),
    Classes(Vec<i64>),
}

pub struct Outcome {
    /// Made before the example was learned.
    pub prediction: Prediction,
    /// The score of that prediction, before clipping and the link.
    pub score: f32,
    /// The loss times the importance, if the example has a label.
    pub loss: Option<f32>,
    pub importance: f32,
}

/// Parser settings and buffers that are kept between examples. The model's options must not change.
pub struct Session {
    options: Options,
    dialect: Dialect,
    expander: Expander,
    form: Form,
    scratch: Scratch,
}

impl Session {
    pub fn new(model: &Model, form: Form) -> Self {
        let options = model.options().clone();
        let (dialect, expander) = (model.dialect(options.keep_names), model.expander());
        Self { options, dialect, expander, form, scratch: Scratch::default() }
    }

    /// Answers the one example of `text`, and perhaps learns it. A bad one changes nothing.
    pub fn step(&mut self, model: &mut Model, text: &str, learning: bool) -> Result<Outcome> {
        if learning {
            model.body.online()?;
        }
        let parsed =
            Arc::new(parse(&self.dialect, if text.is_empty() { b"|" } else { text.as_bytes() }, 1));
        if parsed.count() != 1 {
            let cause = format!("found {} examples; expected one", parsed.count());
            return Err(Error::data(Place::default(), cause));
        }
        let (options, batch, mark) =
            (&self.options, self.expander.expand(&parsed, 0, 1), model.mark());
        let settings = Settings { placeholders: !learning, ..Settings::default() };
        let mut admission = Admission::new(&settings, Origin::Text("the example".into()), learning);
        if learning && let Some((_, dense)) = model.first_columns(&batch, 0) {
            let (online, problem) = model.online_mut()?;
            online.arrange(problem, dense)?;
        }
        let mut lanes = model.lane_scores(&batch)?;
        let targets = admission.admit(options, &mut model.problem.labels, &batch, 0, 1)?.targets;
        let target = &targets.list[0];
        if target.role == Role::Learned {
            learn_now(model, &batch, &targets, &mut self.scratch)
                .inspect_err(|_| model.rewind(mark))?;
        }
        // Classes that have just joined had no weights.
        lanes.resize(lanes.len().max(model.problem.lanes()), 0.0);
        let (label, scores) =
            (targets.resolved(target), &*class_scores(&mut lanes, options.members()));
        let labels = &model.problem.labels;
        let (classes, unit, batch) = (&labels.classes, labels.counters.target_unit, &batch);
        let (decision, ranked) = (reduce(options).decide(options, classes, label, scores), None);
        let answer =
            Answer { options, classes, batch, example: 0, label, scores, ranked, decision, unit };
        if target.role == Role::Learned {
            answer.record(reduce(options), &mut model.statistics);
        }
        let score = scores.get(decision.choice).or(scores.first()).copied().unwrap_or(0.0);
        Ok(Outcome {
            prediction: self.prediction(&answer),
            score: answer.located(score),
            loss: (target.role != Role::Unlabelled).then_some(decision.loss * target.importance),
            importance: target.importance,
        })
    }

    /// The hash of a namespace, or of a feature in it.
    pub fn hash(&self, namespace: &str, feature: Option<&str>) -> u32 {
        let hasher = self.options.features.hasher();
        let seed = hasher.namespace(namespace.as_bytes());
        feature.map_or(seed, |name| hasher.name(name.as_bytes(), seed))
    }

    /// VW's rates also decay with examples that it only predicts, if they have labels.
    pub fn advance_clock(model: &mut Model, importance: f64) {
        model.problem.labels.counters.importance += importance;
    }

    fn prediction(&self, answer: &Answer) -> Prediction {
        let (label, choice, ids) =
            (answer.options.shape().label, answer.decision.choice, &answer.batch.parsed.classes);
        let number = |name: &ClassName| match name {
            ClassName::Integer(number) => *number,
            ClassName::Boolean(_) | ClassName::Text(_) => {
                answer.classes.position(name).map_or(0, |at| at as i64 + 1)
            }
        };
        let mut numbers = Vec::new();
        match (label, self.form) {
            (LabelKind::Number, _) => return Prediction::Number(linked(answer, 0)),
            (LabelKind::Binary, _) => {
                let sign = if choice == answer.classes.lowest() { -1.0 } else { 1.0 };
                return Prediction::Number(sign);
            }
            (LabelKind::Candidates, Form::Answer) => return Prediction::Class(ids[choice]),
            (LabelKind::Set, Form::Answer) => {
                return Prediction::Classes(answered(answer).map(|own| number(own.0)).collect());
            }
            (_, Form::Answer) => {
                return Prediction::Class(answer.classes.names().get(choice).map_or(0, number));
            }
            (_, Form::Probabilities) => probabilities_of(answer, &mut numbers),
            (_, Form::Scores) => {
                numbers.extend((0..answer.scores.len()).map(|at| linked(answer, at)))
            }
            (_, Form::Rank) => {
                let mut order: Vec<_> = (0..ids.len()).collect();
                order.sort_by_key(|&at| ids[at]);
                numbers.extend(order.into_iter().map(|at| answer.scores[at]));
            }
        }
        if label.is_per_class() {
            numbers = answer.classes.in_order().map(|at| numbers[at]).collect();
        }
        Prediction::Numbers(numbers)
    }
}
