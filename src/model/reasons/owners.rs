//! Which column each feature comes from.

use std::ops::Range;

use foldhash::HashMap;

use crate::example::{FeatureOptions, Interactions, Parsed};
use crate::input::table::{Encoding, Layout, Part};
use crate::limits;

/// A cell with more features than this is taken for running text.
const MOST_FEATURES_OF_A_CELL: usize = 8;

/// Features that belong together: those of a short cell, or one word of a text, or one number of a
/// vector.
pub struct Cell {
    /// The number of its column, or its position in a matrix.
    pub owner: u32,
    /// What tells it from the other cells of that column.
    pub key: u32,
    pub features: Range<usize>,
}

enum Form {
    /// One number, time or string. `is_curved` if its features have values other than 1.
    Scalar { is_curved: bool },
    /// The first hash and the position of each curve of a vector, in the order of the hashes.
    Curves(Vec<(u32, u32)>),
    /// A matrix without curves, whose hashes count up from this one.
    Numbered(u32),
}

/// The columns of a layout, by the groups of their features.
pub struct Owners {
    /// The column of each group, and its form. A matrix has no column.
    groups: HashMap<u32, (Option<u32>, Form)>,
    /// The group of each column or of the one matrix, and whether it is shared by candidates.
    listed: Vec<(u32, bool)>,
    /// The owner and the hash of each dense column.
    pub dense: Vec<(u32, u32)>,
    pub count: usize,
    /// Whether rows leave out their zeros, of which there may be millions.
    pub is_sparse: bool,
}

impl Owners {
    /// `None` if columns share a group, as they may in a model that began on VW text.
    pub fn new(layout: &Layout, options: &FeatureOptions) -> Option<Self> {
        let Interactions::Names(_) = options.interactions else { return None };
        let (groups, listed, dense) = Default::default();
        let is_sparse = matches!(layout, Layout::Matrix(_));
        let mut owners = Self { groups, listed, dense, count: layout.columns().len(), is_sparse };
        let mut add = |column: Option<u32>, (name, shared): (&str, bool), form: Form| {
            let group = options.group(name.as_bytes())?;
            owners.listed.push((group, shared));
            owners.groups.insert(group, (column, form)).is_none().then_some(())
        };
        let mut of_curves = |column: Option<u32>, name: &str, curves| {
            let (bases, is_dense) = Layout::bases_of(curves, name, options);
            let mut bases: Vec<_> = bases.into_iter().zip(0..).collect();
            let dense = bases.iter().map(|&(base, position)| (column.unwrap_or(position), base));
            owners.dense.extend(dense.filter(|_| is_dense));
            bases.sort_unstable();
            Form::Curves(bases)
        };
        match layout {
            Layout::Matrix(width) => {
                add(None, ("", false), Form::Numbered(options.hasher().namespace(b"")))?;
                owners.count = *width;
            }
            Layout::Curves(curves) => {
                add(None, ("", false), of_curves(None, "", curves))?;
                owners.count = curves.each.len();
            }
            Layout::Columns(columns) => {
                for (at, column) in (0..).zip(columns) {
                    let form = match &column.encoding {
                        Some(Encoding::Curves(curves)) => of_curves(Some(at), &column.name, curves),
                        Some(Encoding::Curve(_) | Encoding::Time(_)) => {
                            Form::Scalar { is_curved: true }
                        }
                        _ => Form::Scalar { is_curved: column.if_numbers.is_some() },
                    };
                    add(Some(at), (&column.name, column.shared), form)?;
                }
            }
        }
        Some(owners)
    }

    /// The group of an owner's features, and whether it is shared by candidates.
    pub fn group_of(&self, owner: u32) -> (u32, bool) {
        self.listed[(owner as usize).min(self.listed.len() - 1)]
    }

    /// Hands over the cells of a line, in order. Together they have all of its features.
    pub fn cells(&self, parsed: &Parsed, line: usize, mut take: impl FnMut(Cell)) {
        for run in parsed.runs.range(line) {
            let (features, group) = (parsed.features.range(run), parsed.groups[run]);
            let Some((column, form)) = self.groups.get(&group) else { continue };
            let hash = |at: usize| parsed.hashes[at];
            let alone = |owner: u32, at: usize| Cell { owner, key: hash(at), features: at..at + 1 };
            match form {
                &Form::Scalar { is_curved } => {
                    let are_ones = || parsed.values[features.clone()].iter().all(|&own| own == 1.0);
                    let owner = column.unwrap_or(0);
                    if features.len() <= MOST_FEATURES_OF_A_CELL && (is_curved || are_ones()) {
                        take(Cell { owner, key: group, features });
                    } else {
                        features.for_each(|at| take(alone(owner, at)));
                    }
                }
                Form::Numbered(first) => {
                    features.for_each(|at| take(alone(hash(at).wrapping_sub(*first), at)));
                }
                Form::Curves(bases) => {
                    let mut next = features.start;
                    while next < features.end {
                        let found = curve_of(bases, hash(next));
                        // A code's hash tells nothing, but it follows the rest of its curve.
                        let goes_on = |at: &usize| {
                            curve_of(bases, hash(*at)).is_none_or(|own| Some(own) == found)
                        };
                        let end = next + 1 + (next + 1..features.end).take_while(goes_on).count();
                        let (key, position) = found.unwrap_or_default();
                        take(Cell { owner: column.unwrap_or(position), key, features: next..end });
                        next = end;
                    }
                }
            }
        }
    }
}

/// The curve that has a value or a knot with this hash.
fn curve_of(bases: &[(u32, u32)], hash: u32) -> Option<(u32, u32)> {
    let below = bases[..bases.partition_point(|own| own.0 <= hash)].last().copied();
    below.filter(|own| hash - own.0 < Part::Knot(limits::KNOTS).hash(0))
}
