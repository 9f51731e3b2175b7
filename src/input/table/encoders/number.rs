//! One feature with the cell's value.

use super::{Cell, Encode, Kind, Namespace, Scalar, Tokenizer};
use crate::example::Parsed;

pub struct Number;

impl Encode for Number {
    fn objection(&self, kind: Kind) -> Option<&'static str> {
        let fits = matches!(kind, Kind::One(Scalar::Number | Scalar::Boolean));
        (!fits).then_some("numbers for Number")
    }

    fn encode(
        &self,
        cell: Cell,
        namespace: &Namespace,
        _: &mut Tokenizer,
        out: &mut Parsed,
    ) -> Result<(), String> {
        if let Some(value) = cell.number()?.filter(|&value| value != 0.0) {
            namespace.push_numbered(0, value, out);
        }
        Ok(())
    }
}
