//! Reading a cell as one of a model's classes, or as several.

use arrow_data::ArrayData;
use foldhash::{HashMap, HashSet};
use serde::Deserialize;

use super::numbers::plain;
use super::words;
use crate::example::trim;
use crate::input::table::Scalar;
use crate::input::table::cells::{Cell, Cells};

/// How labels become classes. Text is compared in its [canonical](words::canonical) form.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassCast {
    /// The type of the classes, if labels of another type are to be read as that.
    pub scalar: Option<Scalar>,
    /// For classes with non-canonical names: that name and its canonical form, each to the name.
    pub names: HashMap<String, String>,
    /// If a string may hold several labels, the characters between them. It may then also be a
    /// list in brackets.
    pub separators: Option<String>,
}

type Outcome<T = ()> = Result<T, String>;

impl ClassCast {
    /// Calls `take` with the label as a class.
    #[inline]
    pub(in crate::input::table) fn read<T>(
        &self,
        cell: Cell,
        take: impl FnOnce(Cell) -> Outcome<T>,
    ) -> Outcome<T> {
        let bytes = match (self.scalar, cell) {
            (_, Cell::Text(bytes)) => bytes,
            (Some(Scalar::Text), Cell::Integer(value)) => {
                return take(Cell::Text(value.to_string().as_bytes()));
            }
            (Some(Scalar::Text), Cell::Float(value)) => {
                return take(Cell::Text(value.to_string().as_bytes()));
            }
            (_, cell) => return take(cell),
        };
        let is_text = self.scalar.is_none_or(|scalar| scalar == Scalar::Text);
        if is_text && self.names.is_empty() && bytes.is_ascii() {
            return take(Cell::Text(trim(bytes)));
        }
        let Ok(text) = std::str::from_utf8(bytes) else { return take(Cell::Text(bytes)) };
        let name = words::canonical(text, false);
        let (value, expected) = match self.scalar {
            Some(Scalar::Number) => (plain(name.as_bytes()), "a whole number"),
            Some(Scalar::Boolean) => (words::boolean(&name).map(Cell::Boolean), "true or false"),
            _ => {
                let known = self.names.get(text).or_else(|| self.names.get(&*name));
                return take(Cell::Text(known.map_or(&*name, String::as_str).as_bytes()));
            }
        };
        let unexpected =
            || Cell::Text(bytes).unexpected(&format!("{expected}, as the classes are"));
        take(value.ok_or_else(unexpected)?)
    }

    /// Calls `take` with each label of a list, of a string that has several, or of a single value.
    pub(in crate::input::table) fn read_all(
        &self,
        cell: Cell,
        take: &mut impl FnMut(Cell) -> Outcome,
    ) -> Outcome {
        let (separators, text) = match (&self.separators, &cell) {
            (_, Cell::List(items, range)) => {
                return range.clone().try_for_each(|item| self.read(items.get(item), &mut *take));
            }
            (Some(separators), Cell::Text(bytes)) => (separators, std::str::from_utf8(bytes)),
            _ => return self.read(cell, take),
        };
        let Ok(text) = text.map(words::trimmed) else { return take(cell) };
        let mut take = |label: &str| match words::trimmed(label) {
            "" => Ok(()),
            label => self.read(Cell::Text(label.as_bytes()), &mut *take),
        };
        match bracketed(text).filter(|_| !self.names.contains_key(text)) {
            Some(labels) => labels.iter().try_for_each(|label| take(label)),
            None => text.split(|own| separators.contains(own)).try_for_each(take),
        }
    }

    /// The distinct text labels of an array. Only those split off a longer string are normalised.
    pub fn distinct_texts(&self, array: &ArrayData) -> Vec<String> {
        let (mut seen, mut texts) = (HashSet::<Vec<u8>>::default(), Vec::new());
        let mut take = |cell: Cell| {
            if let Cell::Text(text) = cell
                && !seen.contains(text)
            {
                seen.insert(text.into());
                texts.extend(String::from_utf8(text.into()));
            }
            Ok(())
        };
        let Some(cells) = Cells::new(array) else { return texts };
        for row in cells.filled().flatten() {
            // Training refuses what cannot be read, with its row.
            let _ = match (&self.separators, cells.get(row)) {
                (Some(_), cell @ Cell::Text(_)) => self.read_all(cell, &mut take),
                (_, Cell::List(items, mut range)) => {
                    range.try_for_each(|item| take(items.get(item)))
                }
                (_, cell) => take(cell),
            };
        }
        texts
    }
}

/// The items of a list as JSON, Python, numpy or SQL write it: `["a", "b"]`, `('a',)`, `{a,b}`.
fn bracketed(text: &str) -> Option<Vec<String>> {
    let within = |open: &str, close: &str| text.strip_prefix(open)?.strip_suffix(close);
    let is_item = |own: char| matches!(own, '\'' | '"' | '0'..='9');
    let of_tuple = within("(", ")").filter(|own: &&str| own.is_empty() || own.starts_with(is_item));
    let inner = within("[", "]").or(within("{", "}")).or(of_tuple).or(within("set(", ")"))?;
    if let Ok(items) = serde_json::from_str(text) {
        return Some(items);
    }
    let are_numbers = inner.chars().all(|own| own.is_ascii_digit() || own.is_whitespace());
    let (mut items, mut quote, mut characters) = (vec![String::new()], None, inner.chars());
    while let Some(character) = characters.next() {
        let item = items.last_mut()?;
        match (quote, character) {
            (Some(_), '\\') => item.extend(characters.next()),
            (None, '\'' | '"') if item.trim().is_empty() => quote = Some(character),
            // Within a list, numpy shows its values as `np.str_('a')`.
            (None, '(') if item.trim_start().starts_with("np.") => item.clear(),
            (None, ')') if !item.contains('(') => {}
            (None, ',') => items.push(String::new()),
            (None, _) if are_numbers && character.is_whitespace() => items.push(String::new()),
            (Some(open), _) if open == character => {
                quote = None;
                items.push(String::new());
            }
            _ => item.push(character),
        }
    }
    quote.is_none().then_some(items)
}
