//! The core of leveret: reductions to hashed, sparse learners.
//!
//! Data flows one way. `input` turns bytes or columns into hashed `example`s, one of the
//! `reductions` turns their labels into targets for one of the `learners`, and `train` runs those
//! stages on threads over a `model`.
//!
//! The crate's user is the Python package, through `bindings`. All modules are private, so that
//! the compiler reports whatever nothing uses.

// Much of the core is called only by the bindings, so dead code shows only in a build with them.
#![cfg_attr(not(feature = "python"), allow(dead_code, unused_imports))]

#[cfg(feature = "python")]
mod bindings;
mod bytes;
mod error;
mod example;
mod files;
mod input;
mod learners;
mod limits;
mod math;
mod memory;
mod model;
mod options;
mod pruned;
mod random;
mod reductions;
mod row_store;
mod simd;
mod train;
mod vw;
mod workers;

use error::{Error, Result};

/// What the Rust tests in `tests/` need. It is not a stable interface.
pub mod fuzzing {
    pub use crate::error::{Error, Result};
    pub use crate::example::{
        Affix, ClassName, Classes, GramSize, Interactions, Parsed, Policy, murmur3,
    };
    pub use crate::input::table::{
        ArrowBatch, Block, ClassCast, Column, Curve, Encoding, Hints, Labels, Layout, TableSource,
        Text, Values, cast_batch, read_json,
    };
    pub use crate::input::text::{decode_chunk, encode_chunk, parse};
    pub use crate::input::{Next, Origin, Source};
    pub use crate::learners::MergeWeighting;
    pub use crate::model::{Model, merge};
    pub use crate::options::{
        Costing, Ftrl, LearnerKind, Loss, NetworkOptions, Options, Reduction, SvmOptions,
    };
    pub use crate::reductions::Wanted;
    pub use crate::train::{Settings, train};
    pub use crate::vw::{Form, Output, run as run_vw};
}
