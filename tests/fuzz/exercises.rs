//! What the fuzz targets and the seeded test do with arbitrary bytes. Each panics on a fault.

mod kinds;

use std::sync::LazyLock;

use leveret::fuzzing::*;

pub use kinds::KINDS;
use kinds::*;

const ROWS: &str = r#"{"y": 1, "text": "Straße ４２ 東京!", "category": "007", "n": 2.5, "v": [1, 2]}
{"y": "2", "text": ["a b", null], "category": 12, "n": -1e3, "v": [0.5, 3], "m": {"k": 1}}
[{"y": 3, "price": "1.234,50 €", "day": "31/12/2024", "at": "2024-03-31T02:30:00+02:00"},
 {"y": 1, "price": "(7,5 €)", "day": "1 Feb 24 3:04 pm", "yes": "No", "took": "1:02:03"}]"#;

/// Any error will do, except a caught panic.
fn settled<T>(outcome: Result<T>) -> Option<T> {
    assert!(!matches!(outcome, Err(Error::Internal(_))), "{:?}", outcome.err());
    outcome.ok()
}

fn learn(model: &mut Model, parsed: Parsed) {
    train_and_test(model, |_| Ok(Once(Some(parsed.clone()))));
}

fn train_and_test<S: Source<'static>>(model: &mut Model, open: impl Fn(&Model) -> Result<S>) {
    let null = || Some(if cfg!(windows) { "NUL" } else { "/dev/null" }.into());
    let settings = Settings {
        skip_bad: true,
        wanted: Wanted { count: 3, threshold: Some(0.5), order_only: false },
        ..Settings::default()
    };
    let label = model.options().shape().label;
    let forms = if label.is_per_class() || label.has_candidates() { 3 } else { 1 };
    let tests = [Form::Answer, Form::Scores, Form::Probabilities].map(|form| (false, form));
    for &(learning, form) in [(true, Form::Answer)].iter().chain(&tests[..forms]) {
        let output =
            Output { predictions: null(), raw_predictions: null(), form, ..Output::default() };
        let Some(source) = &mut settled(open(model)) else { return };
        settled(run_vw(model, source, &settings, &output, learning, &mut Vec::new(), &mut |_| {
            Ok(())
        }));
    }
}

/// A file loads again only if every number in it is finite.
fn assert_reloads(model: &Model) {
    // A tree has no file until it is trained.
    if model.options().learner == LearnerKind::LabelTree && model.labels().counters.examples == 0 {
        return;
    }
    let bytes = model.to_bytes().unwrap();
    assert!(Model::from_bytes(&bytes).unwrap().to_bytes().unwrap() == bytes);
}

/// A kind of model, then text.
pub fn text(bytes: &[u8]) {
    let Some((&kind, text)) = bytes.split_first() else { return };
    let (mut model, _) = setup(kind);
    let parsed = read(&model, text);
    // Keeping names turns the fast paths off.
    let other = parse(&model.dialect(!model.options().keep_names), text, 1);
    assert!(
        (&parsed.hashes, &parsed.values, &parsed.faults)
            == (&other.hashes, &other.values, &other.faults)
    );
    let stored = encode_chunk(&parsed);
    assert!(
        encode_chunk(&decode_chunk(&stored, model.dialect(false).label_kind).unwrap()) == stored
    );
    learn(&mut model, parsed);
    assert_reloads(&model);
}

/// A kind of model, then JSON. Its strings go through the readers of numbers, dates and words.
pub fn table(bytes: &[u8]) {
    let Some((&kind, json)) = bytes.split_first() else { return };
    let Some(batch) = settled(read_json(json, 1)) else { return };
    for lossless in [true, false] {
        settled(cast_batch(&batch, &columns_of(&batch), Hints::default(), lossless));
    }
    let (mut model, labels) = table_setup(kind);
    train_and_test(&mut model, |model| json_source(model, &labels, json));
    // Other spellings than those of training take other paths.
    train_and_test(&mut model, |model| json_source(model, &labels, ROWS.as_bytes()));
    assert_reloads(&model);
}

/// Text with sets of labels, from which a label tree is grown.
pub fn tree(text: &[u8]) {
    let mut model = label_tree();
    let parsed = read(&model, text);
    learn(&mut model, parsed);
    assert_reloads(&model);
}

/// A kind of model, then a chunk of a cache whose checksum is taken to be right.
pub fn cache(bytes: &[u8]) {
    let Some((&kind, chunk)) = bytes.split_first() else { return };
    let (mut model, _) = setup(kind);
    let label_kind = model.dialect(false).label_kind;
    // A few bytes can stand for millions of equal features, which is sound but slow.
    if let Some(parsed) = decode_chunk(chunk, label_kind)
        .filter(|p| p.hashes.len() + p.classes.len() + p.count() < 500)
    {
        learn(&mut model, parsed);
        assert_reloads(&model);
    }
}

