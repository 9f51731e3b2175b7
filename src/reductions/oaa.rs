//! One-against-all: a learner per class, with target 1 for the example's class and -1 otherwise.
//! It is what the default methods of both traits do.

use super::*;

pub struct Oaa;

impl Reduce for Oaa {}

impl Goals for Oaa {}
