//! The flags that VW stores in a model, as our options.

use std::str::FromStr;

use super::damaged;
use super::header::{Header, Version, is_valid_penalty};
use crate::error::quote;
use crate::example::{Affix, ClassName, Classes, GramSize, Interactions, LabelKind, Policy};
use crate::options::{Ftrl, Options, Reduction};
use crate::{Error, Result, limits};

/// VW does not store `--ftrl_alpha` and `--ftrl_beta`. These were their defaults before 9.9.
const FTRL_BEFORE_9_9: Ftrl = Ftrl { alpha: 0.005, beta: 0.1 };

pub struct Stored {
    pub options: Options,
    pub classes: Classes,
    /// Whether the file says if classes count from 0 or from 1.
    pub numbering_known: bool,
    /// The form of predictions: `answer`, `rank`, `probabilities` or `scores`.
    pub form: &'static str,
    pub totals_per_class: bool,
    /// Regularisation that VW has yet to apply to the weights: the l1 threshold and the l2 factor.
    pub pending: [f64; 2],
}

fn unsupported(name: &str) -> Error {
    Error::ModelFile(format!(
        "this Vowpal Wabbit model needs VW's --{name}, which leveret does not have; train a model again from the data"
    ))
}

/// Namespace letters, with escapes such as `\x20` decoded.
fn letters(mut text: &[u8]) -> Vec<u8> {
    let mut letters = Vec::new();
    while let [first, rest @ ..] = text {
        let digits =
            text.strip_prefix(b"\\x").and_then(|rest| std::str::from_utf8(rest.get(..2)?).ok());
        let escaped = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        letters.push(escaped.unwrap_or(*first));
        text = if escaped.is_some() { &text[4..] } else { rest };
    }
    letters
}

fn number<T: FromStr>(text: &[u8]) -> Option<T> {
    std::str::from_utf8(text).ok()?.parse().ok()
}

fn gram_size(item: &&[u8]) -> Option<GramSize> {
    let item = item.split(|&byte| byte == 0).next()?;
    let group = item.first().copied().filter(|first| !first.is_ascii_digit());
    Some(GramSize { group, size: number(&item[usize::from(group.is_some())..])? })
}

#[derive(Default)]
struct FlagParser {
    options: Options,
    count: usize,
    names: Option<Vec<ClassName>>,
    lowest: Option<i64>,
    /// Those of `--quadratic`, of `--cubic` and of `--interactions`.
    terms: [Vec<Vec<u8>>; 3],
    modes: Vec<String>,
    rate: Option<f32>,
    form: Option<&'static str>,
    totals_per_class: bool,
    pending: [Option<f64>; 2],
}

impl FlagParser {
    /// Applies a flag that has no value. Returns false if `name` is no such flag.
    fn take_switch(&mut self, name: &str) -> bool {
        match name {
            "binary" => self.options.reduction = Reduction::Binary,
            "ftrl" => self.options.rule.ftrl = Some(Ftrl::default()),
            "noconstant" => self.options.features.noconstant = true,
            "sgd" | "adaptive" | "normalized" | "invariant" => self.modes.push(name.into()),
            "csoaa_rank" => self.form = Some("rank"),
            "probabilities" => self.form = Some("probabilities"),
            "scores" => self.form = Some("scores"),
            "per_model_save_load" => self.totals_per_class = true,
            "save_resume" | "sparse_weights" => {}
            _ => return false,
        }
        true
    }

    /// Applies a flag with a value. Returns `None` for a bad value, and false for an unknown flag.
    fn take(&mut self, name: &str, value: &[u8]) -> Option<bool> {
        let (options, text) = (&mut self.options, String::from_utf8_lossy(value));
        let named = |name: &str| serde_json::Value::from(name);
        match name {
            "oaa" | "csoaa" | "multilabel_oaa" => {
                options.reduction = serde_json::from_value(named(name)).ok()?;
                self.count = number(value).filter(|count| (1..=limits::CLASSES).contains(count))?;
            }
            "csoaa_ldf" | "wap_ldf" => {
                let classifies = ["mc", "multiline-classifier"].contains(&&*text);
                (classifies || ["m", "multiline"].contains(&&*text)).then_some(())?;
                options.reduction = match (name, classifies) {
                    ("wap_ldf", _) => Reduction::LdfPairs,
                    (_, true) => Reduction::LdfClassifier,
                    (_, false) => Reduction::LdfRegression,
                };
            }
            "named_labels" => {
                self.names = Some(text.split(',').map(|own| ClassName::Text(own.into())).collect())
            }
            "indexing" => {
                self.lowest = Some(number(value).filter(|lowest| (0..=1).contains(lowest))?)
            }
            "link" => options.link = serde_json::from_value(named(&text)).ok()?,
            "quadratic" => self.terms[0].push(letters(value)),
            "cubic" => self.terms[1].push(letters(value)),
            "interactions" => self.terms[2].push(letters(value)),
            "hash" => options.features.hash_all = value == b"all",
            "hash_seed" => options.features.hash_seed = number(value)?,
            "ignore" => options.features.ignore.extend(letters(value)),
            "ignore_linear" => options.features.ignore_linear.extend(letters(value)),
            "keep" => options.features.keep.extend(letters(value)),
            "affix" => options.features.affixes.extend(Affix::list(&letters(value))?),
            "spelling" => {
                let group = letters(value).first().map(|&own| if own == b'_' { b' ' } else { own });
                options.features.spelling.extend(group)
            }
            "random_seed" => options.seed = number(value)?,
            "learning_rate" => self.rate = Some(number(value)?),
            "power_t" => options.rule.power_t = number(value)?,
            "l1_state" | "l2_state" => {
                self.pending[usize::from(name == "l2_state")] = Some(number(value)?)
            }
            _ => return Some(false),
        }
        Some(true)
    }

