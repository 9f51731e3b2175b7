//! Running examples through a model: threads, passes and holdout. Answers go to a [`Sink`].

mod admission;
mod batch;
mod learn;
mod pipeline;
mod report;
mod run;
mod scan;
mod settings;
mod summary;
#[cfg(test)]
mod tests;
mod twins;

pub use admission::{Admission, Admitted};
pub use learn::learn_now;
pub use pipeline::OnProgress;
pub use report::{Answer, Sink};
pub use run::{WaitingReaders, passes_without_gain, test, train};
pub use scan::{ClassSurvey, Scan, Survey, calibrate, count_documents, encode, survey};
pub use settings::Settings;
pub use summary::{Mean, Summary};
pub use twins::{copies, twins};
