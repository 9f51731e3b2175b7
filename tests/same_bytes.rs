//! A model and its answers do not depend on the number of threads, or on the processor.
//!
//! With `SAMPLES` set to a folder, the files are kept there. `make test-platforms` compares the
//! folders that x86 and Arm write.

#[path = "fuzz/kinds.rs"]
mod kinds;

use std::path::PathBuf;

use kinds::*;
use leveret::fuzzing::*;

const ROWS: u32 = 1500;

/// A number below `bound` that looks random, and is the same on every platform.
fn draw(row: u32, what: u32, bound: u32) -> u32 {
    murmur3(&row.to_le_bytes(), what) % bound
}

fn words(row: u32) -> String {
    let word = |nth| format!("w{}", draw(row, nth, 40) * (1 + draw(row, 0, 3)));
    (1..3 + draw(row, 1, 30)).map(word).collect::<Vec<_>>().join(" ")
}

/// The lines of `sample` over and over, each with more features.
fn text_like(sample: &str) -> String {
    let line = |(row, line): (u32, &str)| match line {
        "" => "\n".into(),
        _ => format!("{line} |a {} |b n:{}.25\n", words(row), draw(row, 2, 50)),
    };
    (0..ROWS).zip(sample.lines().cycle()).map(line).collect()
}

fn json(labels: u32) -> String {
    let row = |row| {
        let (y, text, day) = (draw(row, 0, labels), words(row), 1 + draw(row, 3, 28));
        let vector: Vec<_> = (0..40).map(|at| f64::from(draw(row, 9 + at, 99) + y) / 7.0).collect();
        let price = draw(row, 4, 60);
        format!(
            r#"{{"y": {y}, "text": "Ünï {text}", "category": {day}, "price": "{price},5 €",
            "at": "2024-03-{day:02}T10:00:00+02:00", "vector": {vector:?}}}"#
        )
    };
    (0..ROWS).map(row).collect()
}

/// The files of the model, of its compact form and of its merge with itself, and its answers.
fn outcome<S: Source<'static>>(
    mut model: Model,
    threads: usize,
    open: impl Fn(&Model) -> S,
) -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let settings = Settings {
        threads: Some(threads),
        skip_bad: true,
        wanted: Wanted { count: 3, threshold: None, order_only: false },
        ..Settings::default()
    };
    let label = model.options().shape().label;
    let form = if label.is_per_class() { Form::Probabilities } else { Form::Answer };
    let answers = folder.path().join("answers");
    for (learning, predictions) in [(true, None), (false, Some(answers.clone()))] {
        let (source, mut files) = (&mut open(&model), Vec::new());
        let output = Output { predictions, form, ..Output::default() };
        run_vw(&mut model, source, &settings, &output, learning, &mut files, &mut |_| Ok(()))
            .unwrap();
        files.into_iter().for_each(|file| file.commit(false).unwrap());
    }
    assert!(model.labels().counters.examples > 100);
    // Not every kind of model can be merged.
    let merged = merge(&[&model, &model], None, MergeWeighting::Gradients).ok();
    let models = [Some(model.compacted(None).unwrap()), merged, Some(model)];
    let files = models.iter().flatten().map(|model| model.to_bytes().unwrap());
    files.chain([std::fs::read(answers).unwrap()]).collect()
}

fn check(name: &str, outcome_on: impl Fn(usize) -> Vec<Vec<u8>>) {
    let files = outcome_on(1);
    assert!(files == outcome_on(3), "{name} depends on the number of threads");
    if let Some(folder) = std::env::var_os("SAMPLES").map(PathBuf::from) {
        std::fs::create_dir_all(&folder).unwrap();
        for (nth, file) in files.iter().enumerate() {
            std::fs::write(folder.join(format!("{name}-{nth}")), file).unwrap();
        }
    }
}

#[test]
fn text_gives_the_same_bytes() {
    for kind in 0..KINDS {
        let text = text_like(setup(kind).1);
        let open = |model: &Model| Once(Some(read(model, text.as_bytes())));
        check(&format!("text-{kind}"), |threads| outcome(setup(kind).0, threads, open));
    }
}

#[test]
fn tables_give_the_same_bytes() {
    for kind in 0..TABLE_KINDS {
        // The last kind is a label tree, which needs many labels before it has several levels.
        let json = json(if kind == TABLE_KINDS - 1 { 300 } else { 20 });
        let labels = table_setup(kind).1;
        let open = |model: &Model| json_source(model, &labels, json.as_bytes()).unwrap();
        check(&format!("table-{kind}"), |threads| outcome(table_setup(kind).0, threads, open));
    }
}