/// A model file without its checksum, which is made right so that the rest gets read.
pub fn model(bytes: &[u8]) {
    let file = [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat();
    use_file(&file);
}

/// A file of VW's: its flags up to the first zero byte, then what follows its header.
pub fn vw_model(bytes: &[u8]) {
    let (flags, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == 0).unwrap_or(0));
    let numbers = [1, 0, 1_f32.to_bits(), 8, 0, flags.len() as u32, 4].map(u32::to_le_bytes);
    let [one, low, high, bits, none, length, four] = numbers.each_ref().map(|own| &own[..]);
    let pieces = [one, b"\0", b"m", low, high, bits, none, none, none, length, flags];
    let sum = pieces.iter().fold(0, |sum, piece| murmur3(piece, sum)).to_le_bytes();
    for version in [b"\x06\0\0\x009.9.0\0", b"\x06\0\0\x008.6.1\0"] {
        use_file(
            &[version, &pieces.concat()[..], four, &sum, rest.get(1..).unwrap_or_default()]
                .concat(),
        );
    }
    use_file(&[&b"\x06\0\0\x008.0.0\0"[..], bytes].concat());
}

/// A sound input for [`vw_model`].
fn vw_seed(kind: u8) -> Vec<u8> {
    let problems = [
        "",
        "--binary",
        "--oaa 3",
        "--csoaa 2 --named_labels a,b",
        "--csoaa_ldf mc",
        "--multilabel_oaa 2",
    ];
    let others = [
        "--ftrl",
        "--quadratic a: --affix 2a --spelling _",
        "--link glf1 --ignore_linear \\x20",
        "--hash all",
    ];
    let flags =
        format!("{} {}\0\x01", problems[usize::from(kind) % 6], others[usize::from(kind) % 4]);
    let record = |index: u32| {
        [index, 0.5_f32.to_bits(), 2_f32.to_bits(), 1_f32.to_bits()].map(u32::to_le_bytes)
    };
    [
        flags.as_bytes(),
        &[0; 120],
        &1_f64.to_le_bytes(),
        [0, 4, 9].map(record).as_flattened().as_flattened(),
    ]
    .concat()
}

fn use_file(file: &[u8]) {
    let Some(mut model) = settled(Model::from_bytes(file)) else { return };
    for text in [SIMPLE, CLASSES, COSTS, BLOCKS] {
        let parsed = read(&model, text.as_bytes());
        learn(&mut model, parsed);
    }
    settled(model.weight_list());
    settled(model.compacted(Some(file.len())));
    for (base, weighting) in
        [(None, MergeWeighting::Gradients), (Some(&model), MergeWeighting::Importance)]
    {
        settled(merge(&[&model, &model], base, weighting));
    }
}

/// The file of a compact model of one kind or, for every tenth, of a tree.
fn pruned(kind: u8) -> &'static [u8] {
    static FILES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
        let file = |kind: u8| {
            let (mut model, text) = setup(kind);
            if kind % 10 == 3 {
                model = label_tree();
                let text: String =
                    (0..4 * u32::from(kind)).map(|n| format!("{n} | x w{}\n", n % 7)).collect();
                let source = &mut Once(Some(read(&model, text.as_bytes())));
                train(&mut model, source, &Settings::default(), true, None, None, &mut |_| Ok(()))
                    .unwrap();
            } else {
                let parsed = read(&model, text.as_bytes());
                learn(&mut model, parsed);
            }
            model.compacted(None).unwrap().to_bytes().unwrap()
        };
        (0..KINDS).map(file).collect()
    });
    &FILES[usize::from(kind % KINDS)]
}

fn header_end(file: &[u8]) -> usize {
    16 + u32::from_le_bytes(file[12..16].try_into().unwrap()) as usize
}

/// A kind of compact model or tree, then what follows the header of its file.
pub fn compact(bytes: &[u8]) {
    let Some((&kind, body)) = bytes.split_first() else { return };
    model(&[&pruned(kind)[..header_end(pruned(kind))], body].concat());
}

/// Sound inputs to start from, for [`text`], [`cache`], [`model`], [`compact`], [`vw_model`],
/// [`table`] and [`tree`].
pub fn seeds(kind: u8) -> [Vec<u8>; 7] {
    let (mut model, text) = setup(kind);
    let parsed = read(&model, text.as_bytes());
    let chunk = encode_chunk(&parsed);
    learn(&mut model, parsed);
    assert!(model.labels().counters.examples > 0);
    let file = model.to_bytes().unwrap();
    let small = pruned(kind);
    let counts: String = (1..40).map(|at| format!(" {at}:{}", at * at)).collect();
    [
        [&[kind], text.trim_end().as_bytes(), counts.as_bytes()].concat(),
        [&[kind][..], &chunk].concat(),
        file[..file.len() - 4].to_vec(),
        [&[kind], &small[header_end(small)..small.len() - 4]].concat(),
        vw_seed(kind),
        [&[kind], ROWS.as_bytes()].concat(),
        (0..=2 * kind)
            .flat_map(|n| format!("{n},{} | w{}:{n} x\n", n % 3, n % 7).into_bytes())
            .collect(),
    ]
}
