//! Comparing options, and the rule for which of them may change once a model is trained.

use serde::Serialize;
use serde_json::{Value, json};

use super::Options;
use crate::example::{FeatureOptions, LabelKind};

/// The name of an option, with its two values.
pub type Difference = (String, Value, Value);

impl Options {
    /// The first option that `new` changes although it gives the stored numbers their meaning.
    /// Without optimiser state, the mode of the update rule is still open.
    pub fn conflict(&self, new: &Self, has_optimiser_state: bool) -> Option<Difference> {
        // A regression on -1 and 1 may be used as a binary classifier, as in VW.
        let to_binary =
            (self.shape().label, new.shape().label) == (LabelKind::Number, LabelKind::Binary);
        let structure = |own: &Self| {
            // VW's files do not say these two.
            let features = FeatureOptions {
                sort_features: false,
                leave_duplicate_interactions: false,
                ..own.features.clone()
            };
            let mode = if has_optimiser_state { &own.rule } else { &new.rule };
            json!({
                "reduction": if to_binary { new.reduction } else { own.reduction },
                "learner": own.learner,
                "relevance": own.relevance,
                "bits": own.bits,
                "features": as_tree(&features),
                "members": own.costing.map_or(0, |costing| costing.members),
                "hidden": own.network.map_or(0, |network| network.hidden),
                "n_estimators": own.network.map_or(0, |network| network.members),
                "C": own.svm.map(|svm| as_tree(&svm.c)),
                "adaptive": mode.adaptive,
                "normalized": mode.normalized,
                "ftrl": own.rule.ftrl.is_some(),
            })
        };
        difference(&structure(self), &structure(new))
    }
}

/// Options as a tree of plain values. It goes through text, so that an f32 reads as it was typed.
pub fn as_tree(options: &impl Serialize) -> Value {
    let text = serde_json::to_vec(options).unwrap_or_default();
    serde_json::from_slice(&text).unwrap_or_default()
}

/// The name and values of the first field in which two JSON documents differ.
pub fn difference(a: &Value, b: &Value) -> Option<Difference> {
    match (a, b) {
        _ if a == b => None,
        (Value::Object(a), Value::Object(b)) if a.keys().eq(b.keys()) => {
            a.iter().find_map(|(key, value)| {
                let (name, old, new) = difference(value, &b[key])?;
                let is_variant = ["letters", "names", ""].contains(&name.as_str());
                Some((if is_variant { key.clone() } else { name }, old, new))
            })
        }
        _ => Some((String::new(), a.clone(), b.clone())),
    }
}
