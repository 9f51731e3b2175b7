//! Each reduction's targets and decisions, on cases worked by hand.

use super::*;
use crate::example::{ClassName, LabelKind, Policy};
use crate::input::text::parse;
use crate::model::Model;
use crate::options::Reduction::*;

fn model(reduction: Reduction) -> Model {
    let classes = match reduction.shape().label {
        LabelKind::Binary => Classes::new(Policy::Signs, [-1, 1].map(ClassName::Integer).into()),
        LabelKind::Class | LabelKind::Costs | LabelKind::Set => Classes::numbered(3),
        LabelKind::Number | LabelKind::Candidates => Classes::new(Policy::Open, Vec::new()),
    };
    Model::new(Options { reduction, ..Options::default() }, classes).unwrap()
}

/// Resolves the one example of `text` for learning.
fn resolve(model: &Model, text: &str) -> (Result<Targets, String>, LabelState) {
    let (mut state, mut targets) = (model.labels().clone(), Targets::default());
    let parsed = parse(&model.dialect(false), text.as_bytes(), 1);
    let outcome =
        Resolver::new(model.options(), &mut state).resolve(&parsed, Purpose::Learn, &mut targets);
    (outcome.map(|()| targets), state)
}

const BLOCK: &str = "1:2 | a\n2:5 | b\n3:3 | c";

#[test]
fn labels_set_the_range_of_predictions() {
    let cases = [
        (Regression, "7 | a", 0.0, 7.0),
        (Binary, "-1 | a", -1.0, 0.0),
        (Oaa, "2 | a", -1.0, 1.0),
        (Woaa, "2 | a", -1.0, 1.0),
        (Csoaa, "1:-2 2:4 | a", -2.0, 4.0),
        (Wap, "1:-2 2:4 | a", -1.0, 1.0),
        (LdfRegression, BLOCK, 0.0, 5.0),
        (LdfClassifier, BLOCK, -1.0, 1.0),
        (LdfPairs, BLOCK, -1.0, 1.0),
    ];
    for (reduction, text, low, high) in cases {
        let counters = resolve(&model(reduction), text).1.counters;
        assert_eq!((counters.examples, counters.range), (1, Bounds { low, high }), "{reduction:?}");
    }
}

#[test]
fn scores_become_a_choice_and_its_loss() {
    let cases: [(_, _, &[f32], _, _); 9] = [
        (Regression, "2 | a", &[-4.0], 0, 4.0),
        (Binary, "1 | a", &[0.0], 0, 1.0),
        (Oaa, "2 | a", &[1.5, 2.0, 2.0], 1, 0.0),
        (Woaa, "2 | a", &[0.0, 0.0, 0.0], 0, 1.0),
        // Class 1 is not allowed, and the loss is the regret.
        (Csoaa, "2:1 3:4 | a", &[-9.0, 2.0, 1.0], 2, 3.0),
        (Wap, "2:1 3:4 | a", &[9.0, 2.0, 1.0], 1, 0.0),
        // The first of equals wins, and the loss is its whole cost.
        (LdfRegression, BLOCK, &[1.0, 0.0, 0.0], 1, 5.0),
        (LdfClassifier, BLOCK, &[0.0, 0.0, 1.0], 0, 2.0),
        (LdfPairs, BLOCK, &[0.0, 0.0, -1.0], 2, 3.0),
    ];
    for (reduction, text, scores, choice, loss) in cases {
        let model = model(reduction);
        let (targets, state) = resolve(&model, text);
        let targets = targets.unwrap();
        let label = targets.resolved(&targets.list[0]);
        let decision =
            reduce(model.options()).decide(model.options(), &state.classes, label, scores);
        assert_eq!(decision, Decision { choice, loss }, "{reduction:?}");
    }
}

#[test]
fn a_bad_label_changes_nothing() {
    // Class 0 would settle the numbering.
    for (reduction, text) in
        [(Oaa, "4 | a"), (Csoaa, "0:1 1:2 1:3 | a"), (LdfPairs, "1:0 | a\n2 | b")]
    {
        let model = model(reduction);
        let (outcome, state) = resolve(&model, text);
        assert!(outcome.is_err() && state == *model.labels(), "{reduction:?}");
    }
}

#[test]
fn gaps_between_costs_are_shared_among_the_cheaper_classes() {
    let targets = resolve(&model(Wap), "1:1 2:0 3:2 | a").0.unwrap();
    assert_eq!(wap::Wap.largest_weight(targets.resolved(&targets.list[0])), 1.5);
}
