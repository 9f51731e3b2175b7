//! Running examples through a model: threads, passes, holdout, progress and output.

mod audit;
mod learn;
mod output;
mod pipeline;
mod planner;
mod progress;
mod report;
mod run;
mod scan;
mod settings;

pub use pipeline::Tick;
pub use report::Summary;
pub use run::{test, train};
pub use scan::{Survey, scan, survey};
pub use settings::{Form, Holdout, Interval, Settings, default_threads};