    fn classes(&mut self) -> Classes {
        let numbers =
            |lowest: i64| (lowest..lowest + self.count as i64).map(ClassName::Integer).collect();
        match self.options.shape().label {
            LabelKind::Binary => Classes::signs(),
            LabelKind::Number | LabelKind::Candidates => Classes::new(Policy::Open, Vec::new()),
            LabelKind::Set => Classes::new(Policy::Fixed, numbers(0)),
            LabelKind::Class | LabelKind::Costs => match self.names.clone() {
                Some(names) => Classes::new(Policy::Named, names),
                None => Classes::new(Policy::Fixed, numbers(self.lowest.unwrap_or(1))),
            },
        }
    }
}

/// The interaction terms in the order in which that version of VW generated them.
fn terms_in_order(mut terms: [Vec<Vec<u8>>; 3], version: Version) -> Result<Vec<Vec<u8>>> {
    if let [8, 10, _] = version {
        let is_all = |pair: &Vec<u8>| pair == b"::";
        let may_descend =
            |pair: &Vec<u8>| !is_all(pair) && (pair.contains(&b':') || !pair.is_sorted());
        if terms[0].iter().any(is_all) && terms[0].iter().any(may_descend) {
            return Err(Error::ModelFile(
                "Vowpal Wabbit 8.10 counts a pair such as -q ba twice beside -q ::, which leveret \
                 does not; train a model again from the data"
                    .into(),
            ));
        }
        terms.iter_mut().for_each(|own| own.sort());
    }
    Ok(terms.concat())
}

pub fn interpret(header: &Header) -> Result<Stored> {
    if header.topics > 0 {
        return Err(unsupported("lda"));
    }
    let mut words = header.flags.split(|&byte| byte == b' ').filter(|word| !word.is_empty());
    let (mut parser, mut unknown) = (FlagParser::default(), Vec::new());
    while let Some(word) = words.next() {
        let Some(flag) = word.strip_prefix(b"--").or((word == b"-q").then_some(b"quadratic"))
        else {
            if unknown.is_empty() {
                return Err(damaged(&format!("found {} among its flags", quote(word))));
            }
            continue;
        };
        let mut parts = flag.splitn(2, |&byte| byte == b'=');
        let name = String::from_utf8_lossy(parts.next().unwrap_or_default());
        if parser.take_switch(&name) {
            continue;
        }
        let mut rest = words.clone();
        let value = parts.next().or_else(|| rest.next()).unwrap_or_default();
        match parser.take(&name, value) {
            Some(true) => words = rest,
            Some(false) => unknown.push(name),
            None => return Err(damaged(&format!("found {} for --{name}", quote(value)))),
        }
    }
    if !unknown.is_empty() {
        return Err(unsupported(&unknown.join(" and --")));
    }
    let classes = parser.classes();
    let FlagParser { mut options, modes, .. } = parser;
    let (features, rule) = (&mut options.features, &mut options.rule);
    let [ngram, skips] =
        header.grams.each_ref().map(|items| items.iter().map(gram_size).collect::<Option<_>>());
    (features.ngram, features.skips) =
        ngram.zip(skips).ok_or_else(|| damaged("its n-grams make no sense"))?;
    let terms = terms_in_order(parser.terms, header.version)?;
    features.keeps_first_spelling = header.version < [8, 11, 0] && !terms.is_empty();
    features.interactions = Interactions::Letters(terms);
    if header.version < [9, 9, 0] && rule.ftrl.is_some() {
        rule.ftrl = Some(FTRL_BEFORE_9_9);
    }
    if !modes.is_empty() {
        [rule.adaptive, rule.normalized, rule.invariant] =
            ["adaptive", "normalized", "invariant"].map(|name| modes.iter().any(|own| own == name));
    }
    rule.learning_rate =
        parser.rate.unwrap_or(if rule.adaptive && rule.normalized { 0.5 } else { 10.0 });
    rule.initial_t = f32::from(!rule.adaptive && !rule.normalized);
    let pending = [parser.pending[0].unwrap_or(0.0), parser.pending[1].unwrap_or(1.0)];
    let numbered = matches!(options.shape().label, LabelKind::Class | LabelKind::Costs);
    if !is_valid_penalty(&pending) || (numbered && classes.len() != parser.count) {
        return Err(damaged("its flags contradict each other"));
    }
    let numbering_known = !numbered || parser.names.is_some() || parser.lowest.is_some();
    let (form, totals_per_class) = (parser.form.unwrap_or("answer"), parser.totals_per_class);
    Ok(Stored { options, classes, numbering_known, form, totals_per_class, pending })
}
