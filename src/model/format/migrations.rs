//! Turning the header of an earlier format version into that of the next.
//!
//! Where a later version behaves differently, a step sets the named option that keeps the model's
//! answers as they were. So nothing outside this file asks for a version. A step returns `None` if
//! the header is not what its version wrote.

use serde_json::{Map, Value, json};

use crate::model::Calibration;

/// The step from each version to the next, starting with version 1.
pub const STEPS: [fn(&mut Value) -> Option<()>; 2] = [from_version_1, from_version_2];

fn object<'a>(header: &'a mut Value, path: &str) -> Option<&'a mut Map<String, Value>> {
    header.pointer_mut(path)?.as_object_mut()
}

fn set(header: &mut Value, path: &str, mut fields: Value) -> Option<()> {
    object(header, path)?.append(fields.as_object_mut()?);
    Some(())
}

fn from_version_1(header: &mut Value) -> Option<()> {
    let top = object(header, "")?;
    let renamed = json!({"labels": top.remove("course")?, "statistics": top.remove("record")?});
    set(header, "", renamed)?;
    set(header, "/options/features", json!({"reading": 1, "plain_number_bits": 32}))?;
    if let Some(examples) = header["increment_of"].as_u64() {
        set(header, "", json!({"increment_of": {"examples": examples, "fingerprint": null}}))?;
    }
    if let Some(method) = header["options"]["reduction"]["ldf"].as_str() {
        let reduction = format!("ldf_{method}");
        set(header, "/options", json!({"reduction": reduction}))?;
    }
    // A sum that had overflowed was written as null.
    let loss = header["statistics"]["loss"].as_f64().unwrap_or(f64::MAX);
    set(header, "/statistics", json!({"loss": loss}))
}

fn from_version_2(header: &mut Value) -> Option<()> {
    if object(header, "")?.remove("has_tree") == Some(true.into()) {
        set(header, "/options", json!({"reduction": "multilabel_oaa", "learner": "label_tree"}))?;
    }
    if object(header, "/options/features")?.remove("reading")? == 1 {
        let options =
            json!({"words_only": true, "vw_hashing": true, "extensions_as_storage": true});
        set(header, "/options/features", options)?;
    }
    let columns = header.pointer_mut("/layout/columns").and_then(Value::as_array_mut);
    for column in columns.into_iter().flatten() {
        let spelling = json!({"has_thousands": false, "offsets_to_utc": true});
        set(column, "", json!({"keeps_widths": true, "spelling": spelling}))?;
    }
    let calibration = header.pointer_mut("/statistics/calibration")?;
    if calibration["histogram"].is_null() {
        *calibration = json!({
            "inverse_temperature": inverse_temperature(calibration)?,
            "histogram": {"nodes": [], "classes": [], "weight": 0, "squares": 0},
            "slopes": Calibration::default().slopes, "weight": 0, "samples": 0,
        });
    }
    Some(())
}

/// A calibration without a histogram holds the slopes of the log loss by a softmax's inverse
/// temperature, on a grid that starts at 1/4 and rises by factors of √2. This is its minimum.
fn inverse_temperature(stored: &Value) -> Option<f64> {
    const PRIOR: f64 = 2.0;
    const PRIOR_EXAMPLES: f64 = 0.5;
    let evidence = Calibration {
        slopes: serde_json::from_value(stored["slopes"].clone()).ok()?,
        weight: stored["weight"].as_f64()?,
        samples: stored["samples"].as_u64()?,
        ..Calibration::default()
    };
    let grid = |point: f64| 0.25 * libm::pow(std::f64::consts::SQRT_2, point);
    let best =
        evidence.best_point(|point| PRIOR_EXAMPLES * libm::log(grid(point) / PRIOR) / grid(point));
    Some(best.map_or(PRIOR, grid))
}
