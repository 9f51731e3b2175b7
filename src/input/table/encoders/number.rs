//! One feature with the cell's value.

use super::single::FastPath;
use super::{Cell, Encode, Kind, Namespace, Output, Scalar, Single, Strip};

pub struct Number;

impl Encode for Number {
    fn check_type(&self, kind: Kind) -> Result<(), &'static str> {
        let fits = matches!(kind, Kind::One(Scalar::Number | Scalar::Boolean));
        fits.then_some(()).ok_or("numbers for Number")
    }

    fn encode(&self, cell: Cell, to: &mut Output) -> Result<(), String> {
        if let Some(value) = cell.number()?.filter(|&value| value != 0.0) {
            to.namespace.push_numbered(0, value, to.out);
        }
        Ok(())
    }

    fn fill(&self, strip: Strip) {
        strip.fill(self);
    }
}

impl FastPath for Number {
    #[inline(always)]
    fn encode_other(&self, cell: Cell, namespace: &Namespace) -> Single {
        cell.number().map_or(Single::GENERAL, |value| {
            Single(namespace.hasher.number(0, namespace.hash), value.unwrap_or(0.0))
        })
    }
}
